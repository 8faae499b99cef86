package guard

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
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
	"{}\n" + `{"version":1,"end":{"code":3}}`:            Natural,
	"{}\n" + `{"version":2,"end":{"code":3}}`:            Lost,
	"{}\n" + `{"version":1,"end":{"co`:                   Lost,
	"{}\n" + `{"version":1,"pipe":"p"}"end":{"code":3}}`: Lost,
}

func TestRecoverBelievesOnlyAWholeRecordOfAKnownVersion(t *testing.T) {
	for text, want := range endRecords {
		home := t.TempDir()
		if err := os.WriteFile(filepath.Join(home, RecordName), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if end := Recover(&Task{Home: home}); end.Cause != want || (end.Code == 3) != (want == Natural) {
			t.Errorf("%s gives %+v", text, end)
		}
	}
}

// Recover itself is too slow to fuzz: each record that it refuses costs a search of /proc.
func FuzzParseNote(f *testing.F) {
	for text := range endRecords {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		last, err := parseNote(text)
		if err != nil {
			return
		}
		written, _ := json.Marshal(last)
		if again, err := parseNote(written); err != nil || !reflect.DeepEqual(again, last) || last.Version > version {
			t.Errorf("believed %+v, which is read back as %+v, %v", last, again, err)
		}
	})
}

func TestNotesReplaceEachOtherWithinTheRecord(t *testing.T) {
	home, part := t.TempDir(), "the agent's\npart"
	if err := WriteRecord(home, part); err != nil {
		t.Fatal(err)
	}
	size := func() int {
		text, _ := os.ReadFile(filepath.Join(home, RecordName))
		return len(text)
	}
	reserved := size()
	for _, want := range []note{
		{End: &End{Cause: OutOfMemory, Code: 137, Signal: 9, Killed: true, Tentative: true, Held: true, Ran: never}},
		{Pipe: pipeName("pipe:[4294967295]")},
		{End: &End{}},
	} {
		var kept string
		if err := errors.Join(want.write(home), ReadRecord(home, &kept)); err != nil || kept != part || size() != reserved {
			t.Fatalf("the record grew from %d to %d bytes, and begins with %q (%v)", reserved, size(), kept, err)
		}
		want.Version = version
		if got, err := readNote(home); !reflect.DeepEqual(got, want) {
			t.Errorf("read %+v (%v), want %+v", got, err, want)
		}
	}
}
