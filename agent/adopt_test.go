//go:build linux

package agent

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestDirectoryHasOneAgent(t *testing.T) {
	a := newAgent(t)
	if _, err := Open(a.config); err == nil || !strings.Contains(err.Error(), "another agent is using") {
		t.Errorf("a second agent got %v", err)
	}
	a.Close()
	first, second := a.Boot(), open(t, a.config).Boot()
	if first.Life != 1 || second.Life != 2 || second.Disk != first.Disk || first.Disk == newAgent(t).Boot().Disk {
		t.Errorf("boots %+v and %+v", first, second)
	}
}

func TestUnusableDirectories(t *testing.T) {
	for text, want := range map[string]string{
		`{"version":1,"disk":"D","host":"elsewhere.invalid","kernel_boot_id":"other"}`: "belongs to the host elsewhere.invalid",
		`{"version":2}`: "has version 2",
		`{"vers`:        "is damaged",
	} {
		dir := t.TempDir()
		check(t, os.WriteFile(filepath.Join(dir, "identity.json"), []byte(text), 0o600))
		if _, err := Open(Config{Dir: dir}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAdoptedTaskCanBeStopped(t *testing.T) {
	a := newAgent(t)
	r := start(t, a, shell(daemon+untilGo, grace(50*time.Millisecond)))
	id, pids := r.ID(), []int{r.PID(), awaitPID(t, r, "daemon")}
	_, r = restart(t, a)
	if _, ended := r.End(); ended || r.ID() != id || r.PID() != pids[0] || r.Frozen() || r.Paused() {
		t.Fatalf("adopted run %v with process %d, want %v running as %d", r.ID(), r.PID(), id, pids[0])
	}
	check(t, r.Stop(bounded(t)))
	wantEnd(t, r, Stopped, 143)
	wantGone(t, pids...)
}

func TestExitOutlivesTheAgent(t *testing.T) {
	a := newAgent(t)
	r := start(t, a, shell(untilGo+"echo done; exit 5"))
	guard := guardOf(t, r)
	a.Close()
	letGo(t, r)
	eventually(t, "the guard leaves", func() bool { return !alive(guard) })
	a, r = restart(t, a)
	wantEnd(t, r, Exited, 5)
	if log := read(r.LogPath()); log != "done\n" {
		t.Errorf("log = %q", log)
	}

	path := filepath.Join(r.home, recordName)
	check(t, os.WriteFile(path, []byte(strings.Replace(read(path), kernelBootID(), "earlier", 1)), 0o600))
	_, r = restart(t, a)
	if why := wantEnd(t, r, Dead, 0).Why; why != "its host restarted" {
		t.Errorf("why = %q", why)
	}
}

func TestUnclaimedGuardKillsItsTask(t *testing.T) {
	a := newAgent(t)
	r := start(t, a, shell(daemon+untilGo))
	guard, pids := guardOf(t, r), []int{r.PID(), awaitPID(t, r, "daemon")}
	a.Renew(Now().Add(time.Hour), 5*time.Millisecond)
	awaitGuard(t, r)
	a.Close()
	eventually(t, "the guard leaves", func() bool { return !alive(guard) })
	wantGone(t, pids...)
	_, r = restart(t, a)
	wantEnd(t, r, Dead, 0)
}

// hiding leaves orphans that each show only one sign of whose they are.
const hiding = `
	(setsid sh -c 'echo $$ >marked; exec sleep 600' >/dev/null 2>&1 &)
	(setsid env -i sh -c 'echo $$ >logging; exec sleep 600' &)
	(env -i sh -c 'echo $$ >session; exec sleep 600' >/dev/null 2>&1 &)
	exec sleep 600`

func TestTreeDiesWithItsGuard(t *testing.T) {
	for name, agentToo := range map[string]bool{"alone": false, "with the agent": true} {
		t.Run(name, func(t *testing.T) {
			a := newAgent(t)
			r, bystander := start(t, a, shell(hiding)), start(t, newAgent(t), shell("exec sleep 600"))
			pids := []int{r.PID(), awaitPID(t, r, "marked"), awaitPID(t, r, "logging"), awaitPID(t, r, "session")}
			guard := guardOf(t, r)
			if agentToo {
				a.Close()
			}
			check(t, syscall.Kill(guard, syscall.SIGKILL))
			if agentToo {
				a, r = restart(t, a)
				renew(a)
			}
			wantEnd(t, r, Dead, 0)
			wantGone(t, pids...)
			if pid := bystander.PID(); !alive(pid) || stopped(pid) {
				t.Error("another agent's task was hit")
			}
			wantEnd(t, start(t, a, shell("true")), Exited, 0)
		})
	}
}
