package sim

import (
	"slices"
	"time"

	"github.com/drover-sched/drover/emulator/scenario"
	"github.com/drover-sched/drover/scheduler"
)

// recovery is the truth about what a job has kept and lost.
type recovery struct {
	stopped bool // on its gang's account
	lost    bool // its latest run, after that had begun
	stored  []generation
	from    *scheduler.GenerationID // what its present run continued from
	// leftAtStart is the work that its present run found.
	leftAtStart time.Duration
}

// enlist takes in all members of the gang that a job leads. The gang has an id of its own.
func (s *simulation) enlist(first *job) {
	s.jobs = append(s.jobs, nil)
	for range first.Member.Size {
		member := *first
		member.Task = &s.Tasks[s.submitted]
		s.jobs = append(s.jobs, &member)
		s.submitted++
	}
}

// complete adds to a report what it takes a history of the run to know.
func (s *simulation) complete(report *scheduler.RunReport, t *timer) {
	if t.job != nil && t.run == t.job.obeyed {
		report.From = t.job.from
	}
	if t.state == scheduler.RunExited {
		report.Exit = &scheduler.Exit{Ran: s.now.Sub(max(t.run.StartedAt, t.run.AssignedAt))}
	}
}

// left returns the work, at speed 1, that the job has yet to do.
func (j *job) left(now scheduler.Time) time.Duration {
	if j.speed == 0 {
		return j.saved
	}
	return scale(max(j.workEnd.Sub(max(now, j.workStart)), 0), j.speed)
}

// speedOf returns how fast a run works now. Members that depend on each other all
// work at the speed of the slowest.
func (s *simulation) speedOf(run *scheduler.Run) float64 {
	speed := s.nodeSpeed(run.Node)
	if g := run.Task.Gang; g != nil && g.Coupling != scheduler.Loose {
		for _, member := range g.Tasks {
			if member.Run != nil && member != run.Task {
				speed = min(speed, s.nodeSpeed(member.Run.Node))
			}
		}
	}
	return speed
}

func (s *simulation) nodeSpeed(n *scheduler.Node) float64 {
	switch {
	case s.weather == nil:
		return n.Speed
	case s.down(n):
		return 0
	}
	return n.Speed * s.weather.pace(n)
}

func (s *simulation) retimeAll(n *scheduler.Node) {
	for _, run := range n.Runs {
		s.withGang(run.Task, s.retime)
	}
}

// withGang visits the job of a task, or those of all members that share its fate.
func (s *simulation) withGang(t *scheduler.Task, visit func(*job)) {
	tasks := []*scheduler.Task{t}
	if t.Gang.United() {
		tasks = t.Gang.Tasks
	}
	for _, t := range tasks {
		if j := s.job(t.ID); j != nil && j.core != nil { // or its submission is yet to be read
			visit(j)
		}
	}
}

// retime plans the rest of a job's work anew if its speed has changed.
func (s *simulation) retime(j *job) {
	if j.core.Run == nil || j.obeyed == nil || j.leaving != nil || j.stopped {
		return
	}
	run, left := j.core.Run, j.left(s.now)
	if speed := s.speedOf(run); speed != j.speed && left > 0 {
		s.workOn(j, run, max(s.now, j.workStart), left, speed)
	}
}

// workOn plans the end of so much work, in place of the one that was planned.
func (s *simulation) workOn(j *job, run *scheduler.Run, from scheduler.Time, left time.Duration, speed float64) {
	j.shift++
	if speed == 0 {
		j.workStart, j.saved, j.speed = from, left, 0
		return
	}
	s.work(j, run, from, scale(left, 1/speed), speed)
}

func (s *simulation) started(id scheduler.RunID) {
	if j := s.job(id.Task); j != nil && j.core.Run != nil && j.core.Run.ID == id {
		j.leftAtStart = j.left(s.now)
		s.withGang(j.core, s.retime)
		s.planCheckpoint(j, id)
		s.obey(j) // its gang may have been stopped while it moved
	}
}

// checkpointCost returns false where no periodic checkpoint is simulated, since
// nothing can be lost. Unless the scenario says, one costs what a park does.
func (s *simulation) checkpointCost(j *job) (scenario.Checkpoints, bool) {
	switch {
	case s.Checkpoints != nil:
		return *s.Checkpoints, true
	case len(s.Failures)+len(s.Faults) == 0:
		return scenario.Checkpoints{}, false
	}
	return scenario.CheckpointsOf(j.expected.Delay), true
}

// planCheckpoint has a run store its next checkpoint, unless it ends first.
func (s *simulation) planCheckpoint(j *job, id scheduler.RunID) {
	if j == nil || j.core.Run == nil || j.core.Run.ID != id || j.core.Run.Every == 0 {
		return
	}
	run := j.core.Run
	costs, _ := s.checkpointCost(j)
	cost := costs.Cost.Std()
	if cost == 0 {
		return
	}
	s.during(j, run, s.now.Add(run.Every), func() {
		left := j.left(s.now)
		if left == 0 || j.leaving != nil || j.speed == 0 {
			if left > 0 {
				s.planCheckpoint(j, id)
			}
			return
		}
		s.workOn(j, run, s.now.Add(cost), left, j.speed)
		s.outbox.reportOf(run, scheduler.RunRunning).WantsKeeper = true
		s.during(j, run, s.now.Add(cost), func() { s.store(j, run, left, cost) })
	})
}

// during is a timer that the end of the run calls off, and that waits while its node is down.
func (s *simulation) during(j *job, run *scheduler.Run, at scheduler.Time, do func()) {
	s.timers.set(timer{at: at, run: run, do: do, job: j, plan: j.plan})
}

// generation is a checkpoint, and the work that was left at it.
type generation struct {
	id   scheduler.GenerationID
	left time.Duration
}

func (s *simulation) store(j *job, run *scheduler.Run, left, cost time.Duration) {
	if keeper := s.core.State().Node(run.Keeper); keeper == nil || keeper.State != scheduler.Ready || s.down(keeper) {
		s.planCheckpoint(j, run.ID)
		return
	}
	// A later checkpoint has a higher number.
	id := scheduler.GenerationID{RunID: run.ID, Number: uint64(s.now)}
	j.stored = append(slices.DeleteFunc(j.stored, func(g generation) bool {
		return !slices.ContainsFunc(j.core.Checkpoints, func(kept scheduler.Generation) bool { return kept.ID == g.id })
	}), generation{id, left})
	s.outbox.reportOf(run, scheduler.RunRunning).Saved = &scheduler.Generation{ID: id, Keeper: run.Keeper, Pause: cost, Total: cost}
}

// restore returns the work that is left for a job that has lost its node and the
// time that it takes to restore, or false if it begins again.
func (s *simulation) restore(j *job) (left, takes time.Duration, ok bool) {
	if !j.lost {
		return 0, 0, false
	}
	costs, simulated := s.checkpointCost(j)
	if spec := j.core.Spec; !simulated || spec.OnNodeLoss == scheduler.Restart || spec.Mode == scheduler.None {
		return 0, 0, false
	}
	if costs.Cost == 0 {
		return j.saved, costs.Restore.Std(), j.core.Spec.OnNodeLoss == scheduler.Resume
	}
	for _, kept := range j.core.Checkpoints {
		i := slices.IndexFunc(j.stored, func(g generation) bool { return g.id == kept.ID })
		if keeper := s.core.State().Node(kept.Keeper); i >= 0 && keeper != nil && keeper.State == scheduler.Ready {
			j.from = &kept.ID
			return j.stored[i].left, costs.Restore.Std(), true
		}
	}
	return 0, 0, false
}

// keepPark lets what a park has saved stand in for the job's newest periodic checkpoint.
func (j *job) keepPark() {
	if kept := j.core.Checkpoints; len(kept) > 0 {
		j.from, j.stored = &kept[0].ID, []generation{{kept[0].ID, j.saved}}
	}
}

// stop ends a member of a gang that has lost another.
func (s *simulation) stop(j *job, run *scheduler.Run) {
	if j.obeyed != nil {
		j.saved, j.speed = j.left(s.now), 0
	}
	j.stopped = true
	j.plan++
	state := scheduler.RunExited
	if j.obeyed == nil {
		state = scheduler.RunDead
	}
	s.say(j, run, state, s.now)
}
