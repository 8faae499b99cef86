package scheduler

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Why says in a sentence or two why a task is where it is, and what would change that.
func (s *State) Why(t *Task, now Time) string {
	if why := t.whyInGang(); why != "" {
		return why
	}
	if t.Gang.United() && t.End == nil && t.Run == nil {
		t = t.Gang.Tasks[0]
	}
	switch {
	case t.End != nil:
		return cmp.Or(t.Why, fmt.Sprintf("it exited with status %d", t.End.Exit.code()))
	case t.Away != nil:
		return t.whyAway()
	case t.Move != nil && t.Move.Recalled:
		return fmt.Sprintf("its move was called off, and it waits to hear whether %s runs it", t.Move.To.Node.ID)
	case t.Run != nil && t.Run.Node.State == Booting:
		return fmt.Sprintf("it waits for the VM %s to boot (%s)", t.Run.Node.ID, t.Why)
	case t.Run != nil && t.Run.Node.State == Down:
		return fmt.Sprintf("its node %s is down and it was told to wait for it; start that agent, or cancel the task", t.Run.Node.ID)
	case t.Run != nil && t.Run.absentKeeper(s) != "":
		return fmt.Sprintf("it waits for its checkpoint on %s, which does not answer; start that agent, or the task soon goes on without it", t.Run.absentKeeper(s))
	case t.Run != nil || t.Move != nil:
		return t.Why
	case t.interruption != nil:
		return t.Why + "; now " + s.whyWaiting(t, now)
	}
	return s.whyWaiting(t, now)
}

// absentKeeper names the node that has the checkpoint a run is to start from, if that node seems dead.
func (r *Run) absentKeeper(s *State) NodeID {
	if len(r.restore) > 0 {
		if n := s.nodes[r.restore[0].Keeper]; n != nil && (n.State != Ready || n.Suspect) {
			return n.ID
		}
	}
	return ""
}

func (e *Exit) code() int {
	if e == nil {
		return 0
	}
	return e.Code
}

func (s *State) whyWaiting(t *Task, now Time) string {
	if t.unmet > 0 {
		unmet := slices.DeleteFunc(slices.Clone(t.Spec.After), func(id TaskID) bool {
			return !slices.ContainsFunc(s.Named(id), func(other *Task) bool { return other.End == nil })
		})
		return fmt.Sprintf("it waits for %s to succeed", strings.Trim(fmt.Sprint(unmet), "[]"))
	}
	if t.heirOf != nil {
		return fmt.Sprintf("it waits for task %d to be parked", t.heirOf.ID)
	}
	if !s.couldRun(t) {
		return s.whyMisfit(t)
	}
	if t.Booking != nil {
		return t.whyBooked(now)
	}
	var reasons []string
	for _, pool := range s.pools {
		if !t.Spec.Allows(pool.ID) || !pool.couldRun(t) {
			continue
		}
		refusal := pool.refusal(now, pool.vmsLacking(t))
		if refusal == "" || FirstFit(t, pool.WithRoom()) != nil {
			return fmt.Sprintf("the pool %s could take it, but the policy serves others first or holds it back to save rent (%s so far); a higher --priority would start it sooner",
				pool.ID, now.Sub(t.QueuedAt).Round(time.Second))
		}
		reason := fmt.Sprintf("no node of the pool %s has %s free", pool.ID, t.Spec.Needs)
		if t.Width() > 1 {
			reason = fmt.Sprintf("the pool %s lacks room for all %d members of its gang at once", pool.ID, t.Width())
		}
		if pool.VMs != nil {
			reason += ", and the pool " + refusal
		}
		reasons = append(reasons, reason)
	}
	return strings.Join(reasons, "; ") + "; it starts when running tasks end or a node joins"
}

// Impossible says why none of the nodes and pools that the cluster knows could
// ever run a task, even idle and healthy. It is empty if one could, or if the
// cluster knows none yet.
func (s *State) Impossible(spec *Spec) string {
	for _, id := range spec.Pools {
		if s.Pool(id) == nil {
			return fmt.Sprintf("the cluster has no pool %q; `drover nodes` shows the pools", id)
		}
	}
	var hosts []*Host
	for _, pool := range s.pools {
		if !spec.Allows(pool.ID) {
			continue
		}
		if pool.VMs != nil {
			hosts = append(hosts, &pool.VMs.Host)
		}
		for n := range pool.Nodes() {
			hosts = append(hosts, &n.Host)
		}
	}
	var largest *Host
	for _, host := range hosts {
		if host.lacks(spec) != "" {
			continue
		}
		if spec.part(spec.Needs, host.Capacity).Cores > 0 {
			return ""
		}
		if largest == nil || host.Capacity.Covers(largest.Capacity) {
			largest = host
		}
	}
	switch {
	case largest != nil:
		return fmt.Sprintf("it needs %s and the largest node has %s; ask for less or add a node", spec.Needs, largest.Capacity)
	case len(hosts) > 0:
		return fmt.Sprintf("no node has %s; change the task or add a node that has", hosts[0].lacks(spec))
	}
	return ""
}

func (s *State) whyMisfit(t *Task) string {
	if impossible := s.Impossible(t.Spec); impossible != "" {
		return "no node can run it: " + impossible
	}
	for _, n := range s.Nodes() {
		if t.Spec.Allows(n.Pool.ID) && !n.Open() && n.Suits(t) && t.Spec.part(t.Spec.Needs, n.Capacity).Cores > 0 {
			return fmt.Sprintf("every node that could run it is out of service, such as %s (%s); bring one back or add a node", n.ID, n.Status())
		}
	}
	switch {
	case len(t.avoid) > 0:
		return "every node that is large enough has turned it down; mend one and restart its agent, add a node, or cancel it"
	case t.Width() > 1 && len(s.nodes) > 0:
		return fmt.Sprintf("no pool that it may use can hold %d members of %s each; ask for fewer or add nodes", t.Width(), t.Spec.Needs)
	case len(s.nodes) == 0:
		return "the cluster has no node yet; start one with `drover agent`"
	}
	return fmt.Sprintf("no pool that it may use can hold %s; ask for less or add nodes", t.Spec.Needs)
}
