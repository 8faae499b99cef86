//go:build linux

package integration

import (
	"net"
	"runtime"
	"testing"

	"github.com/drover-sched/drover/actors/credential"
)

type finding struct {
	Name, Problem, Remedy string
	OK                    bool
}

// doctor runs where there is no criu and no Docker, unless the variables say otherwise.
func (c *cluster) doctor(key string, variables ...string) (map[string]finding, result) {
	cmd := c.command("doctor", "--json")
	cmd.Env = append(append(cmd.Env, "DROVER_KEY="+key, "PATH="+c.path("bin"), "DOCKER_HOST=unix://"+c.path("docker.sock")), variables...)
	r, byName := execute(c.t, cmd), map[string]finding{}
	for _, f := range decode[[]finding](c.t, r.stdout) {
		if byName[f.Name] = f; !f.OK && (f.Problem == "" || f.Remedy == "") {
			c.t.Errorf("%+v lacks a cause or a remedy", f)
		}
	}
	return byName, r
}

func TestDoctorTellsHowToGetWhatIsMissing(t *testing.T) {
	t.Parallel()
	c := emptyCluster(t)
	found, r := c.doctor("")
	r.succeeded(t)
	for _, name := range []string{"tracker", "namespaces", "cgroups", "criu", "docker"} {
		if found[name].Name == "" {
			t.Errorf("nothing is said of %s", name)
		}
	}
	contains(t, found["criu"].Remedy, "install CRIU")
	contains(t, found["docker"].Remedy, "start Docker")

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	c.write("bin/criu", "#!/bin/sh\n")
	found, _ = c.doctor("", "DOCKER_HOST=tcp://"+listener.Addr().String())
	contains(t, found["docker"].Problem, "not tried")
	if !found["criu"].OK {
		t.Errorf("a criu that passes its check gives %+v", found["criu"])
	}
}

func TestDoctorTriesThePortsOfAKey(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	for role, ports := range map[credential.Role]int{credential.User: 1, credential.Node: 3, credential.Server: 4} {
		found, r := c.doctor(c.path("server", role.FileName()))
		r.succeeded(t)
		for i, name := range []string{"api", "actors", "gossip", "journal"} {
			if found[name].OK != (i < ports) {
				t.Errorf("with a %s key, the %s port gives %+v", role, name, found[name])
			}
		}
	}
	c.server.stop()
	found, r := c.doctor(c.path("server", "node.key"))
	r.refused(t, 1, "cannot reach")
	contains(t, found["api"].Problem, "no server answers")
	c.try("doctor", "--key", c.write("bad.key", "{}")).refused(t, 2, "not a drover key file")
}

func TestVersion(t *testing.T) {
	t.Parallel()
	c := emptyCluster(t)
	v := decode[struct{ Version, Platform string }](t, c.run("version", "--json"))
	if v.Version == "" || v.Platform != runtime.GOOS+"/"+runtime.GOARCH {
		t.Errorf("the version is %+v", v)
	}
	contains(t, c.run("version"), "drover "+v.Version)
}
