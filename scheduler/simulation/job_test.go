package simulation

import (
	"slices"
	"time"

	"github.com/drover-sched/drover/scheduler"
	"github.com/drover-sched/drover/scheduler/node"
)

const silentPeer = 2 * time.Second

// job models what an agent does for a node.Job.
type job struct {
	node.Job
	h         *host
	lastFrame bool
}

func (h *host) job(id scheduler.RunID) *job {
	for _, j := range h.jobs {
		if j.Run == id {
			return j
		}
	}
	return nil
}

func (j *job) underWay() bool { return j.h.job(j.Run) == j }

// then continues the job a little later, unless it or its agent has ended by then.
func (j *job) then(longest time.Duration, do func()) {
	j.h.after(j.h.upTo(longest), func() {
		if j.underWay() {
			do()
		}
	})
}

func (j *job) finish(done node.Done) {
	h := j.h
	if h.trace != nil {
		h.trace("%s: %s %s: %q", h.name, j.Op, j.Run, done.Failure)
	}
	done.Run, done.LastFrame = j.Run, j.lastFrame
	h.jobs = slices.DeleteFunc(h.jobs, func(other *job) bool { return other == j })
	h.machine.Done(h.clock(), done)
	h.poll()
}

func (j *job) fail(why string) { j.finish(node.Done{Failure: why}) }

// abort races with the job's own end.
func (j *job) abort() { j.then(20*time.Millisecond, func() { j.fail("aborted") }) }

func (j *job) giveUpLater() {
	j.h.after(silentPeer, func() {
		if j.underWay() {
			j.fail("the peer is silent")
		}
	})
}

func (h *host) begin(work node.Job) {
	h.require(h.job(work.Run) == nil, "%s has two jobs for %s", h.name, work.Run)
	j := &job{Job: work, h: h}
	h.jobs = append(h.jobs, j)
	p := h.process(j.Run)
	switch j.Op {
	case node.Start:
		j.then(100*time.Millisecond, j.start)
	case node.Receive:
		j.giveUpLater()
	case node.Send:
		j.then(time.Second, func() { j.send(p) })
	case node.Save, node.Park:
		j.then(200*time.Millisecond, func() { j.save(p) })
	default:
		j.then(50*time.Millisecond, func() { j.local(p) })
	}
}

func (j *job) start() {
	h := j.h
	h.require(h.process(j.Run) == nil, "%s starts twice", j.Run)
	if !h.mayRun(j.Order.Spec.OnNodeLoss == scheduler.Wait) {
		j.fail("no lease")
		return
	}
	for _, from := range j.Order.Restore {
		if done, ok := h.host(from.Keeper.Node).stored[from.ID]; ok && !h.mishap(10) {
			h.spawn(j.Order, done)
			j.finish(node.Done{From: &from.ID})
			return
		}
	}
	h.spawn(j.Order, 0)
	j.finish(node.Done{})
}

func (j *job) send(p *process) {
	h, to := j.h, j.h.host(j.Order.To.Node)
	receiver := to.job(scheduler.RunID{Task: j.Run.Task, Epoch: j.Order.To.Epoch})
	if receiver == nil || receiver.Op != node.Receive || p.exit != nil || h.mishap(8) {
		j.fail("pre-copy failed")
		return
	}
	if p.frozen {
		return // it waits for a safe point
	}
	h.alter(p, func() { p.paused = true })
	j.then(50*time.Millisecond, func() {
		if h.mishap(8) {
			j.fail("the transfer failed")
			return
		}
		j.lastFrame = true
		j.giveUpLater()
		done := p.done
		h.send(h.name, to.name, func() {
			switch {
			case !receiver.underWay():
			case !to.mayRun(p.waits) || h.mishap(8):
				receiver.fail("it could not resume")
			default:
				to.spawn(receiver.Order, done)
				receiver.finish(node.Done{})
				h.send(to.name, h.name, func() { j.then(1, func() { j.finish(node.Done{Figures: &scheduler.MoveFigures{}}) }) })
			}
		})
	})
}

func (j *job) save(p *process) {
	h, keeper := j.h, j.h.host(j.Order.Keeper.Node)
	if p.exit != nil {
		j.fail("it does not run")
		return
	}
	if p.frozen {
		return // it waits for a safe point
	}
	h.alter(p, func() { p.paused = true })
	if keeper.machine == nil || h.cut[[2]scheduler.NodeID{h.name, keeper.name}] || h.mishap(8) {
		j.fail("the keeper is silent")
		return
	}
	keeper.stored[j.Generation] = p.done
	if j.Op == node.Save && h.mayRun(p.waits) {
		h.alter(p, func() { p.paused = false })
	}
	j.finish(node.Done{Saved: &scheduler.Generation{ID: j.Generation, Keeper: keeper.name}, Paused: p.paused})
}

// local does a job that involves no other node.
func (j *job) local(p *process) {
	h := j.h
	switch j.Op {
	case node.Resume, node.Thaw:
		if !h.mayRun(p.waits) {
			j.fail("no lease")
			return
		}
		h.alter(p, func() { p.paused, p.frozen = p.paused && j.Op != node.Resume, p.frozen && j.Op != node.Thaw })
	case node.Stop:
		if p.exit == nil {
			h.alter(p, func() { p.exit = &scheduler.Exit{Code: 143} })
		}
	case node.Deliver:
		h.require(j.Exit.Code != 0 || p.done >= h.work[p.id.Task], "%s succeeds after %s of its work", p.id, p.done)
	default:
		if p != nil {
			h.kill(p)
		}
		j.finish(node.Done{})
		return
	}
	j.finish(node.Done{Exit: p.exit})
}
