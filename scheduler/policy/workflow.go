package policy

import (
	"errors"
	"fmt"
	"time"

	"github.com/google/btree"

	"github.com/drover-sched/drover/scheduler"
	"github.com/drover-sched/drover/scheduler/policy/heft"
	"github.com/drover-sched/drover/scheduler/policy/timeline"
)

func useHEFT(s *Setup) {
	s.useLanes(&workflow{
		depth:   s.Int("depth", 500, 1, 100_000, "how many waiting tasks are planned, oldest first"),
		waiting: btree.NewOrderedG[scheduler.TaskID](32),
	})
}

func useSlack(s *Setup) {
	if _, planned := s.Order.(*lanes); !planned {
		useHEFT(s)
	}
	always := s.Choice("replan", "before a task that is later than its slack, or before every task", "late", "always") == "always"
	w, isHEFT := s.Order.(*lanes).planner.(*workflow)
	if !isHEFT {
		s.Fail(errors.New("it replans by heft; join it with no other placement"))
		return
	}
	w.replans, w.always = true, always
}

// workflow plans all waiting tasks by HEFT, those that depend on others too. It
// plans again when tasks or hosts come or go.
type workflow struct {
	depth int
	// replans says that it also does so when a task is about to start too late, or always.
	replans, always bool

	waiting *btree.BTreeG[scheduler.TaskID]
	slots   map[scheduler.TaskID]heft.Slot
	// last is the highest id that the plan has considered, and cut says that its depth left later tasks out.
	last scheduler.TaskID
	cut  bool
	// fresh says that no task has started since the plan was made, and returned that one has come back to wait.
	fresh, returned bool
}

func (w *workflow) changed(id scheduler.TaskID, t *scheduler.Task) {
	if !isWaiting(t) {
		w.waiting.Delete(id)
	} else if _, known := w.waiting.ReplaceOrInsert(id); !known && id <= w.last {
		w.returned = true
	}
}

func (w *workflow) plan(r *scheduler.Round, l *lanes) (unplanned bool) {
	// Newcomers wait behind a full plan, but one that has come back may be a parent of those in it.
	if !w.cut || len(l.planned) <= w.depth/2 || w.returned {
		w.replan(r, l)
	}
	return w.cut
}

func (w *workflow) mayStart(r *scheduler.Round, l *lanes, t *scheduler.Task, n *scheduler.Node) bool {
	slot := w.slots[t.ID]
	late := max(r.Now(), r.State().InputsAt(t, n.ID)).Sub(slot.Start)
	if !w.replans || w.fresh || (late <= slot.Slack && !w.always) {
		w.fresh = false
		return true
	}
	r.Replanned(t, fmt.Sprintf("it was about to start %s late, and had a slack of %s", max(late, 0).Round(time.Millisecond), slot.Slack.Round(time.Millisecond)))
	w.replan(r, l)
	l.unplanned = w.cut
	return false
}

func (w *workflow) replan(r *scheduler.Round, l *lanes) {
	l.clear()
	w.cut, w.fresh, w.returned, w.slots = false, true, false, map[scheduler.TaskID]heft.Slot{}
	var tasks []*scheduler.Task
	var graph []heft.Task
	index := map[*scheduler.Task]int{}
	w.waiting.Ascend(func(id scheduler.TaskID) bool {
		if w.cut = len(tasks) == w.depth; w.cut {
			return false
		}
		t := r.State().Task(id)
		w.last = id
		if described, ok := l.vertex(r, t, index); ok {
			index[t], tasks, graph = len(tasks), append(tasks, t), append(graph, described)
		}
		return true
	})
	if len(tasks) == 0 {
		return
	}
	slots := heft.Plan(graph, l.freeCores(r), r.Now())
	for _, i := range heft.ByStart(slots) {
		l.add(tasks[i], slots[i].Machine)
		w.slots[tasks[i].ID] = slots[i]
	}
}

// vertex describes a task for the plan, unless it or a parent that waits can have no lane.
func (l *lanes) vertex(r *scheduler.Round, t *scheduler.Task, index map[*scheduler.Task]int) (heft.Task, bool) {
	if !isWaiting(t) || !l.couldHold(t) {
		return heft.Task{}, false
	}
	v := heft.Task{Cores: t.Spec.Needs.Cores, Runtimes: make([]time.Duration, len(l.hosts)), Ready: make([]scheduler.Time, len(l.hosts))}
	for parent, transfer := range r.State().Parents(t) {
		var end scheduler.Time
		var at scheduler.NodeID
		switch i, planned := index[parent]; {
		case planned:
			v.Parents = append(v.Parents, heft.Edge{Task: i, Transfer: transfer})
			continue
		case parent.End != nil:
			end, at = parent.EndedAt, parent.End.Node
		case parent.Run != nil:
			end, at = l.finish(r, parent.Run), parent.Run.Node.ID
		default:
			return heft.Task{}, false
		}
		for i, n := range l.hosts {
			if v.Ready[i] = max(v.Ready[i], end); n.ID != at {
				v.Ready[i] = max(v.Ready[i], timeline.After(end, transfer))
			}
		}
	}
	for i, n := range l.hosts {
		if canHold(n, t) {
			v.Runtimes[i] = l.left(t, n.Speed, t.Worked)
		}
	}
	return v, true
}

// finish returns when a run should end. One that has overrun is expected to end at any moment.
func (l *lanes) finish(r *scheduler.Round, run *scheduler.Run) scheduler.Time {
	t := run.Task
	began := max(run.AssignedAt, r.State().InputsAt(t, run.Node.ID))
	return max(r.Now(), timeline.After(began, l.left(t, run.Node.Speed, 0)-t.Worked))
}

func (l *lanes) freeCores(r *scheduler.Round) []timeline.Timeline {
	machines := make([]timeline.Timeline, len(l.hosts))
	for i, n := range l.hosts {
		machines[i].Add(r.Now(), n.Free.Cores)
		for _, run := range n.Runs {
			machines[i].Add(l.finish(r, run), run.CoresOn(n))
		}
	}
	return machines
}
