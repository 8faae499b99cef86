package fleet

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/moby/moby/client"
)

// CheckNamespaces says why a process fleet could not have every kind of fault here.
func CheckNamespaces(ctx context.Context) error {
	_, err := openProcesses(ctx, Needs{Network: true, Disks: true})
	return err
}

// CheckDocker says why a Docker fleet could not start here. It contacts no other host.
func CheckDocker(ctx context.Context) error {
	engine, err := client.New(client.FromEnv)
	if err != nil {
		return fmt.Errorf("%w; correct DOCKER_HOST", err)
	}
	defer engine.Close()
	if !strings.HasPrefix(engine.DaemonHost(), "unix://") {
		return errors.New("DOCKER_HOST is no Unix socket, and was not tried; name the socket of an engine on this host, whose directories a fleet's containers share")
	}
	if _, err := engine.Ping(ctx, client.PingOptions{}); err != nil {
		return fmt.Errorf("no Docker engine answers at %s; install and start Docker, check that `docker info` works for this user, and set DOCKER_HOST if it is rootless", engine.DaemonHost())
	}
	return nil
}
