package policy

import (
	"cmp"
	"slices"
	"time"

	"github.com/drover-sched/drover/scheduler"
)

// MoveCost is what a move is expected to take.
type MoveCost struct {
	// Delay is how long both ends are held.
	Delay     time.Duration
	SentBytes int64
}

// Forecast predicts the move of a task out of a pool.
type Forecast func(t *scheduler.Task, from scheduler.PoolID) MoveCost

// What is assumed of a link until a move has crossed it.
const (
	assumedOverhead = 100 * time.Millisecond
	assumedRate     = 1e9 / 8
)

// memory is the weight that earlier moves keep when a new one is measured.
const memory = 0.9

// link sums what the moves out of one pool have measured, the latest weighing most.
type link struct {
	moves, stateBytes, sentBytes float64
	copying, overhead            float64 // seconds
}

func (l *link) add(f *scheduler.MoveFigures) {
	l.moves = memory*l.moves + 1
	l.stateBytes = memory*l.stateBytes + float64(f.StateBytes)
	l.sentBytes = memory*l.sentBytes + float64(f.SentBytes)
	l.copying = memory*l.copying + (f.Precopy + f.Transfer).Seconds()
	l.overhead = memory*l.overhead + (f.Prepare + f.Pause + f.Resume).Seconds()
}

// learner forecasts moves from those that have been measured.
type learner struct {
	links   map[scheduler.PoolID]link
	watched []watchedMove
}

type watchedMove struct {
	source *scheduler.Run
	before *scheduler.MoveFigures
}

func newLearner() *learner { return &learner{links: map[scheduler.PoolID]link{}} }

// watch notes a task whose move has just been granted.
func (l *learner) watch(t *scheduler.Task) {
	l.watched = append(l.watched, watchedMove{t.Run, t.LastMove})
}

// learn takes in the figures of the watched moves that have ended.
func (l *learner) learn() {
	l.watched = slices.DeleteFunc(l.watched, func(w watchedMove) bool {
		t, from := w.source.Task, w.source.Node
		if t.LastMove == w.before {
			underWay := from.Run(w.source.ID) != nil && (t.Move != nil || w.source.Stage == scheduler.Leaving)
			return !underWay
		}
		link := l.links[from.Pool.ID]
		link.add(t.LastMove)
		l.links[from.Pool.ID] = link
		return true
	})
}

// forecast scales the link's measurements by the size of the task's state: as
// last measured, or as declared, or like that of other tasks, or all its memory.
func (l *learner) forecast(t *scheduler.Task, from scheduler.PoolID) MoveCost {
	state := float64(t.Spec.StateBytes)
	if t.LastMove != nil {
		state = float64(t.LastMove.StateBytes)
	}
	link := l.links[from]
	if link.stateBytes == 0 {
		state = cmp.Or(state, float64(t.Spec.Needs.Memory))
		return MoveCost{assumedOverhead + seconds(state/assumedRate), int64(state)}
	}
	scale := cmp.Or(state/link.stateBytes, 1/link.moves)
	return MoveCost{seconds(link.overhead/link.moves + scale*link.copying), int64(scale * link.sentBytes)}
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }
