package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/drover-sched/drover/scheduler"
)

// Ganging makes each task of a group a gang. Its members are alike but for their runtimes.
type Ganging struct {
	Gang     Range[Count]       `yaml:"gang"`
	Coupling scheduler.Coupling `yaml:"coupling"`
	Spread   bool               `yaml:"spread"`
}

// Membership is a task's place in a gang, whose members follow each other by rank.
type Membership struct {
	*scheduler.GangSpec
	Rank int
}

// Follows reports whether the task is submitted with the one before it.
func (m *Membership) Follows() bool { return m != nil && m.Rank > 0 }

func (g *Group) validateGang() error {
	if g.Gang.High == 0 {
		if g.Ganging != (Ganging{}) {
			return errors.New("coupling and spread belong to a gang; give its size, as in gang: 4")
		}
		return nil
	}
	if g.Job != nil {
		return errors.New("a job of your own cannot be a gang in a scenario; submit it to a cluster")
	}
	size := int(min(g.Gang.most(), scheduler.MaxGangSize+1))
	if g.Count > maxGenerated/size {
		return fmt.Errorf("its gangs could have more than %d members in all; lower its count", maxGenerated)
	}
	widest := Task{Profile: g.profile(Footprint{}), Member: &Membership{GangSpec: g.spec(size)}}
	widest.Cores, widest.Memory = int(g.Cores.most()), int64(g.Memory.most())
	return widest.Spec(1).Validate()
}

func (g Ganging) spec(size int) *scheduler.GangSpec {
	return &scheduler.GangSpec{Size: size, Coupling: cmp.Or(g.Coupling, scheduler.Tight), Spread: g.Spread}
}

// enlist appends a task or, if the group has gangs, the members of the one that it leads.
func (g *Group) enlist(tasks []Task, first Task, random *rand.Rand) []Task {
	if g.Gang.High == 0 {
		return append(tasks, first)
	}
	spec, start := g.spec(max(int(g.Gang.draw(random)), 1)), len(tasks)
	for rank := range spec.Size {
		member := first
		if member.Member = (&Membership{spec, rank}); rank > 0 {
			drawn := g.draw(Footprint{}, random)
			member.Runtime = drawn.Runtime
			tasks[start].Estimate = max(tasks[start].Estimate, drawn.Estimate)
		}
		tasks = append(tasks, member)
	}
	return tasks
}

// HasGangs reports whether any task is a member of a gang.
func (e Experiment) HasGangs() bool {
	for i := range e.Tasks {
		if e.Tasks[i].Member != nil {
			return true
		}
	}
	return false
}

// validateGangs refuses what names tasks by their position, which a gang's own id would shift.
func (e Experiment) validateGangs() error {
	if e.HasGangs() && slices.ContainsFunc(e.Tasks, func(t Task) bool { return t.Parents != nil || (t.Member != nil && t.Window != nil) }) {
		return errors.New("a workload with gangs cannot have workflows, nor gangs with a window; put them in scenarios of their own")
	}
	return nil
}
