package scenario

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/drover-sched/drover/internal/units"
	"github.com/drover-sched/drover/scheduler"
)

// Workflow is how a group's tasks depend on others, all of which are submitted at the same instant.
type Workflow struct {
	// After names earlier groups, all of whose tasks must succeed first.
	After []string `yaml:"after"`
	// Edges is the chance that a task depends on each earlier one of its own group.
	Edges float64 `yaml:"edges"`
	// Transfer is how long each parent's results take to reach another node.
	Transfer Range[units.Duration] `yaml:"transfer"`
}

// Parents are the tasks that must succeed before one, by their places in the experiment, from 1.
type Parents struct {
	IDs       []scheduler.TaskID
	Transfers []time.Duration
}

// maxPairs bounds the pairs of tasks that may have an edge.
const maxPairs = 10_000_000

func (p *Parents) apply(spec *scheduler.Spec, speedup float64) {
	if p == nil {
		return
	}
	spec.After = p.IDs
	for _, transfer := range p.Transfers {
		spec.Transfers = append(spec.Transfers, faster(transfer, speedup))
	}
}

func (w Workflow) isSet() bool { return len(w.After) > 0 || w.Edges != 0 }

// parentsOf returns the groups that the i-th names, and refuses what cannot be a workflow.
func parentsOf(groups []Group, i int) (parents []int, err error) {
	g := groups[i]
	candidates := 0
	if g.Edges > 0 {
		candidates = g.Count / 2
	}
	for _, name := range g.After {
		parent := slices.IndexFunc(groups[:i], func(other Group) bool { return other.Name == name })
		switch {
		case parent < 0:
			return nil, fmt.Errorf("no earlier entry is named %q; list a task's parents before it", name)
		case groups[parent].Submit != g.Submit || groups[parent].Gap > 0:
			return nil, fmt.Errorf("a workflow is submitted at once; give %q the same submit, and no gap", name)
		}
		parents, candidates = append(parents, parent), candidates+max(groups[parent].Count, 1)
	}
	switch {
	case slices.ContainsFunc(g.Mix, func(k Kind) bool { return k.isSet() || k.Transfer.High > 0 }):
		return nil, errors.New("after, edges and transfer belong to the entry that has the mix; move them there")
	case !(g.Edges >= 0 && g.Edges <= 1):
		return nil, errors.New("edges is a chance; use 0 to 1")
	case g.isSet() && g.Gap > 0:
		return nil, errors.New("a workflow is submitted at once; leave the gap out")
	case !g.isSet() && g.Transfer.High > 0:
		return nil, errors.New("a transfer needs parents; give after or edges")
	case g.Transfer.most().Std() > 365*24*time.Hour:
		return nil, errors.New("a transfer cannot take more than a year; check its unit")
	case candidates*max(g.Count, 1) > maxPairs:
		return nil, fmt.Errorf("it could have more than %d edges; lower the counts", maxPairs)
	}
	return parents, nil
}

// link gives the experiment's tasks, which are in their final order, their parents.
func (w Workload) link(e *Experiment) error {
	if !slices.ContainsFunc(w.Tasks, func(g Group) bool {
		return g.isSet() || g.Transfer.High > 0 || slices.ContainsFunc(g.Mix, Kind.isSet)
	}) {
		return nil
	}
	members := make([][]scheduler.TaskID, len(w.Tasks)+1)
	for i := range e.Tasks {
		members[e.Tasks[i].entry] = append(members[e.Tasks[i].entry], scheduler.TaskID(i+1))
	}
	for i, g := range w.Tasks {
		groups, err := parentsOf(w.Tasks, i)
		if err != nil {
			return fmt.Errorf("entry %d of the workload's tasks: %w", i+1, err)
		}
		if !g.isSet() {
			continue
		}
		random, own := rand.New(rand.NewPCG(e.Seed, 0xed9e<<32+uint64(i))), members[i+1]
		for n, id := range own {
			p := &Parents{}
			for _, group := range groups {
				p.IDs = append(p.IDs, members[group+1]...)
			}
			for earlier := 0; earlier < n && g.Edges > 0; earlier++ {
				if random.Float64() < g.Edges {
					p.IDs = append(p.IDs, own[earlier])
				}
			}
			for _, parent := range p.IDs {
				if e.Tasks[parent-1].Window != nil {
					return fmt.Errorf("entry %d of the workload's tasks: a task with a deadline or an earliest start cannot be a parent; drop one of the two", i+1)
				}
				p.Transfers = append(p.Transfers, g.Transfer.draw(random).Std())
			}
			e.Tasks[id-1].Parents = p
		}
	}
	return nil
}
