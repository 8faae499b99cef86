package archive

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/drover-sched/drover/scheduler"
)

// unclaimedFor is how long inputs wait for the submission that names them.
const unclaimedFor = time.Hour

// Prune drops what belongs to tasks that the state has forgotten. The state may lag
// behind the files: those of tasks that it has yet to meet stay. Prune only reads
// the state, and returns at once: the files go in the background, and the channel,
// which need not be read, gets the result.
func (a *Archive) Prune(state *scheduler.State) <-chan error {
	now, last := time.Now(), state.LastID()
	tasks, inputs := map[scheduler.TaskID]bool{}, map[string]bool{}
	for _, t := range state.Tasks() {
		tasks[t.ID], inputs[t.Spec.Inputs] = true, true
	}
	done := make(chan error, 1)
	go func() {
		done <- a.remove(func(item Item, file fs.FileInfo) bool {
			if digest, ok := item.digest(); ok {
				return !inputs[digest] && now.Sub(file.ModTime()) > unclaimedFor
			}
			return item.task() <= last && !tasks[item.task()]
		})
	}()
	return done
}

// Trim drops the items that were used longest ago, until the rest take at most
// limit bytes. The one used last always stays.
func (a *Archive) Trim(limit int64) error {
	var kept int64
	return a.remove(func(_ Item, file fs.FileInfo) bool {
		first := kept == 0
		kept += file.Size()
		return !first && kept > limit
	})
}

// remove offers every item to unwanted, the one used last first.
func (a *Archive) remove(unwanted func(Item, fs.FileInfo) bool) error {
	dir, err := os.Open(a.items)
	if err != nil {
		return err
	}
	defer dir.Close()
	files, err := dir.Readdir(-1)
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, file := range files {
		if item, foreign := ParseItem(file.Name()); foreign == nil && unwanted(item, file) {
			err = errors.Join(err, os.RemoveAll(a.path(item)))
		}
	}
	return err
}
