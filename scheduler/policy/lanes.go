package policy

import (
	"errors"
	"slices"

	"github.com/drover-sched/drover/scheduler"
)

// lanes gives waiting tasks to the lab's own hosts ahead of time, and starts each
// host's in their order. It is what lets a placement wait for a fast host while a
// slow one is idle. A new leader plans again.
type lanes struct {
	scheduler.QueuePolicy // whose rank is kept
	expectation
	feed    *feed
	planner planner

	hosts   []*scheduler.Node
	byHost  []lane // as hosts
	inUse   []*lane
	planned map[scheduler.TaskID]*lane
	// unplanned says that some task may lack a lane.
	unplanned bool
}

type lane struct {
	*scheduler.Node
	tasks []*scheduler.Task
}

// planner fills lanes.
type planner interface {
	// changed hears of each task that may have changed, or been forgotten.
	changed(id scheduler.TaskID, t *scheduler.Task)
	// plan is called while some task may lack a lane, and reports whether one still may.
	plan(r *scheduler.Round, l *lanes) (unplanned bool)
	// mayStart is asked of a task whose turn has come. If it may not, the lanes have been filled anew.
	mayStart(r *scheduler.Round, l *lanes, t *scheduler.Task, n *scheduler.Node) bool
}

func (s *Setup) useLanes(p planner) {
	s.replaceDispatch()
	s.Order = &lanes{QueuePolicy: s.Order, expectation: s.expectation(), feed: s.feed(), planner: p, planned: map[scheduler.TaskID]*lane{}}
}

// replaceDispatch refuses an order that would lose more than its dispatch to a placement that decides when tasks start.
func (s *Setup) replaceDispatch() {
	switch order := s.Order.(type) {
	case fcfs:
		return
	case *holder:
		if order.hold == 0 {
			return
		}
	case *sjnf:
		if order.maxWait == 0 {
			return
		}
	}
	s.Fail(errors.New("it decides itself when tasks start; join it with no hold, and with no order but plain sjnf"))
}

func (l *lanes) Rank(t *scheduler.Task) int64 {
	l.unplanned = l.unplanned || l.planned[t.ID] == nil
	return l.QueuePolicy.Rank(t)
}

func (l *lanes) Dispatch(r *scheduler.Round) {
	for more := true; more; {
		l.follow(r.State())
		if l.unplanned {
			l.unplanned = l.planner.plan(r, l)
		}
		more = l.startSome(r)
	}
}

func (l *lanes) follow(state *scheduler.State) {
	hostsChanged := l.feed.drain(state, func(id scheduler.TaskID, t *scheduler.Task) {
		if isWaiting(t) {
			l.unplanned = l.unplanned || l.planned[id] == nil
		} else {
			l.remove(id)
		}
		l.planner.changed(id, t)
	})
	if hostsChanged {
		l.hosts = ownHosts(state)
		l.clear()
	}
}

// isWaiting reports whether a task is yet to start here, now or after others.
func isWaiting(t *scheduler.Task) bool {
	return t != nil && t.End == nil && t.Run == nil && t.Move == nil && t.Away == nil
}

func (l *lanes) clear() {
	clear(l.planned)
	l.byHost, l.inUse, l.unplanned = make([]lane, len(l.hosts)), nil, true
}

func (l *lanes) add(t *scheduler.Task, host int) {
	lane := &l.byHost[host]
	if len(lane.tasks) == 0 {
		lane.Node, l.inUse = l.hosts[host], append(l.inUse, lane)
	}
	lane.tasks, l.planned[t.ID] = append(lane.tasks, t), lane
}

func (l *lanes) remove(id scheduler.TaskID) {
	from := l.planned[id]
	if from == nil {
		return
	}
	delete(l.planned, id)
	if from.tasks = slices.DeleteFunc(from.tasks, func(t *scheduler.Task) bool { return t.ID == id }); len(from.tasks) == 0 {
		l.inUse = slices.DeleteFunc(l.inUse, func(other *lane) bool { return other == from })
	}
}

func (l *lanes) couldHold(t *scheduler.Task) bool {
	return slices.ContainsFunc(l.hosts, func(n *scheduler.Node) bool { return canHold(n, t) })
}

// startSome starts what can start, and reports whether there may be more.
func (l *lanes) startSome(r *scheduler.Round) (more bool) {
	head := r.Head()
	if head == nil {
		return false
	}
	// A gang, or a task that spans hosts or must rent, has no lane, and nothing overtakes it.
	if l.planned[head.ID] == nil && !l.couldHold(head) {
		more = startAnywhere(r, head)
		l.unplanned = l.unplanned || more // its children can now be planned
		return more
	}
	for _, lane := range l.inUse {
		if t := lane.tasks[0]; t.Queued() && lane.Free.Covers(t.Spec.Needs) {
			if !l.planner.mayStart(r, l, t, lane.Node) {
				return true
			}
			more = r.Start(t, whole(lane.Node, t), "it was next in the plan for its node") || more
		}
	}
	return more || (r.FitHome(head) == nil && r.Rent(head, whyRented))
}
