// Package socket carries a provider's calls over a Unix socket, so that VMs can
// belong to another process than the server. Whoever can open the socket can
// start processes, so it belongs in a private directory.
package socket

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"

	"github.com/drover-sched/drover/actors/provider"
	"github.com/drover-sched/drover/scheduler"
)

const (
	version    = 1
	maxMessage = 4 << 20
)

// A connection carries one request and its reply.
type request struct {
	Version int            `json:"version"`
	Call    string         `json:"call"`
	Scope   provider.Scope `json:"scope"`
	VM      provider.VM    `json:"vm"`
}

type reply struct {
	Names []scheduler.NodeID `json:"names,omitempty"`
	Error string             `json:"error,omitempty"`
}

// Provider calls the provider that is served at a path.
type Provider struct {
	Path  string
	Scope provider.Scope
}

// Create implements provider.Provider.
func (p Provider) Create(ctx context.Context, vm provider.VM) error {
	_, err := p.call(ctx, "create", vm)
	return err
}

// Destroy implements provider.Provider.
func (p Provider) Destroy(ctx context.Context, name scheduler.NodeID) error {
	_, err := p.call(ctx, "destroy", provider.VM{Name: name})
	return err
}

// List implements provider.Provider.
func (p Provider) List(ctx context.Context) ([]scheduler.NodeID, error) {
	return p.call(ctx, "list", provider.VM{})
}

func (p Provider) call(ctx context.Context, call string, vm provider.VM) ([]scheduler.NodeID, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", p.Path)
	if err != nil {
		return nil, fmt.Errorf("%w; is the emulator still running?", err)
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()

	var answer reply
	if err = json.NewEncoder(conn).Encode(request{version, call, p.Scope, vm}); err == nil {
		err = json.NewDecoder(io.LimitReader(conn, maxMessage)).Decode(&answer)
	}
	switch {
	case err != nil && ctx.Err() != nil:
		return nil, ctx.Err()
	case err != nil:
		return nil, fmt.Errorf("%s at %s: %w", call, p.Path, err)
	case answer.Error != "":
		return nil, errors.New(answer.Error)
	}
	return answer.Names, nil
}
