package policy

import "github.com/drover-sched/drover/scheduler"

// The reasons for a start that several policies give.
const (
	whyHome   = "it was next in the queue and a private node had room"
	whyRented = "it was next in the queue and no private node had room"
)

// fcfs starts tasks in the order of their arrival until one fits nowhere.
type fcfs struct{}

func (fcfs) Rank(*scheduler.Task) int64 { return 0 }

func (fcfs) Dispatch(r *scheduler.Round) {
	for t := r.Head(); t != nil && startAnywhere(r, t); {
		t = r.Head()
	}
}

// startAnywhere starts a task at home if there is room, and else on rented nodes.
func startAnywhere(r *scheduler.Round, t *scheduler.Task) bool {
	return r.Start(t, r.FitHome(t), whyHome) || r.Rent(t, whyRented)
}
