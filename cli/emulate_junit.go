package cli

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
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
