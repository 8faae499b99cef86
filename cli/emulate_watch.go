package cli

import (
	"context"

	"github.com/drover-sched/drover/emulator/dashboard"
)

// watch is the emulator.Watcher of --watch.
func (s *stage) watch(ctx context.Context, source dashboard.Source) (stop func(), err error) {
	listener, err := dashboard.Listen(anyLoopbackPort)
	if err != nil {
		return nil, err
	}
	page, err := dashboard.Serve(ctx, listener, source)
	if err != nil {
		return nil, err
	}
	s.progress.end()
	s.cmd.PrintErrln("drover: watch the run at", page.URL)
	return page.Close, nil
}
