package agent

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/drover-sched/drover/agent/guard"
	"github.com/drover-sched/drover/checkpoint/files"
	"github.com/drover-sched/drover/scheduler"
)

// adopt takes over the runs in the agent's directory.
func (a *Agent) adopt() error {
	runs := filepath.Join(a.config.Dir, "runs")
	entries, err := os.ReadDir(runs)
	if err != nil {
		return err
	}
	var tasks []*guard.Task
	var debris []string
	rebooted := map[*Run]bool{}
	for _, entry := range entries {
		home := filepath.Join(runs, entry.Name())
		var rec record
		switch err := guard.ReadRecord(home, &rec); {
		case rec.Version > formatVersion:
			return fmt.Errorf("%s has version %d and this drover reads %d; upgrade it", home, rec.Version, formatVersion)
		case err != nil || rec.Order.Spec == nil:
			if !errors.Is(err, fs.ErrNotExist) {
				a.log.Warn("dropping a run whose record cannot be read", "dir", home, "error", err)
			}
			debris = append(debris, home)
		default:
			r := a.newRun(rec.Order)
			rebooted[r] = rec.Kernel != kernelBootID()
			a.adopted, tasks = append(a.adopted, r), append(tasks, r.traces())
		}
	}
	var processes []*guard.Process
	if a.guards, processes, err = guard.OpenPool(filepath.Join(a.config.Dir, "guards"), tasks); err != nil {
		return err
	}
	for i, r := range a.adopted {
		r.process, r.paused = processes[i], processes[i].Held() || processes[i].Pausing()
		if rebooted[r] { // what the task had written may never have reached the disk
			r.finish(End{Kind: Dead, Why: "its host restarted"})
		}
		if r.order.Spec.Mode == scheduler.CRIU {
			r.dropPrecopy() // of a move that ended with the last agent
		}
		r.follow()
		if _, ended := r.End(); !ended && r.order.Spec.Mode == scheduler.Live {
			if err := r.listen(); err != nil {
				return err
			}
			go r.greetWorker()
		}
	}
	for _, home := range debris {
		if err := files.RemoveAll(home); err != nil {
			a.log.Warn("cannot remove what a run left", "dir", home, "error", err)
		}
	}
	return nil
}
