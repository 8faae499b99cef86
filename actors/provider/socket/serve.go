package socket

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"sync"

	"github.com/drover-sched/drover/actors/provider"
	"github.com/drover-sched/drover/scheduler"
)

// Serve answers calls with the provider of each one's scope, until ctx ends. As
// in a cloud, a call takes effect even if its caller has died meanwhile.
func Serve(ctx context.Context, listener net.Listener, open func(provider.Scope) provider.Provider) error {
	var calls sync.WaitGroup
	defer calls.Wait()
	defer context.AfterFunc(ctx, func() { listener.Close() })()
	for {
		conn, err := listener.Accept()
		if err != nil {
			if ctx.Err() != nil {
				return nil
			}
			return err
		}
		calls.Go(func() {
			defer conn.Close()
			defer context.AfterFunc(ctx, func() { conn.Close() })()
			names, err := answer(ctx, conn, open)
			result := reply{Names: names}
			if err != nil {
				result.Error = err.Error()
			}
			_ = json.NewEncoder(conn).Encode(result) // a caller that has gone will ask again
		})
	}
}

func answer(ctx context.Context, from io.Reader, open func(provider.Scope) provider.Provider) ([]scheduler.NodeID, error) {
	var req request
	if err := json.NewDecoder(io.LimitReader(from, maxMessage)).Decode(&req); err != nil {
		return nil, err
	}
	if req.Version != version {
		return nil, fmt.Errorf("the call has version %d and this fleet speaks %d; run one release of drover for both", req.Version, version)
	}
	switch vms := open(req.Scope); req.Call {
	case "create":
		return nil, vms.Create(ctx, req.VM)
	case "destroy":
		return nil, vms.Destroy(ctx, req.VM.Name)
	case "list":
		return vms.List(ctx)
	}
	return nil, fmt.Errorf("unknown call %q", req.Call)
}
