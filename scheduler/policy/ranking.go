package policy

import (
	"iter"

	"github.com/google/btree"

	"github.com/drover-sched/drover/scheduler"
)

// ranking keeps running tasks in order, so that a policy finds the first few
// without looking at all. Ties go to the earlier arrival.
type ranking struct {
	// key is asked once for each run, and may leave it out.
	key  func(run *scheduler.Run) (key int64, ranked bool)
	tree *btree.BTreeG[entry]
	// sweepAt is the size at which the runs that have ended are all dropped.
	sweepAt int
	ended   []entry
}

type entry struct {
	key int64
	id  scheduler.TaskID
	run *scheduler.Run
}

func (a entry) before(b entry) bool { return a.key < b.key || (a.key == b.key && a.id < b.id) }

// update takes in the runs that have begun. It must be called in every round.
func (k *ranking) update(r *scheduler.Round) {
	if k.tree == nil {
		k.tree = btree.NewG(16, entry.before)
		for _, pool := range r.State().Pools() {
			for t := range pool.Tasks() {
				k.add(t.Run)
			}
		}
	}
	for run := range r.Begun() {
		k.add(run)
	}
	if k.tree.Len() > k.sweepAt {
		for range k.tasks() { // for its dropping of ended runs
		}
		k.sweepAt = 2*k.tree.Len() + 64
	}
}

func (k *ranking) add(run *scheduler.Run) {
	if run.Stage != scheduler.Running || run.Task.Spec.Mode == scheduler.None {
		return
	}
	if key, ranked := k.key(run); ranked {
		k.tree.ReplaceOrInsert(entry{key, run.ID.Task, run})
	}
}

// tasks yields the tasks by rising key, and drops the ended runs that it passes.
func (k *ranking) tasks() iter.Seq[*scheduler.Task] {
	return func(yield func(*scheduler.Task) bool) {
		k.tree.Ascend(func(e entry) bool {
			if e.run.Task.Run != e.run {
				k.ended = append(k.ended, e)
				return true
			}
			return yield(e.run.Task)
		})
		for _, e := range k.ended {
			k.tree.Delete(e)
		}
		clear(k.ended)
		k.ended = k.ended[:0]
	}
}
