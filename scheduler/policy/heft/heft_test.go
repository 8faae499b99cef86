package heft

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/drover-sched/drover/scheduler"
	"github.com/drover-sched/drover/scheduler/policy/timeline"
)

const s = time.Second

func idle(cores ...int) []timeline.Timeline {
	machines := make([]timeline.Timeline, len(cores))
	for i := range machines {
		machines[i].Add(0, cores[i])
	}
	return machines
}

func TestWorkedExample(t *testing.T) {
	slots := Plan([]Task{
		{Cores: 1, Runtimes: []time.Duration{2 * s, 3 * s}},
		{Cores: 1, Runtimes: []time.Duration{6 * s, 8 * s}, Parents: []Edge{{0, s}}},
		{Cores: 1, Runtimes: []time.Duration{4 * s, 3 * s}, Parents: []Edge{{0, s}}},
		{Cores: 1, Runtimes: []time.Duration{2 * s, 3 * s}, Parents: []Edge{{1, s}, {2, s}}},
	}, idle(1, 1), 0)
	const at = scheduler.Time(s)
	want := []Slot{{0, 0, 2 * at, 14, 0}, {0, 2 * at, 8 * at, 10.5, 0}, {1, 3 * at, 6 * at, 7, s}, {0, 8 * at, 10 * at, 2.5, 0}}
	if !slices.Equal(slots, want) {
		t.Errorf("got  %v\nwant %v", slots, want)
	}
}

func TestAShortTaskFillsAGap(t *testing.T) {
	slots := Plan([]Task{
		{Cores: 1, Runtimes: []time.Duration{0, 5 * s}},
		{Cores: 1, Runtimes: []time.Duration{9 * s, 0}, Parents: []Edge{{0, 0}}},
		{Cores: 1, Runtimes: []time.Duration{4 * s, 0}},
	}, idle(1, 1), 0)
	if gap := slots[2]; gap.Start != 0 || gap.Slack != s {
		t.Errorf("the short task has %+v, want a start at 0 and a slack of 1s", gap)
	}
}

func TestPlansKeepToParentsAndCores(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for range 200 {
		tasks := make([]Task, 20)
		for i := range tasks {
			tasks[i] = Task{Cores: 1 + random.IntN(2), Runtimes: []time.Duration{time.Duration(1+random.IntN(9)) * s, time.Duration(random.IntN(9)) * s}}
			for parent := range i {
				if random.IntN(8) == 0 {
					tasks[i].Parents = append(tasks[i].Parents, Edge{parent, time.Duration(random.IntN(3)) * s})
				}
			}
		}
		machines := idle(2, 3)
		slots := Plan(tasks, machines, 0)
		for i, slot := range slots {
			runtime := tasks[i].Runtimes[slot.Machine]
			if runtime == 0 || slot.Finish.Sub(slot.Start) != runtime || slot.Slack < 0 || slot.Start < tasks[i].readyOn(slot.Machine, slots, 0) || machines[slot.Machine].Overdrawn() {
				t.Fatalf("task %d of %v has %+v", i, tasks, slot)
			}
		}
	}
}
