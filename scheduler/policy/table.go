package policy

var table = []Entry{
	{Name: "fcfs", Role: Preset, Use: func(*Setup) {}, Summary: "start tasks in arrival order, at home if there is room and else on rented nodes; never move them"},
	{Name: "fcfs-fr", Role: Preset, Use: useFullRescheduling, Summary: "fcfs with full rescheduling: move a rented task home whenever there is room"},
	{Name: "thrifty", Role: Preset, Use: useThrifty, Summary: "move a task home when that pays; with a hold, keep tasks waiting or park them before renting"},
	{Name: "thrifty-unparked", Role: Preset, Use: useThriftyUnparked, Summary: "thrifty that never parks a running task"},

	{Name: "hold-only", Role: Order, Use: useHoldOnly, Summary: "fcfs that keeps a task waiting for up to the hold before it rents"},
	{Name: "easy", Role: Order, Use: useEASY, Summary: "when wide tasks leave cores idle: let a task overtake if that cannot delay the head of the queue"},
	{Name: "conservative", Role: Order, Use: useConservative, Summary: "when start times must be foreseeable: let a task overtake only if that delays no task before it"},
	{Name: "sjnf", Role: Order, Use: useSJNF, Summary: "when tasks have no estimates and small ones should pass quickly: start the narrowest first"},
	{Name: "no-queue", Role: Order, Use: useNoQueue, Summary: "when a late start is of no use: reject each task that cannot start at once"},

	{Name: "first-fit", Role: Place, Use: useFirstFit, Summary: "take the lowest-numbered nodes that have room"},
	{Name: "eft", Role: Place, Use: useEFT, Summary: "when hosts differ in speed: put each task where it should finish first, even if it must wait there"},
	{Name: "min-min", Role: Place, Use: useMinMin, Summary: "when tasks come in batches and short ones should end first: commit the task and host that finish soonest"},
	{Name: "ga", Role: Place, Use: useGA, Summary: "when a batch must keep its order on each host and is worth a search: evolve its placement"},
	{Name: "lspi", Role: Place, Use: useLSPI, Summary: "when batches are alike and keep their order: place by a model that `drover train` has learned"},
	{Name: "lspi-paper", Role: Place, Use: useLSPIPaper, Summary: "only to reproduce its paper: policy iteration on Gaussian features, which does worse than eft"},
	{Name: "gpa", Role: Place, Use: useGPA, Summary: "when a batch wants more than the hosts hold: pack what earns most, and reject the rest"},
	{Name: "dra", Role: Place, Use: useDRA, Summary: "when many like hosts are overloaded: keep slots for the tasks that earn most, reject others, and move tasks to empty hosts"},
	{Name: "heft", Role: Place, Use: useHEFT, Summary: "when tasks depend on each other: plan the whole workflow, longest path first"},

	{Name: "slack", Role: Rebalance, Use: useSlack, Summary: "heft for estimates that are off: plan again when a delay threatens the workflow's end"},

	{Name: "book", Role: Admit, Use: useBook, Summary: "when tasks have deadlines: book each a time on an own host, and say at once if none will do"},
	{Name: "reactive", Role: Admit, Refines: "book", Use: useReactive, Summary: "book that accepts more, by moving a booking that has time to spare"},
	{Name: "preventive", Role: Rebalance, Use: usePreventive, Summary: "book that closes the calendar's gaps now and then; of use mainly beside reactive"},
	{Name: "trust", Role: Health, Use: useTrust, Summary: "book for hosts that run slower than predicted: lengthen their bookings by as much"},

	{Name: "p2p", Role: Forward, Use: useP2P, Summary: "when peer clusters have idle hosts: send them what cannot start here"},

	{Name: "contract", Role: Rebalance, Use: useContract, Summary: "move a task that runs slower than its node promised, if that pays; when hosts are shared with other work"},
	{Name: "swap", Role: Rebalance, Use: useSwap, Summary: "give each movable gang spares and exchange its slowest members for them; when one slow host holds up many"},

	{Name: "pool", Role: Scale, Use: usePool, Summary: "lease VMs for the whole queue and start tasks only on those that are up; for many short tasks and gangs on large VMs"},

	{Name: "daly", Role: Checkpoint, Use: useDaly, Summary: "the default: space checkpoints by what one costs and how often the node fails"},
	{Name: "fixed", Role: Checkpoint, Use: useFixed, Summary: "take a checkpoint every hour; when failures are rare and the load on storage must be predictable"},
	{Name: "adaptive", Role: Checkpoint, Use: useAdaptive, Summary: "take checkpoints more often on nodes that have failed lately; when failures come in bursts"},

	{Name: "fault-index", Role: Health, Use: useFaultIndex, Summary: "resume a task that lost its node on the one with the fewest recent faults; when some nodes are flaky"},
}
