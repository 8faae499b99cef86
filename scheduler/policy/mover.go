package policy

import (
	"fmt"
	"time"

	"github.com/drover-sched/drover/scheduler"
	"github.com/drover-sched/drover/scheduler/cost"
)

// mover brings rented tasks home when that is expected to pay. It expects a task
// to run for as long again as it has run so far.
type mover struct {
	costs    cost.Model
	forecast Forecast
	learner  *learner // nil if the forecast was given
	rented   ranking  // most work done first
}

// rivals is how many younger tasks are weighed against the oldest whose move would pay.
const rivals = 8

func newMover(o Options) *mover {
	m := &mover{costs: o.Costs, forecast: o.Forecast}
	m.rented.key = func(run *scheduler.Run) (int64, bool) {
		return int64(run.StartedAt.Add(-run.Task.Worked)), run.Node.Pool.Rented
	}
	if m.forecast == nil {
		m.learner = newLearner()
		m.forecast = m.learner.forecast
	}
	return m
}

// Rebalance gives the room at home to the tasks that save the most rent per core.
func (m *mover) Rebalance(r *scheduler.Round) {
	if m.learner != nil {
		m.learner.learn()
	}
	m.rented.update(r)
	for r.HomeCores() > 0 {
		best := m.best(r)
		if best.task == nil {
			return
		}
		why := fmt.Sprintf("it has run for %s, so a move that takes about %s should pay",
			best.task.Work(r.Now()).Round(time.Millisecond), best.delay.Round(time.Millisecond))
		if !r.Move(best.task, best.place, why) {
			return
		}
		if m.learner != nil {
			m.learner.watch(best.task)
		}
	}
}

// offer is a move that would pay.
type offer struct {
	task         *scheduler.Task
	place        scheduler.Placement
	delay        time.Duration
	savedPerCore float64
}

func (m *mover) best(r *scheduler.Round) (best offer) {
	room, weighed := r.HomeCores(), 0
	for t := range m.rented.tasks() {
		pool := t.Run.Node.Pool
		if t.Spec.Needs.Cores > room || !t.Movable(r.Now()) || !pool.Rented || pool.AtMinimum() {
			continue
		}
		if best.task != nil {
			if weighed++; weighed > rivals {
				break
			}
		}
		move := m.forecast(t, pool.ID)
		saved := m.rentSaved(r, t, move)
		perCore := saved / float64(t.Spec.Needs.Cores)
		if perCore <= best.savedPerCore {
			continue
		}
		place := r.FitHome(t)
		if place != nil && r.State().Node(place.Lead()).State == scheduler.Ready && saved > m.homeCost(r, t, place, move.Delay) {
			best = offer{t, place, move.Delay, perCore}
		}
	}
	return best
}

// rentSaved returns by how much a move should lower the provider's bill. The
// tasks that stay on a VM share its rent, so the last ones gain most by leaving.
func (m *mover) rentSaved(r *scheduler.Round, t *scheduler.Task, move MoveCost) float64 {
	n, ahead := t.Run.Node, t.Work(r.Now())
	price, saved := n.Pool.Price, 0.0
	for _, share := range t.Run.Place {
		if share.Node != n.ID {
			n = r.State().Node(share.Node)
		}
		rent := m.costs.PerPublicHour * ahead.Hours()
		if price != nil {
			held := r.Now().Sub(n.Since)
			rent = price.PerHour * (price.Billed(held+ahead) - price.Billed(held+move.Delay)).Hours()
		}
		saved += rent * shareOfRent(n, share.Cores)
	}
	if price != nil {
		saved -= price.Egress(move.SentBytes)
	}
	return saved
}

// shareOfRent returns the part of a node's rent that is paid for the sake of so
// many cores: none while a task that cannot move keeps the node anyway.
func shareOfRent(n *scheduler.Node, cores int) float64 {
	if len(n.Runs) == 1 {
		return 1
	}
	staying := 0
	for _, run := range n.Runs {
		if run.Task.Spec.Mode == scheduler.None {
			return 0
		}
		if run == run.Task.Run && run.Task.Move == nil {
			staying += run.CoresOn(n)
		}
	}
	return float64(cores) / float64(staying)
}

// homeCost returns the power that the move and the rest of the task would take at home.
func (m *mover) homeCost(r *scheduler.Round, t *scheduler.Task, place scheduler.Placement, delay time.Duration) float64 {
	nodes := 0.0
	for _, share := range place {
		nodes += float64(share.Cores) / float64(r.State().Node(share.Node).Capacity.Cores)
	}
	hours := t.Work(r.Now()).Hours() * t.Run.Node.Speed / r.State().Node(place.Lead()).Speed
	return m.costs.WorkPerHour() * nodes * (hours + delay.Hours())
}
