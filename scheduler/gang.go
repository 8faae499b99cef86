package scheduler

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// MaxGangSize bounds a gang, since every member's order lists all the others.
const MaxGangSize = 1024

// Coupling is how much the members of a gang depend on each other once they run.
type Coupling string

// The couplings.
const (
	// Tight members stay where they started. They succeed, fail and recover as one.
	Tight Coupling = "tight"
	// Movable is Tight for a program that finds a peer again after that one has moved.
	Movable Coupling = "movable"
	// Loose members only start together. From then on each is a task like any other.
	Loose Coupling = "loose"
)

// GangSpec turns one Spec into members that start together or not at all. The
// Spec's needs are those of one member.
type GangSpec struct {
	Size     int      `json:"size"`
	Coupling Coupling `json:"coupling"`
	// Spread starts each member on a node of its own.
	Spread bool `json:"spread,omitempty"`
}

func (s *Spec) validateGang() error {
	switch g := s.Gang; {
	case g == nil:
	case g.Size < 1 || g.Size > MaxGangSize:
		return fmt.Errorf("a gang cannot have %d members; use 1 to %d", g.Size, MaxGangSize)
	case !slices.Contains([]Coupling{Tight, Movable, Loose}, g.Coupling):
		return fmt.Errorf("unknown coupling %q; use tight, movable or loose", g.Coupling)
	case s.Span:
		return errors.New("a member of a gang cannot span nodes; ask for more members with fewer cores")
	case s.Needs.Cores > MaxCores/g.Size || s.Needs.GPUs > MaxCores/g.Size || s.Needs.Memory > 1<<62/int64(g.Size):
		return fmt.Errorf("%d members of %s each are more than any cluster has; check the units", g.Size, s.Needs)
	case s.Deadline > 0 || s.NotBefore > 0:
		return errors.New("a gang cannot be booked; drop its deadline and earliest start")
	case g.Coupling == Movable && s.Mode != Live && s.Mode != Files:
		return errors.New("a movable gang needs a checkpoint mode in which a member can find its peers anew; choose live or files")
	}
	return nil
}

// CanMove reports whether a running task may be taken to another node.
func (s *Spec) CanMove() bool {
	return s.Mode != None && (s.Gang == nil || s.Gang.Coupling != Tight)
}

// ranks returns the array that holds the gang's members.
func (g *GangSpec) ranks() *ArraySpec {
	members := make([]Member, g.Size)
	for rank := range members {
		members[rank].Index = rank
	}
	return &ArraySpec{Members: members}
}

// Gang is an array whose tasks start together. While it waits as a whole, its
// first member stands in the queue for all.
type Gang struct {
	*Array
	GangSpec
	// Attempt counts the times that it was placed as a whole.
	Attempt int
	// Spares hold room that a member can move to.
	Spares []*Run

	assembled bool         // all of this attempt's nodes have been up, so the members have orders
	disbanded bool         // it is loose and has started
	stop      *GangStopped // why this attempt is being ended
}

// GangStopped tells all members to stop, since the member Task was lost or has failed.
type GangStopped struct {
	RunID
	Why string `json:"why"`
}

func (c *GangStopped) apply(s *State, _ Time) {
	g := s.tasks.Get(c.Task).Gang
	g.stop = c
	for _, t := range g.Tasks {
		if t.Run != nil {
			t.Why = c.Why
			s.touch(t)
		}
	}
}

// United reports whether there is a gang whose members still share their fate.
func (g *Gang) United() bool { return g != nil && !g.disbanded }

func (g *Gang) stopping() bool { return g != nil && g.stop != nil }

// waiting reports whether no member has room or has ended.
func (g *Gang) waiting() bool {
	return !slices.ContainsFunc(g.Tasks, func(t *Task) bool { return t.Run != nil || t.Move != nil || t.End != nil })
}

// Width returns how many tasks start when this one does: all members of a gang
// that it stands for, or else 1.
func (t *Task) Width() int {
	if t.Gang.United() && t.Run == nil {
		return t.Gang.Size
	}
	return 1
}

// Needs returns the room that the task asks for, with that of the gang that it stands for.
func (t *Task) Needs() Resources { return t.Spec.Needs.Times(t.Width()) }

// membersIn returns how many of the members that rest is for can start in room.
func (s *Spec) membersIn(rest, room Resources) int {
	count := min(rest.Cores, room.Cores) / s.Needs.Cores
	if s.Needs.Memory > 0 {
		count = int(min(int64(count), room.Memory/s.Needs.Memory))
	}
	if s.Needs.GPUs > 0 {
		count = min(count, room.GPUs/s.Needs.GPUs)
	}
	if s.Gang.Spread {
		count = min(count, 1)
	}
	return max(count, 0)
}

// placed notes that a member has been given room, or that its node has come up.
func (s *State) placed(t *Task) {
	g := t.Gang
	if !g.assembled {
		// Ranks are assigned in rising order, so this mostly ends at once.
		for _, member := range slices.Backward(g.Tasks) {
			if member.Run == nil || member.Run.Node.State == Booting {
				return
			}
		}
		g.assembled = true
	}
	for _, member := range g.Tasks {
		s.touch(member) // its list of peers has changed
	}
}

// disband frees the members of a loose gang from each other once all have
// started, or one has come to an end of its own.
func (g *Gang) disband(ended bool) {
	if !g.United() || g.Coupling != Loose || g.stop != nil {
		return
	}
	g.disbanded = ended || !slices.ContainsFunc(g.Tasks, func(t *Task) bool { return t.Run == nil || t.Run.Stage != Running })
}

// Withheld reports whether the run waits for the nodes of its gang's other members to boot.
func (r *Run) Withheld() bool {
	return r.Task.Gang.United() && !r.Task.Gang.assembled && !r.Task.Cancelling
}

// Roster is what a member is told of its gang.
type Roster struct {
	Gang    TaskID `json:"gang"`
	Attempt int    `json:"attempt"`
	// Hosts has the address of each rank's node, and "" for one that runs nowhere.
	Hosts []string `json:"hosts"`
}

// roster describes the gang as it is once the run owns its task.
func (r *Run) roster() *Roster {
	g := r.Task.Gang
	if g == nil {
		return nil
	}
	roster := &Roster{Gang: g.ID, Attempt: g.Attempt, Hosts: make([]string, g.Size)}
	for rank, t := range g.Tasks {
		run := t.Run
		if t == r.Task {
			run = r
		}
		if run != nil {
			roster.Hosts[rank] = hostOf(run.Node.Address)
		}
	}
	return roster
}

// hostOf takes the port off an address, and the brackets off an IPv6 host.
func hostOf(address string) string {
	return strings.Trim(address[:max(strings.LastIndexByte(address, ':'), 0)], "[]")
}
