package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"

	"github.com/drover-sched/drover/actors/api"
	"github.com/drover-sched/drover/actors/credential"
)

// examineServers tries, on each server of a key, the TCP ports that its role uses.
func examineServers(ctx context.Context, key *credential.Key) (findings []finding) {
	found := func(port, purpose string, err error) {
		f := newFinding(port, purpose, err)
		f.Required = true
		findings = append(findings, f)
	}
	if len(key.Servers) == 0 {
		found("api", "", errors.New("the key file lists no server; copy it again from the directory of a server that has started"))
	}
	caller := api.NewCaller(key)
	defer caller.Close()
	for _, address := range key.Servers {
		var servers []api.Server // the one that answers comes first
		asking, cancel := context.WithTimeout(ctx, probeTimeout)
		err := caller.Call(asking, address, api.Request{Method: http.MethodGet, Path: "/servers"}, &servers)
		cancel()
		found("api", fmt.Sprintf("%s answers, and takes this %s key", address, key.Role), err)
		if len(servers) == 0 || key.Role == credential.User {
			continue
		}
		try := func(name, advertised string) {
			// Only the port is taken from the answer, so that no host but the key's is contacted.
			host, _, _ := net.SplitHostPort(address)
			_, port, _ := net.SplitHostPort(advertised)
			target := net.JoinHostPort(host, port)
			found(name, target+" takes TCP connections", knock(ctx, target))
		}
		try("actors", servers[0].Actors)
		try("gossip", servers[0].Gossip)
		if key.Role == credential.Server {
			try("journal", servers[0].Journal)
		}
	}
	return findings
}

func knock(ctx context.Context, address string) error {
	conn, err := (&net.Dialer{Timeout: probeTimeout}).DialContext(ctx, "tcp", address)
	if err != nil {
		return fmt.Errorf("%w; open that port in the firewalls between the two hosts", err)
	}
	return conn.Close()
}
