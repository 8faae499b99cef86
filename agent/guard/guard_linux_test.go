package guard

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// Most of what a guard does is tested through package agent.

func TestGuardRefusesToBeStartedByHand(t *testing.T) {
	cmd := exec.CommandContext(t.Context(), "/proc/self/exe", command)
	output, _ := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != 2 || !strings.Contains(string(output), "not by hand") {
		t.Errorf("%v: %s", cmd.ProcessState, output)
	}
}

func TestStatOfAProcessWithAMisleadingName(t *testing.T) {
	sleep, err := exec.LookPath("sleep")
	if err != nil {
		t.Fatal(err)
	}
	cmd := &exec.Cmd{Path: filepath.Join(t.TempDir(), "a) Z 1 2 3"), Args: []string{"sleep", "600"}}
	if err := os.Symlink(sleep, cmd.Path); err != nil {
		t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	got := readStat(cmd.Process.Pid)
	_ = cmd.Process.Kill()
	_ = cmd.Wait()
	if own := readStat(os.Getpid()); got.state == "Z" || got.session != own.session || got.started < own.started || own.rss == 0 {
		t.Errorf("read %+v for the child of %+v", got, own)
	}
	if gone := readStat(cmd.Process.Pid); gone != (stat{}) {
		t.Errorf("read %+v for a process that has gone", gone)
	}
}

func TestClocksOfAFrozenTask(t *testing.T) {
	for cause, graceRuns := range map[Cause]bool{Paused: false, Stopped: true} {
		task := tenant{frozen: true, end: End{Cause: cause}, graceLeft: time.Minute, clockAt: Now() - time.Hour}
		task.runClock()
		if over := task.graceEndsAt() <= Now(); task.end.Ran != 0 || over != graceRuns {
			t.Errorf("%s: after an hour frozen it ran for %v, and its grace is over: %v", cause, task.end.Ran, over)
		}
	}
}

var endRecords = map[string]Cause{
	`{"version":1,"code":3}`: Natural,
	`{"version":2,"code":3}`: Lost,
	`{"version":1,"co`:       Lost,
}

func TestRecoverBelievesOnlyAWholeRecordOfAKnownVersion(t *testing.T) {
	for text, want := range endRecords {
		home := t.TempDir()
		if err := os.WriteFile(endPath(home), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if end := Recover(&Task{Home: home}); end.Cause != want || (end.Code == 3) != (want == Natural) {
			t.Errorf("%s gives %+v", text, end)
		}
	}
}

// Recover itself is too slow to fuzz: each record that it refuses costs a search of /proc.
func FuzzParseEnd(f *testing.F) {
	for text := range endRecords {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		end, err := parseEnd(text)
		if err != nil {
			return
		}
		written, _ := json.Marshal(end)
		if again, err := parseEnd(written); err != nil || again != end || end.Version > version {
			t.Errorf("believed %+v, which is read back as %+v, %v", end, again, err)
		}
	})
}
