//go:build linux

package integration

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/drover-sched/drover/actors/api"
	"github.com/drover-sched/drover/actors/credential"
	"github.com/drover-sched/drover/checkpoint/store"
)

var rewrite = flag.Bool("rewrite", false, "write "+fixtures+" afresh")

// fixtures holds what drover stores, each file compressed. Its keys belong to a
// cluster that exists nowhere else.
const fixtures = "testdata/formats/v1"

func TestStoredFormats(t *testing.T) {
	if *rewrite {
		must(t, os.RemoveAll(fixtures))
		t.Run("record a server", recordServer)
		t.Run("record a run", recordRun)
	}
	t.Run("keys", func(t *testing.T) {
		c := withFixtures(t)
		for _, role := range []credential.Role{credential.User, credential.Node, credential.Server} {
			_, err := credential.Load(c.path("server", role.FileName()), role)
			must(t, err)
		}
		c.raiseVersion("server/user.key")
		c.try("status").refused(t, 2, "user.key", "version 99", "upgrade")
	})
	t.Run("journal", func(t *testing.T) {
		c := withFixtures(t)
		server := c.addServer("server")
		var tasks []string
		for _, task := range decode[[]api.Task](t, c.run("status", "--json")) {
			tasks = append(tasks, fmt.Sprint(task.ID, " ", task.Name, " ", task.State))
		}
		if want := []string{"1 solve pending", "3 sweep pending", "4 sweep cancelled"}; !slices.Equal(tasks, want) {
			t.Errorf("the journal holds %q, want %q", tasks, want)
		}
		server.stop()
		c.raiseVersion("server/server.json")
		c.try(server.args...).refused(t, 1, "server.json", "version 99", "upgrade")
	})
	t.Run("run directory", func(t *testing.T) {
		c := withFixtures(t)
		c.run("check", "run")
		contains(t, c.read("run", "history.jsonl"), "move-committed", "checkpoint-stored", "finished")
		c.raiseVersion("run/run.json")
		c.try("check", "run").refused(t, 2, "run directory of version 99", "upgrade")
	})
	t.Run("checkpoints", func(t *testing.T) {
		c := withFixtures(t)
		held := store.View(c.path("store"))
		ids, err := held.List(1)
		if must(t, err); len(ids) < 2 {
			t.Fatalf("the store holds %v, want a whole generation and a delta", ids)
		}
		near, far := net.Pipe()
		go held.Serve(t.Context(), far, store.Access{Task: 1}) //nolint:errcheck // Load is told.
		loaded, err := store.Load(t.Context(), near, ids[len(ids)-1], c.path("loaded"))
		must(t, err)
		defer loaded.Memory.File.Close()
		if loaded.Memory.Size < 8192 || c.read("loaded", "input.txt") != "kept\n" {
			t.Errorf("the checkpoint has %d bytes of memory and the file %q", loaded.Memory.Size, c.read("loaded", "input.txt"))
		}
	})
}

// withFixtures returns a cluster that has a copy of them, and nothing running.
func withFixtures(t *testing.T) *cluster {
	c := emptyCluster(t)
	eachFile(t, fixtures, func(name string, content []byte) {
		packed, err := gzip.NewReader(bytes.NewReader(content))
		must(t, err)
		content, err = io.ReadAll(packed)
		must(t, err)
		must(t, os.Chmod(c.write(name[:len(name)-len(".gz")], string(content)), 0o600))
	})
	return c
}

func (c *cluster) raiseVersion(name string) {
	c.write(name, regexp.MustCompile(`"version": ?\d+`).ReplaceAllString(c.read(name), `"version": 99`))
}

func eachFile(t *testing.T, root string, use func(name string, content []byte)) {
	must(t, filepath.WalkDir(root, func(path string, entry os.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		use(path[len(root):], content)
		return err
	}))
}

// keepFixture stores a file or directory under a name.
func keepFixture(t *testing.T, name, path string) {
	eachFile(t, path, func(rest string, content []byte) {
		var packed bytes.Buffer
		w := gzip.NewWriter(&packed)
		_, err := w.Write(content)
		must(t, err)
		must(t, w.Close())
		target := filepath.Join(fixtures, name+rest+".gz")
		must(t, os.MkdirAll(filepath.Dir(target), 0o755))
		must(t, os.WriteFile(target, packed.Bytes(), 0o644))
	})
}

// recordServer has no agent and keeps no port, so that a server that is started
// on its directory calls nobody.
func recordServer(t *testing.T) {
	c := newCluster(t)
	c.shell("true", "--queue-anyway", "--name", "solve", "--checkpoint", "files", "--time", "1h")
	c.shell("true", "--queue-anyway", "--name", "sweep", "--array", "1-2")
	c.run("cancel", "4")
	c.server.stop()
	home := decode[map[string]any](t, c.read("server", "server.json"))
	delete(home, "ports")
	text, err := json.Marshal(home)
	must(t, err)
	c.write("server/server.json", string(text))
	keepFixture(t, "server", c.server.dir)
}

func recordRun(t *testing.T) {
	t.Setenv("PATH", filepath.Dir(binary)+":"+os.Getenv("PATH")) // so that the history names no path of this host
	c := newCluster(t)
	c.addAgent("a")
	id := c.submit("--checkpoint", "live", "--every", "1s", "--input", c.write("input.txt", "kept\n"), "--",
		"drover", "worker", "--state", "8192", "--duration", "1h")
	keeper := c.addAgent("b")
	c.await(id, "it has two checkpoints", func(task api.Task) bool { return len(task.Checkpoints) == 2 })
	keepFixture(t, "store", filepath.Join(keeper.dir, "store"))
	c.addAgent("c")
	c.run("move", id, "--to", "c")
	c.run("cancel", id)
	c.awaitState(id, "cancelled")
	c.run("export", "run")
	for _, name := range []string{"run/run.json", "run/history.jsonl"} {
		keepFixture(t, name, c.path(name))
	}
}
