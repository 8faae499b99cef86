package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/mount"
	"github.com/moby/moby/client"
	"github.com/testcontainers/testcontainers-go"
	tclog "github.com/testcontainers/testcontainers-go/log"
	"golang.org/x/sync/semaphore"
)

// Every container, network and image has both labels.
const (
	// ownerLabel is the host and user, who alone can tell whether the fleet lives.
	ownerLabel = "drover.owner"
	// fleetLabel is the path of the fleet's directory.
	fleetLabel = "drover.fleet"
)

const (
	// Paths in a container.
	containerProgram = "/drover"
	containerDir     = "/drover-machine"
	containerShared  = "/drover-shared"
	containerDisk    = "/drover-disk"

	// engineTimeout bounds a request that is left to finish after an interrupt,
	// so that what it makes can be found and removed.
	engineTimeout = 2 * time.Minute
	// launchLimit is how many containers start at once.
	launchLimit = 4
)

// containers makes each machine a container, on a network of the fleet's own.
type containers struct {
	engine *testcontainers.DockerProvider
	name   string // of the network and the image
	labels map[string]string
	needs  Needs
	image  string
	// user is the image's, and mounts are those that all machines have.
	user     string
	mounts   []mount.Mount
	gateway  string
	launches *semaphore.Weighted
}

func openContainers(ctx context.Context, home *home, executable string, options Options) (backend, error) {
	if err := checkStatic(executable); err != nil {
		return nil, err
	}
	hostname, err := os.Hostname()
	if err != nil {
		return nil, err
	}
	engine, err := connect(ctx)
	if err != nil {
		return nil, err
	}
	c := &containers{
		engine: engine, needs: options.Needs, name: filepath.Base(home.path), launches: semaphore.NewWeighted(launchLimit),
		labels: map[string]string{ownerLabel: fmt.Sprintf("%d@%s", os.Geteuid(), hostname), fleetLabel: home.path},
	}
	// Neither drover nor the disk goes through the engine's storage driver, which
	// can be slow and keep a copy of the binary in memory for each container.
	c.mounts = []mount.Mount{
		{Type: mount.TypeBind, Source: executable, Target: containerProgram, ReadOnly: true},
		{Type: mount.TypeVolume, Target: containerDisk, VolumeOptions: &mount.VolumeOptions{Labels: c.labels}},
		{Type: mount.TypeBind, Source: home.shared(), Target: containerShared},
	}
	steady, cancel := uninterrupted(ctx)
	defer cancel()
	_ = c.remove(steady, abandoned) // what resists is left for the next run
	if options.Image == "" {
		c.image, err = c.buildImage(steady, executable)
	} else {
		err = c.adoptImage(steady, options.Image)
	}
	if err == nil && !c.needs.Network {
		err = c.makeNetwork(steady)
	}
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return nil, errors.Join(err, c.close())
	}
	return c, nil
}

func connect(ctx context.Context) (*testcontainers.DockerProvider, error) {
	const remedy = "start Docker and check that `docker info` works for this user, or use the process fleet"
	// Left to itself, testcontainers passes over a DOCKER_HOST that does not
	// answer, and uses another engine than the one that the user named.
	if host := os.Getenv(client.EnvOverrideHost); host != "" {
		named, err := client.New(client.FromEnv)
		if err == nil {
			defer named.Close()
			_, err = named.Ping(ctx, client.PingOptions{})
		}
		if err != nil {
			return nil, fmt.Errorf("no Docker engine answers at %s; %s", host, remedy)
		}
	}
	// Ryuk, its reaper, would have to be pulled.
	if err := os.Setenv("TESTCONTAINERS_RYUK_DISABLED", "true"); err != nil {
		return nil, err
	}
	tclog.SetDefault(tclog.NewNoopLogger())
	engine, err := testcontainers.NewDockerProvider(testcontainers.WithDefaultBridgeNetwork(testcontainers.Bridge))
	if err != nil || engine.Health(ctx) != nil {
		return nil, cmp.Or(ctx.Err(), errors.New("no Docker engine answers; "+remedy))
	}
	return engine, nil
}

func uninterrupted(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), engineTimeout)
}

func (c *containers) makeNetwork(ctx context.Context) error {
	api := c.engine.Client()
	if _, err := api.NetworkCreate(ctx, c.name, client.NetworkCreateOptions{Labels: c.labels}); err != nil {
		return fmt.Errorf("make a Docker network: %w", err)
	}
	made, err := api.NetworkInspect(ctx, c.name, client.NetworkInspectOptions{})
	if err != nil {
		return err
	}
	for _, subnet := range made.Network.IPAM.Config {
		if subnet.Gateway.Is4() {
			c.gateway = subnet.Gateway.String()
			return nil
		}
	}
	return errors.New("the Docker engine made a network with no IPv4 gateway; use the process fleet")
}

func (c *containers) launch(ctx context.Context, name, dir string) (*shell, error) {
	if err := c.launches.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer c.launches.Release(1)
	ctx, cancel := uninterrupted(ctx)
	defer cancel()

	made, err := c.engine.CreateContainer(ctx, c.request(name, dir))
	if err != nil {
		return nil, err
	}
	id, ended := made.GetContainerID(), make(chan struct{})
	removed := c.engine.Client().ContainerWait(context.Background(), id, client.ContainerWaitOptions{Condition: container.WaitConditionRemoved})
	go func() {
		defer close(ended)
		select {
		case <-removed.Result:
		case <-removed.Error: //nolint:errcheck // the engine is gone, and close reports that
		}
	}()
	s := &shell{disk: containerDisk, user: c.user, ended: ended, kill: func() {
		_ = c.removeContainer(context.Background(), id) // close tries again, and reports
	}}
	if err = made.Start(ctx); err == nil && !c.needs.Network {
		var ip string
		if ip, err = made.ContainerIP(ctx); err == nil {
			s.ip, err = netip.ParseAddr(ip)
		}
	}
	if err != nil {
		s.kill()
		return nil, err
	}
	return s, nil
}

// request describes a machine. Only its Init keeps the capabilities that are added.
func (c *containers) request(name, dir string) testcontainers.ContainerRequest {
	request := testcontainers.ContainerRequest{
		Name: c.name + "-" + name, Image: c.image, Labels: maps.Clone(c.labels),
		Entrypoint: []string{containerProgram}, Cmd: []string{InitCommand, inContainer, containerDir},
		ConfigModifier: func(config *container.Config) {
			config.Hostname, config.User, config.Healthcheck = name, "0:0", &container.HealthConfig{Test: []string{"NONE"}}
		},
		HostConfigModifier: func(host *container.HostConfig) {
			host.AutoRemove = true
			host.Mounts = append(slices.Clip(c.mounts), mount.Mount{Type: mount.TypeBind, Source: dir, Target: containerDir})
			// The default profile forbids userfaultfd, and cannot be amended, only replaced.
			host.SecurityOpt = []string{"seccomp=unconfined", "no-new-privileges"}
			if c.user != "" { // to find a task among another user's processes
				host.CapAdd = append(host.CapAdd, "SYS_PTRACE")
			}
			if c.needs.Network {
				host.NetworkMode, host.CapAdd = "none", append(host.CapAdd, "NET_ADMIN", "NET_RAW")
			}
			if c.needs.Disks {
				host.CapAdd, host.SecurityOpt = append(host.CapAdd, "SYS_ADMIN"), append(host.SecurityOpt, "apparmor=unconfined")
			}
		},
	}
	if !c.needs.Network {
		request.Networks = []string{c.name}
	}
	return request
}

func (c *containers) host() string    { return c.gateway }
func (c *containers) program() string { return containerProgram }
