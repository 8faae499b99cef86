package rundir

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Findings is a kind of directory that holds what many simulations have found:
// the figures in NOUN.json, and their page in [ReportFile].
type Findings struct {
	Noun    string
	Version int
}

// DataFile returns the name of the file of figures.
func (f Findings) DataFile() string { return f.Noun + ".json" }

func (f Findings) stamp() stamp { return stamp{"drover-" + f.Noun, f.Version} }

// Check refuses a directory that holds anything but earlier findings of this kind.
func (f Findings) Check(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w; choose another directory", err)
	}
	if len(entries) == 0 {
		return nil
	}
	var earlier stamp
	data, err := os.ReadFile(filepath.Join(dir, f.DataFile()))
	if err != nil || json.Unmarshal(data, &earlier) != nil || earlier.Format != f.stamp().Format {
		return fmt.Errorf("%s is not empty and holds no %s; choose a new or empty directory", dir, f.Noun)
	}
	if earlier.Version > f.Version {
		return fmt.Errorf("%s holds a %s of version %d, and this drover knows version %d; choose another directory", dir, f.Noun, earlier.Version, f.Version)
	}
	return nil
}

// Write stores figures, a struct with at least one field, and their page in a directory that has passed Check.
func (f Findings) Write(dir string, figures any, page func(io.Writer) error) error {
	var head, body, html bytes.Buffer
	if err := errors.Join(writeJSON(&head, f.stamp()), writeJSON(&body, figures), page(&html)); err != nil {
		return err
	}
	// The two objects become one, since a type parameter cannot be embedded.
	data := fmt.Appendf(nil, "%s,%s", bytes.TrimSuffix(head.Bytes(), []byte("\n}\n")), body.Bytes()[1:])
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return fmt.Errorf("%w; choose another directory", err)
	}
	if err := os.WriteFile(filepath.Join(dir, f.DataFile()), data, 0o666); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, ReportFile), html.Bytes(), 0o666)
}
