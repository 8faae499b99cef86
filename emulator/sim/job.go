package sim

import (
	"math"
	"time"

	"github.com/drover-sched/drover/emulator/delay"
	"github.com/drover-sched/drover/emulator/scenario"
	"github.com/drover-sched/drover/scheduler"
	"github.com/drover-sched/drover/scheduler/policy"
)

// job is the truth about a task, which the scheduler never sees.
type job struct {
	*scenario.Task
	core     *scheduler.Task
	life     delay.Life
	expected policy.MoveCost
	// soonest is when it would end if it never waited. By then its Task has long left the cache.
	soonest scheduler.Time

	// The process that will finish the task works from workStart to workEnd, at speed.
	workStart, workEnd scheduler.Time
	speed              float64
	// saved is the work, at speed 1, that was left at the latest pause.
	saved  time.Duration
	parked bool

	// obeyed is the latest run whose start has been planned, and leaving the move
	// or park that has been planned for it.
	obeyed  *scheduler.Run
	leaving *departure
	// plan counts the times that all its timers were called off, and shift those
	// that only its exit was.
	plan, shift int
	recovery
}

// bind notes the scheduler's task for a job that has been submitted.
func (j *job) bind(t *scheduler.Task) { j.core, j.soonest = t, scheduler.Time(j.Submit+j.Runtime) }

func (j *job) planOf(state scheduler.RunState) int {
	if state == scheduler.RunExited {
		return j.plan + j.shift
	}
	return j.plan
}

// departure is a move or park under way.
type departure struct {
	delay.Move
	source  *scheduler.Run
	pauseAt scheduler.Time
}

func (s *simulation) job(id scheduler.TaskID) *job { return s.jobs[id-1] }

// specCache lets a series of like tasks share one spec, where nobody reads their names.
type specCache struct {
	task scenario.Task
	spec *scheduler.Spec
}

func (s *simulation) submit() {
	task := s.Tasks[s.submitted]
	if task.StateBytes == 0 {
		task.StateBytes = s.delays.StateBytes()
	}
	if s.record == nil {
		task.Name, task.Submit, task.Runtime = "", 0, 0
	}
	if task != s.lastSpec.task {
		s.lastSpec = specCache{task, task.Spec(1)}
	}
	j := s.spareJobs.Take()
	j.Task, j.life = &s.Tasks[s.submitted], s.delays.Life(task.StateBytes)
	j.expected.Delay, j.expected.SentBytes = s.model.Expect(s.load(j, task.StateBytes))
	if task.Member != nil {
		s.enlist(j)
	} else {
		s.jobs = append(s.jobs, j)
		s.submitted++
	}
	s.outbox.add(&scheduler.Submit{Spec: s.lastSpec.spec})
}

func (s *simulation) load(j *job, stateBytes int64) delay.Load {
	return delay.Load{StateBytes: stateBytes, HotBytes: j.HotBytes, DirtyRate: float64(j.DirtyRate), LinkRate: float64(s.Link)}
}

func (s *simulation) drawMove(j *job, holdSource bool) delay.Move {
	return s.delays.Move(s.load(j, j.core.Spec.StateBytes), holdSource)
}

func (s *simulation) forecast(t *scheduler.Task, _ scheduler.PoolID) policy.MoveCost {
	return s.job(t.ID).expected
}

// obey plans what the goals of a task's runs ask for, unless that has been done.
func (s *simulation) obey(j *job) {
	run, grant := j.core.Run, j.core.Move
	if grant != nil && grant.To.Goal() == scheduler.GoalRefuse {
		s.say(j, grant.To, scheduler.RunDead, s.now)
	}
	if run == nil {
		return
	}
	switch goal := run.Goal(); {
	case goal == scheduler.GoalStop && !j.stopped:
		s.stop(j, run)
	case goal == scheduler.GoalStart && j.obeyed == nil && !run.Withheld():
		s.start(j, run)
	case goal == scheduler.GoalSend && j.leaving == nil:
		s.send(j, run, grant.To)
	case goal == scheduler.GoalPark && j.leaving == nil:
		if move := s.drawMove(j, false); s.pause(j, run, move) {
			s.say(j, run, scheduler.RunParked, s.now.Add(move.Commit))
		}
	}
}

func (s *simulation) say(j *job, run *scheduler.Run, state scheduler.RunState, at scheduler.Time) {
	s.timers.set(timer{at: at, run: run, state: state, job: j, plan: j.planOf(state)})
}

// start begins a run once all its nodes have booted.
func (s *simulation) start(j *job, run *scheduler.Run) {
	speed, booted := s.survey(run)
	if !booted {
		return
	}
	j.obeyed = run
	if s.weather != nil {
		s.beginWork()
	}
	at, takes := s.now.Add(j.life.Start), max(scale(j.Runtime, 1/speed)+j.life.Overrun, 0)
	if j.Parents != nil { // it holds its node while it fetches their results
		at = max(at, s.core.State().InputsAt(j.core, run.Node.ID))
	}
	if j.parked {
		j.keepPark()
		at, takes = at.Add(s.drawMove(j, false).Run), scale(j.saved, 1/speed)
	} else if left, restore, ok := s.restore(j); ok {
		at, takes = at.Add(restore), scale(left, 1/speed)
	}
	s.say(j, run, scheduler.RunRunning, at)
	s.work(j, run, at, takes, speed)
}

// survey returns the speed of a run's nodes, which belong to one pool and so are
// alike, and whether all of them are up.
func (s *simulation) survey(run *scheduler.Run) (speed float64, booted bool) {
	booted = run.Node.State == scheduler.Ready
	for i := len(run.Place) - 1; i > 0 && booted; i-- {
		booted = s.core.State().Node(run.Place[i].Node).State == scheduler.Ready
	}
	return run.Node.Speed, booted
}

func (s *simulation) work(j *job, run *scheduler.Run, from scheduler.Time, takes time.Duration, speed float64) {
	j.workStart, j.workEnd, j.speed = from, from.Add(takes), speed
	s.say(j, run, scheduler.RunExited, j.workEnd.Add(j.life.Finish))
}

// pause plans to stop a task's work, and returns false if the work ends first.
func (s *simulation) pause(j *job, source *scheduler.Run, move delay.Move) bool {
	j.leaving = &departure{move, source, s.now.Add(move.Pause)}
	if j.speed > 0 && j.workEnd <= j.leaving.pauseAt {
		return false
	}
	j.plan++
	j.saved = j.left(j.leaving.pauseAt)
	return true
}

func (s *simulation) send(j *job, source, destination *scheduler.Run) {
	move := s.drawMove(j, source.Node.Pool.Price != nil)
	if !s.pause(j, source, move) {
		return
	}
	if move.Commit < move.Run {
		s.say(j, destination, scheduler.RunRestoring, s.now.Add(move.Commit))
	}
	s.say(j, destination, scheduler.RunRunning, s.now.Add(move.Run))
	speed := destination.Node.Speed
	s.work(j, destination, s.now.Add(move.Run), scale(j.saved, 1/speed), speed)
}

// release frees the source of a move that has been committed.
func (s *simulation) release(j *job) {
	left := j.leaving
	j.leaving = nil
	s.timers.set(timer{at: s.now.Add(left.Release), run: left.source, state: scheduler.RunReleased, figures: &left.Figures})
}

// stay lets a task work on where it is, since its destination has been taken away.
func (s *simulation) stay(j *job) {
	left := j.leaving
	j.leaving = nil
	if left == nil || j.core.Run != left.source || j.workEnd <= left.pauseAt {
		return
	}
	j.plan++
	speed := left.source.Node.Speed
	s.work(j, left.source, max(s.now, left.pauseAt), scale(j.saved, 1/speed), speed)
}

// interrupted keeps the work of a parked task. What another has lost is settled when it starts again.
func (s *simulation) interrupted(j *job, cause scheduler.Cause) {
	j.plan++
	if j.obeyed != nil {
		j.parked, j.lost = cause == scheduler.WasParked, cause != scheduler.WasParked
		if j.lost {
			j.saved = j.left(s.now)
		}
		s.endWork()
	}
	j.obeyed, j.leaving, j.stopped, j.from = nil, nil, false, nil
}

func (s *simulation) finish(id scheduler.TaskID) {
	s.endWork()
	s.late += s.now.Sub(s.job(id).soonest).Seconds()
	s.retire(id)
}

// retire calls off the timers of a task that has its outcome, and frees its job for another.
func (s *simulation) retire(id scheduler.TaskID) {
	j := s.job(id)
	*j = job{plan: j.plan + j.shift + 1} // beyond any that a timer has
	s.spareJobs.Put(j)
	s.jobs[id-1] = nil
	s.finished++
}

// scale multiplies a time. It is exact for a factor of 1, and stops short of overflowing the clock.
func scale(d time.Duration, factor float64) time.Duration {
	if factor == 1 {
		return d
	}
	return time.Duration(math.Round(min(float64(d)*factor, float64(horizon)*1.01)))
}
