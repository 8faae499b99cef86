package emulator

import (
	"context"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"time"

	"github.com/drover-sched/drover/actors/api"
	"github.com/drover-sched/drover/actors/client"
	"github.com/drover-sched/drover/actors/credential"
	"github.com/drover-sched/drover/emulator/chaos"
	"github.com/drover-sched/drover/internal/pause"
)

const serverReady = "server ready at "

// startServers starts the first server, lets the others join it, and connects to them all.
func (c *cluster) startServers(ctx context.Context, count int) error {
	var key *credential.Key
	var addresses []string
	for i := range count {
		name, join := serverDir, []string(nil)
		if i > 0 {
			name, join = fmt.Sprint(serverDir, "-", i+1), []string{"--join", c.keyFile(credential.Server)}
		}
		machine, err := c.fleet.Run(name, append([]string{"server", "--dir", filepath.Join(c.fleet.Dir(), name), "--config", configFile}, join...))
		if err != nil {
			return err
		}
		for began := time.Now(); !strings.Contains(machine.Log(), serverReady); {
			if time.Since(began) > patience {
				return fmt.Errorf("%s is not ready after %s", name, patience)
			}
			if err := pause.For(ctx, pollEvery/10); err != nil {
				return err
			}
		}
		_, address, _ := strings.Cut(machine.Log(), serverReady)
		address, _, _ = strings.Cut(address, ";")
		if address, err = machine.Reach(address); err != nil {
			return err
		}
		if key, err = credential.Load(c.keyFile(credential.User)); err != nil {
			return err
		}
		addresses = append(addresses, address)
		c.servers = append(c.servers, chaos.Server{Name: name, Machine: machine, Leads: leads(key, address)})
	}
	c.Client, c.id = client.New(key.WithServers(addresses)), key.Cluster
	return nil
}

func (c *cluster) keyFile(role credential.Role) string {
	return filepath.Join(c.fleet.Dir(), serverDir, role.FileName())
}

// leads asks for something that only a leader answers.
func leads(key *credential.Key, address string) func(context.Context) bool {
	return func(ctx context.Context) bool {
		caller := api.NewCaller(key)
		defer caller.Close()
		return caller.Call(ctx, address, api.Request{Method: http.MethodGet, Path: "/pools"}, nil) == nil
	}
}
