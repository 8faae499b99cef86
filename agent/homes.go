package agent

import (
	"crypto/rand"
	"os"
	"path/filepath"

	"github.com/drover-sched/drover/checkpoint/files"
)

// maxSpareHomes covers the runs that end in one burst.
const maxSpareHomes = 64

// homes makes and removes the directories of runs. It keeps emptied ones for later
// runs, since a directory costs a block, and freeing one may wait for the disk.
// A task's own directory, inside, is always new.
type homes struct {
	dir   string
	spare chan string
}

func openHomes(dir string) (*homes, error) {
	if err := files.RemoveAll(dir); err != nil {
		return nil, err
	}
	_ = os.Mkdir(dir, 0o700) // on a full disk the agent starts, and keeps no spares
	return &homes{dir, make(chan string, maxSpareHomes)}, nil
}

// make fails if home exists.
func (h *homes) make(home string) error {
	select {
	case spare := <-h.spare:
		if os.Rename(spare, home) == nil {
			return nil
		}
		_ = os.Remove(spare)
	default:
	}
	return os.Mkdir(home, 0o700)
}

func (h *homes) remove(home string) error {
	// Without its record, a half-deleted run is never adopted.
	_ = os.Remove(filepath.Join(home, recordName))
	spare := filepath.Join(h.dir, rand.Text())
	// It is renamed first, so that nothing written late to the old path stays for the next run.
	if os.Rename(home, spare) != nil {
		return files.RemoveAll(home)
	}
	if os.Chmod(spare, 0o700) != nil || empty(spare) != nil {
		return files.RemoveAll(spare)
	}
	select {
	case h.spare <- spare:
		return nil
	default:
		return files.RemoveAll(spare)
	}
}

func empty(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if err := files.RemoveAll(filepath.Join(dir, entry.Name())); err != nil {
			return err
		}
	}
	return nil
}
