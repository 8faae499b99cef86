package guard

import (
	"os"
	"strings"
	"testing"
	"time"
)

func TestLogThatStaysFullFailsItsTask(t *testing.T) {
	pool, _, err := OpenPool(t.TempDir(), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer pool.Close()
	for name, c := range map[string]struct {
		script   string
		patience time.Duration
		kill     bool
	}{
		"one that exits":     {script: "echo lost", patience: 2 * retryInterval},
		"one that blocks":    {script: "exec yes", patience: 2 * retryInterval},
		"one that is killed": {script: "exec yes", patience: time.Hour, kill: true},
	} {
		task := &Task{Home: t.TempDir(), Dir: "/", Argv: []string{"sh", "-c", c.script}, Unleased: true, LogPatience: c.patience}
		if err := os.Symlink("/dev/full", task.LogPath()); err != nil {
			t.Fatal(err)
		}
		process, err := pool.Start(task)
		if err == nil && c.kill {
			for process.Flush(t.Context()) == nil { // until it has printed
				time.Sleep(time.Millisecond)
			}
			err = process.Kill(t.Context())
		}
		if err != nil {
			t.Fatal(err)
		}
		select {
		case <-process.Done():
		case <-time.After(time.Minute):
			t.Fatalf("%s never ends", name)
		}
		if end, _ := process.End(); !strings.Contains(end.Error, "no space left") || (end.Cause == Stopped) != c.kill {
			t.Errorf("%s ended as %+v", name, end)
		}
	}
}
