package account

import "github.com/drover-sched/drover/scheduler"

// AsOf returns the account as it would stand at a later time if nothing happened
// until then. It is only for reading, and only until a takes in another record.
func (a *Account) AsOf(now scheduler.Time) *Account {
	later := *a
	later.now = max(a.now, now)
	return &later
}
