package delay

import (
	"math/rand/v2"
	"time"

	"github.com/drover-sched/drover/scheduler"
)

// Sampler draws the delays of one simulation from a model.
type Sampler struct {
	model *Model
	// Tasks draw from a stream of their own, so that each gets the same delays under every policy.
	forTasks, forOthers *rand.Rand

	boots deck[time.Duration]
	sizes deck[int64]
	lives decks[Life]
	moves decks[measured]
}

// Sampler returns a sampler whose draws follow from seed.
func (m *Model) Sampler(seed uint64) *Sampler {
	const stream = 1 << 32 // clear of those that generate a workload
	return &Sampler{
		model:    m,
		forTasks: rand.New(rand.NewPCG(seed, stream)), forOthers: rand.New(rand.NewPCG(seed, stream+1)),
		boots: deck[time.Duration]{items: m.boots}, sizes: deck[int64]{items: m.sizes},
		lives: decks[Life]{classes: &m.lives}, moves: decks[measured]{classes: &m.moves},
	}
}

// Boot returns how long a VM takes to join, or 0 if none was measured.
func (s *Sampler) Boot() time.Duration {
	if !s.model.HasBoots() {
		return 0
	}
	return *s.boots.deal(s.forOthers)
}

// StateBytes returns a size for a task that has none, or 0 if none was measured.
func (s *Sampler) StateBytes() int64 {
	if len(s.model.sizes) == 0 {
		return 0
	}
	return *s.sizes.deal(s.forTasks)
}

// Life returns the delays around the work of a task with so much state.
func (s *Sampler) Life(stateBytes int64) Life {
	if s.model.Starts == 0 {
		return Life{}
	}
	return *s.lives.deal(stateBytes, s.forTasks)
}

// Move returns the course of a move. Under a fixed delay, holdSource says whether
// the source is held until the task runs again, or let go at once as in the study.
func (s *Sampler) Move(load Load, holdSource bool) Move {
	if fixed := s.model.Fixed; fixed != nil {
		delay := seconds(*fixed)
		move := Move{Run: delay, Figures: scheduler.MoveFigures{
			StateBytes: load.StateBytes, SentBytes: load.StateBytes, Rounds: 1, Transfer: delay, Downtime: delay,
		}}
		if holdSource {
			move.Commit = delay
		}
		return move
	}
	return s.model.adapt(s.moves.deal(load.StateBytes, s.forOthers), load)
}

// Expect returns how long a move should hold its source, and how much it should send.
func (m *Model) Expect(load Load) (time.Duration, int64) {
	if m.Fixed != nil {
		return seconds(*m.Fixed), load.StateBytes
	}
	like := m.moves[m.moves.nearest(load.StateBytes)]
	move := m.adapt(&like[len(like)/2], load)
	return max(move.Run, move.Commit+move.Release), move.Figures.SentBytes
}
