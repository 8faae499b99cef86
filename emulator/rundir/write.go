package rundir

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/drover-sched/drover/emulator/report"
)

// partial begins the name of the folder in which files are written before they take their place.
const partial = ".drover-partial-"

// Check says why Write would refuse dir, so that a long run can fail before it
// starts. It leaves nothing behind.
func Check(dir string) error {
	if err := mayHoldRun(dir); err != nil {
		return err
	}
	existing := filepath.Clean(dir)
	for {
		if _, err := os.Lstat(existing); err == nil || existing == filepath.Dir(existing) {
			break
		}
		existing = filepath.Dir(existing)
	}
	probe, err := os.MkdirTemp(existing, partial)
	if err != nil {
		return cannotWrite(dir, err)
	}
	return os.Remove(probe)
}

func mayHoldRun(dir string) error {
	if dir == "" {
		return errors.New("the run directory has no name; give one")
	}
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return cannotWrite(dir, err)
	}
	if !slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return !strings.HasPrefix(e.Name(), partial) }) {
		return nil
	}
	if _, err = readStamped(dir); errors.Is(err, ErrNotRun) {
		return fmt.Errorf("%s is not empty and %w; choose a new or empty directory", dir, ErrNotRun)
	}
	return err
}

func cannotWrite(dir string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("cannot write the run to %s: %w; choose another directory", dir, err)
}

// Write stores a run, with summary as summary.json. dir must be new, empty or a
// run directory. An earlier run's files are replaced only once all the new ones
// are written, and other files are left alone.
func Write(dir string, run Run, summary any) error {
	if err := mayHoldRun(dir); err != nil {
		return err
	}
	if err := write(dir, run, summary); err != nil {
		return cannotWrite(dir, err)
	}
	return nil
}

func write(dir string, run Run, summary any) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	scratch, err := os.MkdirTemp(dir, partial)
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)

	// The manifest goes first, so that what a crash leaves is still known as ours.
	files := []struct {
		name  string
		write func(io.Writer) error
	}{
		{ManifestFile, func(w io.Writer) error {
			return writeJSON(w, manifest{stamp{format, version}, options(run.Account.Options()), run})
		}},
		{HistoryFile, func(w io.Writer) error { return writeHistory(w, run.History) }},
		{SummaryFile, func(w io.Writer) error { return writeJSON(w, summary) }},
		{TasksFile, func(w io.Writer) error { return writeTasks(w, run.Account.Tasks()) }},
		{MovesFile, func(w io.Writer) error { return writeMoves(w, run.Account.Moves()) }},
		{FaultsFile, func(w io.Writer) error { return writeFaults(w, run) }},
		{ReportFile, func(w io.Writer) error { return report.WriteRun(w, run) }},
	}
	var writers errgroup.Group
	for _, file := range files {
		writers.Go(func() error { return writeFile(filepath.Join(scratch, file.name), file.write) })
	}
	if err := writers.Wait(); err != nil {
		return err
	}
	for _, file := range files {
		if err := os.Rename(filepath.Join(scratch, file.name), filepath.Join(dir, file.name)); err != nil {
			return err
		}
	}
	return nil
}

func writeFile(path string, write func(io.Writer) error) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer file.Close()
	buffered := bufio.NewWriterSize(file, 1<<16)
	if err := write(buffered); err != nil {
		return err
	}
	if err := buffered.Flush(); err != nil {
		return err
	}
	return file.Close()
}

func writeJSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}
