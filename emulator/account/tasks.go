package account

import (
	"slices"

	"github.com/drover-sched/drover/scheduler"
)

type task struct {
	Task
	mode     scheduler.Mode
	queuedAt float64
	runs     []*run // those that hold room
	owner    *run
	stranded *run // the last to be interrupted, which its node may reclaim
	grant    *move
	spares   []*node // of its gang, which are paid for like runs

	// Most tasks have one run on one node, and so need no memory beside this.
	first  run
	oneRun [1]*run
}

type run struct {
	Run
	nodes []*node // one for each share that it still holds
	// exit is the committed move that took its task away.
	exit *move

	oneNode [1]*node
}

type move struct {
	Move
	to *run
	at scheduler.Time // of the grant, and later of the commit
}

func (a *Account) submitted(c *scheduler.Submitted) {
	if c.Spec == nil {
		return
	}
	if c.Array == nil {
		a.addTask(c.Task, c.Spec)
		return
	}
	for i := range c.Array.Members {
		a.addTask(c.Task+1+scheduler.TaskID(i), c.Spec)
	}
}

func (a *Account) addTask(id scheduler.TaskID, spec *scheduler.Spec) {
	now := a.clock()
	t := a.spareTasks.Take()
	*t = task{runs: t.oneRun[:0], mode: spec.Mode, queuedAt: now, Task: Task{
		ID: id, Name: spec.Name, Cores: spec.Needs.Cores, StateBytes: spec.StateBytes,
		Submit: now, Start: Never, Finish: Never, Runtime: a.options.Runtimes[spec.Name].Seconds(), Outcome: Unfinished,
	}}
	a.tasks.Set(id, t)
	if a.total.tasks++; a.total.tasks == 1 {
		a.total.firstSubmit = now
	}
	if !a.options.SummaryOnly {
		a.taskRows = append(a.taskRows, &t.Task)
	}
}

// advance takes in a change to a task that has been submitted.
func (a *Account) advance(t *task, change scheduler.Change) {
	switch c := change.(type) {
	case *scheduler.Assigned:
		a.assign(t, c.RunID, c.Place)
	case *scheduler.Started:
		a.started(t)
	case *scheduler.Interrupted:
		a.interrupted(t, c)
	case *scheduler.Reclaimed:
		if t.stranded != nil {
			a.assign(t, c.RunID, t.stranded.Place)
			a.started(t)
		}
	case *scheduler.SpareHeld:
		if n := a.nodes[c.Node]; n != nil {
			t.spares = append(t.spares, n)
			a.occupy(n)
		}
	case *scheduler.SpareFreed:
		if i := slices.Index(t.spares, a.nodes[c.Node]); i >= 0 {
			a.vacate(t.spares[i])
			t.spares = slices.Delete(t.spares, i, i+1)
		}
	case *scheduler.ShareLost:
		a.shareLost(t.run(c.RunID), a.nodes[c.Node])
	case *scheduler.Finished:
		a.finished(t, c)
	case *scheduler.MoveGranted:
		a.granted(t, c)
	case *scheduler.MoveCommitted:
		a.committed(t)
	case *scheduler.MoveWithdrawn:
		if m := a.closeGrant(t, Withdrawn); m != nil {
			a.total.withdrawn++
			a.end(t, m.to, Withdrawn)
		}
	case *scheduler.Released:
		a.released(t, t.run(c.RunID), c.Figures)
	}
	if t.Finish != Never && len(t.runs) == 0 {
		a.tasks.Delete(t.ID)
		if a.options.SummaryOnly {
			a.spareTasks.Put(t)
		}
	}
}

func (t *task) run(id scheduler.RunID) *run {
	for _, r := range t.runs {
		if r.RunID == id {
			return r
		}
	}
	return nil
}

func (a *Account) assign(t *task, id scheduler.RunID, place scheduler.Placement) {
	t.Queued += a.clock() - t.queuedAt
	t.owner = a.begin(t, id, place)
}

func (a *Account) begin(t *task, id scheduler.RunID, place scheduler.Placement) *run {
	r := &t.first
	if r.nodes != nil {
		r = new(run)
	}
	r.Run, r.nodes = Run{RunID: id, Place: place, From: a.clock(), Start: Never, Until: Never, End: Unfinished}, r.oneNode[:0]
	for _, share := range place {
		if n := a.nodes[share.Node]; n != nil {
			r.nodes, r.Pool, r.Rented = append(r.nodes, n), n.pool.ID, n.pool.Rented
			a.occupy(n)
		}
	}
	t.runs = append(t.runs, r)
	if !a.options.SummaryOnly {
		a.runRows = append(a.runRows, &r.Run)
	}
	return r
}

func (a *Account) end(t *task, r *run, how string) {
	if r == nil || r.Until != Never {
		return
	}
	r.Until, r.End = a.clock(), how
	for _, n := range r.nodes {
		a.vacate(n)
	}
	t.runs = slices.DeleteFunc(t.runs, func(other *run) bool { return other == r })
	if t.owner == r {
		t.owner = nil
	}
}

func (a *Account) started(t *task) {
	if t.owner == nil {
		return
	}
	t.owner.Start = a.clock()
	if t.Start == Never {
		t.Start = t.owner.Start
		a.total.wait.add(t.Start - t.Submit)
	}
}

func (a *Account) interrupted(t *task, c *scheduler.Interrupted) {
	t.stranded, t.queuedAt = t.owner, a.clock()
	a.end(t, t.owner, string(c.Cause))
	if c.Cause == scheduler.WasParked {
		t.Parks++
		a.total.parks++
	}
}

func (a *Account) shareLost(r *run, n *node) {
	if r != nil && slices.Contains(r.nodes, n) {
		r.nodes = slices.DeleteFunc(r.nodes, func(other *node) bool { return other == n })
		a.vacate(n)
	}
}

func (a *Account) finished(t *task, c *scheduler.Finished) {
	if t.Finish != Never {
		return
	}
	t.Finish, t.Outcome = a.clock(), string(c.Outcome)
	if t.owner == nil {
		t.Queued += t.Finish - t.queuedAt
	} else if c.Exit != nil {
		t.owner.Ran = a.seconds(c.Exit.Ran)
	}
	a.end(t, t.owner, t.Outcome)
	a.total.lastFinish = t.Finish
	a.total.queued.add(t.Queued)
	a.total.turnaround.add(t.Finish - t.Submit)
	if c.Outcome == scheduler.Succeeded {
		a.total.completed++
	}
}
