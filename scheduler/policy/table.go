package policy

var table = []Entry{
	{Name: "fcfs", Role: Preset, Use: func(*Setup) {}, Summary: "start tasks in arrival order, at home if there is room and else on rented nodes; never move them"},
	{Name: "fcfs-fr", Role: Preset, Use: useFullRescheduling, Summary: "fcfs with full rescheduling: move a rented task home whenever there is room"},
	{Name: "thrifty", Role: Preset, Use: useThrifty, Summary: "move a task home when that pays; with a hold, keep tasks waiting or park them before renting"},
	{Name: "thrifty-unparked", Role: Preset, Use: useThriftyUnparked, Summary: "thrifty that never parks a running task"},

	{Name: "hold-only", Role: Order, Use: useHoldOnly, Summary: "fcfs that keeps a task waiting for up to the hold before it rents"},

	{Name: "first-fit", Role: Place, Use: useFirstFit, Summary: "take the lowest-numbered nodes that have room"},
}
