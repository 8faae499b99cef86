// Package heft plans a workflow by Heterogeneous Earliest Finish Time, and finds how
// late each task may start without delaying the end, after Sakellariou and Zhao.
package heft

import (
	"cmp"
	"slices"
	"time"

	"github.com/drover-sched/drover/scheduler"
	"github.com/drover-sched/drover/scheduler/policy/timeline"
)

// Task is one that has not started.
type Task struct {
	Cores int
	// Runtimes is by machine, and 0 where it cannot run. It can run somewhere.
	Runtimes []time.Duration
	// Parents come earlier in the list of tasks.
	Parents []Edge
	// Ready is, by machine, when the results of the parents that have started are there. It may be nil.
	Ready []scheduler.Time
}

// Edge is a parent, and the time that its results take to another machine.
type Edge struct {
	Task     int
	Transfer time.Duration
}

// Slot is a task's place in a plan.
type Slot struct {
	Machine       int
	Start, Finish scheduler.Time
	// Rank is the longest way from its start to the end, by mean runtimes, in seconds.
	Rank float64
	// Slack is how much later it may start without delaying the end.
	Slack time.Duration
}

// Plan returns a slot for each task, and takes them out of the machines' free cores.
func Plan(tasks []Task, machines []timeline.Timeline, now scheduler.Time) []Slot {
	slots := make([]Slot, len(tasks))
	for i, t := range slices.Backward(tasks) {
		slots[i].Rank += t.meanRuntime()
		for _, parent := range t.Parents {
			slots[parent.Task].Rank = max(slots[parent.Task].Rank, parent.Transfer.Seconds()+slots[i].Rank)
		}
	}
	for _, i := range ordered(slots, func(a, b Slot) int { return cmp.Compare(b.Rank, a.Rank) }) {
		t, slot := &tasks[i], &slots[i]
		slot.Finish = timeline.Never
		for m, runtime := range t.Runtimes {
			if runtime == 0 {
				continue
			}
			start := machines[m].Earliest(t.readyOn(m, slots, now), runtime, t.Cores)
			if finish := timeline.After(start, runtime); finish < slot.Finish {
				slot.Machine, slot.Start, slot.Finish = m, start, finish
			}
		}
		machines[slot.Machine].Take(slot.Start, t.Runtimes[slot.Machine], t.Cores)
	}
	findSlack(tasks, slots, len(machines))
	return slots
}

// ByStart returns the indexes of the tasks in the order in which they start.
func ByStart(slots []Slot) []int {
	return ordered(slots, func(a, b Slot) int { return cmp.Compare(a.Start, b.Start) })
}

func ordered(slots []Slot, compare func(a, b Slot) int) []int {
	order := make([]int, len(slots))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return compare(slots[a], slots[b]) })
	return order
}

func (t *Task) meanRuntime() float64 {
	sum, count := 0.0, 0.0
	for _, runtime := range t.Runtimes {
		if runtime > 0 {
			sum, count = sum+runtime.Seconds(), count+1
		}
	}
	return sum / count
}

func (t *Task) readyOn(machine int, slots []Slot, ready scheduler.Time) scheduler.Time {
	if t.Ready != nil {
		ready = max(ready, t.Ready[machine])
	}
	for _, parent := range t.Parents {
		ready = max(ready, parent.arrival(slots, machine))
	}
	return ready
}

func (e Edge) arrival(slots []Slot, machine int) scheduler.Time {
	if slots[e.Task].Machine == machine {
		return slots[e.Task].Finish
	}
	return timeline.After(slots[e.Task].Finish, e.Transfer)
}

// findSlack works back from the end. A task's successors are its children, and
// the tasks that start on its machine once it has finished.
func findSlack(tasks []Task, slots []Slot, machines int) {
	var end scheduler.Time
	for _, slot := range slots {
		end = max(end, slot.Finish)
	}
	for i := range slots {
		slots[i].Slack = end.Sub(slots[i].Finish)
	}
	later := make([][]*Slot, machines)
	for _, i := range slices.Backward(ByStart(slots)) {
		slot := &slots[i]
		for _, next := range later[slot.Machine] {
			if next.Start >= slot.Finish {
				slot.Slack = min(slot.Slack, next.Start.Sub(slot.Finish)+next.Slack)
			}
		}
		later[slot.Machine] = append(later[slot.Machine], slot)
		for _, edge := range tasks[i].Parents {
			parent := &slots[edge.Task]
			parent.Slack = min(parent.Slack, slot.Start.Sub(edge.arrival(slots, slot.Machine))+slot.Slack)
		}
	}
}
