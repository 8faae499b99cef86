package compare

import (
	"time"

	"github.com/drover-sched/drover/scheduler"
)

// overrunShare returns the percentage of the finished tasks that ran for longer
// than the booking with which they began.
func overrunShare(r *Run) float64 {
	state := scheduler.NewState()
	booked := map[scheduler.TaskID]time.Duration{}
	finished, overran := 0, 0
	for _, record := range r.History {
		state.Apply(record)
		switch c := record.Change.(type) {
		case *scheduler.Assigned:
			if booking := state.Task(c.Task).Booking; booking != nil && c.Epoch == 1 {
				booked[c.Task] = booking.End.Sub(booking.Start)
			}
		case *scheduler.Finished:
			if length, began := booked[c.Task]; began {
				finished++
				if state.Task(c.Task).Worked > length {
					overran++
				}
			}
		}
	}
	return 100 * float64(overran) / float64(max(finished, 1))
}
