package main

import (
	"errors"
	"fmt"

	"github.com/drover-sched/drover/actors/config"
	"github.com/drover-sched/drover/actors/provider"
	"github.com/drover-sched/drover/actors/provider/command"
	"github.com/drover-sched/drover/actors/provider/socket"
)

// openProvider returns the provider of one pool, which may keep files in dir.
func openProvider(spec config.Provider, scope provider.Scope, dir string) (provider.Provider, error) {
	switch spec.Kind {
	case "command":
		return command.New(spec, scope)
	case "socket":
		if spec.Socket == "" {
			return nil, errors.New("a socket provider needs the socket's path; add the key socket")
		}
		return socket.Provider{Path: spec.Socket, Scope: scope}, nil
	}
	return nil, fmt.Errorf("unknown kind of provider %q; use command, process or docker", spec.Kind)
}
