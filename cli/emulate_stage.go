package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/drover-sched/drover/emulator"
	"github.com/drover-sched/drover/emulator/fleet"
	"github.com/drover-sched/drover/emulator/rundir"
)

// stage is what emulate and measure share: a fleet, a progress line and a run directory.
type stage struct {
	cmd      *cobra.Command
	out      *output
	fleet    fleet.Kind
	dir      string
	progress progressLine
}

func newStage(cmd *cobra.Command) *stage {
	s := &stage{cmd: cmd, out: newOutput(cmd), fleet: fleet.Process}
	cmd.Flags().Var(&s.fleet, "fleet", "what the nodes are: process or docker")
	cmd.Flags().StringVar(&s.dir, "out", "", "write the run to `DIR` (default a new drover-run, drover-run-2, ...)")
	return s
}

// open makes sure that the run can be written, before it takes anyone's time.
func (s *stage) open() (emulator.Setting, error) {
	if !s.cmd.Flags().Changed("out") {
		s.dir = freeRunName()
	}
	s.progress.begin(s.cmd.ErrOrStderr())
	logs, err := filepath.Abs(s.dir)
	return emulator.Setting{Fleet: s.fleet, Progress: s.progress.show, LogDir: logs + "-logs"}, badInput(errors.Join(err, rundir.Check(s.dir)))
}

func freeRunName() string {
	name := "drover-run"
	for n := 2; ; n++ {
		if _, err := os.Lstat(name); err != nil {
			return name
		}
		name = fmt.Sprint("drover-run-", n)
	}
}

func (s *stage) note(notes []string) {
	for _, note := range notes {
		s.cmd.PrintErrln("drover: note:", note)
	}
}

// publish writes the run directory and prints the summary, even if the first fails.
func (s *stage) publish(run rundir.Run, summary any, text func(io.Writer)) error {
	// A run beside this one may have taken the name meanwhile.
	for !s.cmd.Flags().Changed("out") && errors.Is(os.Mkdir(s.dir, 0o777), fs.ErrExist) {
		s.dir = freeRunName()
	}
	written := rundir.Write(s.dir, run, summary)
	return errors.Join(written, s.out.print(summary, func(w io.Writer) {
		if text(w); written == nil {
			fmt.Fprintf(w, "report\t%s\n", filepath.Join(s.dir, rundir.ReportFile))
		}
	}))
}
