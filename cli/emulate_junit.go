package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/drover-sched/drover/emulator/chaos"
)

// junit is the JUnit XML file of an emulation.
type junit struct {
	path  string
	began time.Time
}

// write puts it where --junit says, or else into dir, if there is one.
func (j junit) write(dir, name string, expectations chaos.Expectations) error {
	if j.path == "" && dir == "" {
		return nil
	}
	text, err := expectations.JUnit(name, time.Since(j.began))
	if path := cmp.Or(j.path, filepath.Join(dir, "junit.xml")); err == nil {
		err = cmp.Or(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, text, 0o666))
	}
	if err != nil {
		return fmt.Errorf("the JUnit file is not written: %w; choose another with --junit", err)
	}
	return nil
}

// writeExpectations leaves out what the line of checks has said.
func writeExpectations(w io.Writer, expectations chaos.Expectations) {
	for _, e := range expectations {
		first, _, _ := strings.Cut(e.Seen, "\n")
		switch {
		case !e.Held:
			fmt.Fprintf(w, "FAILED\t%s: %s\n", e.Name, first)
		case strings.HasPrefix(e.Name, "min_") || strings.HasPrefix(e.Name, "max_"):
			fmt.Fprintf(w, "held\t%s: %s\n", e.Name, first)
		}
	}
}
