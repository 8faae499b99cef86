package rundir

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/drover-sched/drover/emulator/account"
)

// ErrNotRun is the cause when a path is no run directory.
var ErrNotRun = errors.New("is not a run directory")

// byteOrderMark is what some editors put before a file that they save.
var byteOrderMark = []byte("\ufeff")

// Read returns the run in dir, with an account made afresh from its history.
func Read(dir string) (*Run, error) {
	content, err := readStamped(dir)
	if errors.Is(err, ErrNotRun) {
		return nil, fmt.Errorf("%w; give one that drover export or --out has written", err)
	} else if err != nil {
		return nil, err
	}
	var m manifest
	if err := json.Unmarshal(content, &m); err != nil {
		return nil, damaged(filepath.Join(dir, ManifestFile), err)
	}
	if m.Speedup <= 0 {
		return nil, damaged(filepath.Join(dir, ManifestFile), errors.New("the speed-up is not positive"))
	}
	path := filepath.Join(dir, HistoryFile)
	file, err := os.Open(path)
	if err != nil {
		return nil, damaged(path, errors.Unwrap(err))
	}
	defer file.Close()
	if m.History, err = readHistory(file); err != nil {
		return nil, damaged(path, err)
	}
	if len(m.History) == 0 { // a run defines its pools before all else
		return nil, damaged(path, errors.New("it is empty"))
	}
	m.Account = account.Of(m.History, account.Options(m.options))
	return &m.Run, nil
}

func damaged(path string, err error) error {
	return fmt.Errorf("%s: %w; restore the file or write the run again", path, err)
}

// readStamped returns the manifest in dir, if this release can read it.
func readStamped(dir string) ([]byte, error) {
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s %w: it does not exist", dir, ErrNotRun)
	}
	content, err := os.ReadFile(filepath.Join(dir, ManifestFile))
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, fmt.Errorf("%s %w: it has no %s", dir, ErrNotRun, ManifestFile)
	} else if err != nil {
		return nil, err
	}
	content = bytes.TrimPrefix(content, byteOrderMark)
	var s stamp
	if json.Unmarshal(content, &s) != nil || s.Format != format || s.Version < 1 {
		return nil, fmt.Errorf("%s %w: its %s is damaged or not drover's", dir, ErrNotRun, ManifestFile)
	}
	if s.Version > version {
		return nil, fmt.Errorf("%s is a run directory of version %d, and this drover knows version %d; upgrade drover", dir, s.Version, version)
	}
	return content, nil
}
