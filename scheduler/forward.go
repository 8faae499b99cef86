package scheduler

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"
)

// MaxHops is how many clusters away free room is known, and a task may travel.
const MaxHops = 3

// ClusterID tells a cluster from all others. Its name is what one neighbour calls it.
type ClusterID string

// ForwardPolicy sends waiting tasks to peer clusters. It is asked after the queue has been served.
type ForwardPolicy interface {
	Forward(r *Round)
}

// Hop is a cluster that passed a task on, and its id there.
type Hop struct {
	Cluster ClusterID `json:"cluster"`
	Task    TaskID    `json:"task"`
}

// Room is the free cores on one cluster's own hosts. Route leads there from the
// cluster that tells of it, and is empty for its own.
type Room struct {
	Route []ClusterID `json:"route,omitempty"`
	Cores int         `json:"cores"`
}

// Neighbour is what a peer cluster last advertised. It is no part of the replicated state.
type Neighbour struct {
	Name    string
	Cluster ClusterID
	// LinkRate is in bytes per second, and 0 if it is not known.
	LinkRate float64
	Rooms    []Room
}

// Free returns the free cores that lie one, two and three hops away through the neighbour.
func (n *Neighbour) Free() (cores [MaxHops]int) {
	for _, room := range n.Rooms {
		cores[len(room.Route)] += room.Cores
	}
	return cores
}

// Handover is a task's stay with a peer cluster, which owns it from the moment
// that it is forwarded until it ends or is refused.
type Handover struct {
	Peer    string    `json:"peer"`
	Cluster ClusterID `json:"cluster"`
	// Remote is its id there, and 0 until the peer has answered.
	Remote TaskID `json:"remote,omitempty"`
}

// Forwarded is the intent to hand a task over. It is journalled before the peer is asked.
type Forwarded struct {
	RunID
	Handover
	Why string `json:"why"`
}

// HandedOver says that the peer has the task.
type HandedOver struct {
	RunID
	Remote TaskID `json:"remote"`
}

// Returned queues a task that its peer has refused, and never offers it to that one again.
type Returned struct {
	RunID
	Why string `json:"why"`
}

func (c *Forwarded) apply(s *State, _ Time) {
	t := s.tasks.Get(c.Task)
	assert(t.Queued(), "the task is not waiting")
	t.Away, t.Why, s.away[t.ID] = new(c.Handover), c.Why, t
}

func (c *HandedOver) apply(s *State, _ Time) { s.away[c.Task].Away.Remote = c.Remote }

func (c *Returned) apply(s *State, _ Time) {
	t := s.away[c.Task]
	t.refusedBy, t.Away, t.Why = append(t.refusedBy, t.Away.Cluster), nil, c.Why
	delete(s.away, t.ID)
}

// Away yields the tasks that peers own and have not ended, in no order.
func (s *State) Away() iter.Seq[*Task] { return maps.Values(s.away) }

// Arrived returns the id under which a forwarded task was taken in before, or 0.
// So a handover can be repeated.
func (s *State) Arrived(spec *Spec) TaskID {
	if len(spec.Route) == 0 {
		return 0
	}
	return s.arrivals[spec.sender()]
}

func (s *Spec) sender() Hop { return s.Route[len(s.Route)-1] }

// Advertised is a neighbour's word of its room. One that cannot be reached has none.
type Advertised struct {
	Neighbour
}

func (e *Advertised) handle(c *Core) {
	e.Rooms = slices.DeleteFunc(slices.Clone(e.Rooms), func(room Room) bool { return len(room.Route) >= MaxHops || room.Cores <= 0 })
	i, known := slices.BinarySearchFunc(c.neighbours, e.Name, func(n *Neighbour, name string) int { return cmp.Compare(n.Name, name) })
	if !known {
		c.neighbours = slices.Insert(c.neighbours, i, nil)
	}
	c.neighbours[i], c.advertised = &e.Neighbour, true
}

// Advertise asks what to tell a neighbour: this cluster's room, and that which
// lies beyond it by routes that do not lead back.
type Advertise struct {
	To ClusterID

	Rooms []Room
}

func (e *Advertise) handle(c *Core) {
	e.Rooms = []Room{{Cores: c.round.HomeCores()}}
	for _, n := range c.neighbours {
		for _, room := range n.Rooms {
			if route := append([]ClusterID{n.Cluster}, room.Route...); len(route) < MaxHops && !slices.Contains(route, e.To) {
				e.Rooms = append(e.Rooms, Room{route, room.Cores})
			}
		}
	}
}

// PeerSaid is a peer's answer about a task that was forwarded to it: its id there,
// its end, or with neither the reason that it was refused.
type PeerSaid struct {
	Task    TaskID
	Peer    ClusterID
	Remote  TaskID
	End     *Finished
	Refusal string
}

func (e *PeerSaid) handle(c *Core) {
	t := c.state.away[e.Task]
	if t == nil || t.Away.Cluster != e.Peer {
		return
	}
	id := RunID{Task: t.ID}
	if e.Remote != 0 && t.Away.Remote == 0 {
		c.emit(&HandedOver{id, e.Remote})
	}
	switch {
	case e.End != nil:
		end := *e.End
		end.RunID = id
		c.finish(t, &end)
	case t.Away.Remote == 0:
		c.emit(&Returned{id, fmt.Sprintf("%s refused it: %s", t.Away.Peer, e.Refusal)})
		c.settle(t)
	}
}

// Neighbours returns the peer clusters by name, and whether one has advertised in this step.
func (r *Round) Neighbours() (all []*Neighbour, news bool) { return r.c.neighbours, r.c.advertised }

// Waiting yields the queue, and then the tasks that no node here could run.
func (r *Round) Waiting() iter.Seq[*Task] {
	return func(yield func(*Task) bool) {
		for t := range r.Queue() {
			if !yield(t) {
				return
			}
		}
		for _, t := range r.c.misfits {
			if t.Queued() && !yield(t) {
				return
			}
		}
	}
}

// MayVisit reports whether a waiting task could be forwarded to a cluster. One
// that has run here, or is tied to this cluster's directories or pools, stays.
func (t *Task) MayVisit(cluster ClusterID) bool {
	spec := t.Spec
	return t.Queued() && t.LastEpoch == 0 && t.Booking == nil && t.Gang == nil && spec.Cwd == "" && len(spec.Pools) == 0 &&
		len(spec.Route) < MaxHops && !slices.Contains(t.refusedBy, cluster) &&
		!slices.ContainsFunc(spec.Route, func(hop Hop) bool { return hop.Cluster == cluster })
}

// Forward gives a waiting task to a neighbour. The nearest room there counts as
// taken until the next advertisement, so that a whole queue does not follow it.
func (r *Round) Forward(t *Task, to *Neighbour, why string) bool {
	if !t.MayVisit(to.Cluster) {
		return false
	}
	r.c.emit(&Forwarded{RunID{Task: t.ID}, Handover{Peer: to.Name, Cluster: to.Cluster}, why})
	r.c.requeue(t)
	slices.SortStableFunc(to.Rooms, func(a, b Room) int { return cmp.Compare(len(a.Route), len(b.Route)) })
	for need := t.Spec.Needs.Cores; need > 0 && len(to.Rooms) > 0; {
		taken := min(need, to.Rooms[0].Cores)
		need -= taken
		if to.Rooms[0].Cores -= taken; to.Rooms[0].Cores == 0 {
			to.Rooms = to.Rooms[1:]
		}
	}
	return true
}

// Abroad returns a forwarded task as its peer is to be given it, by the cluster self.
func (t *Task) Abroad(self ClusterID) (*Spec, *ArraySpec) {
	spec := *t.Spec
	spec.After, spec.Transfers, spec.Route = nil, nil, append(slices.Clip(spec.Route), Hop{self, t.ID})
	if t.Member == nil {
		return &spec, nil
	}
	return &spec, &ArraySpec{Members: []Member{*t.Member}}
}

func (t *Task) whyAway() string {
	if t.Away.Remote == 0 {
		return fmt.Sprintf("it is being handed to the cluster %s, which has not answered yet (%s)", t.Away.Peer, t.Why)
	}
	return fmt.Sprintf("it was forwarded to the cluster %s as task %d (%s)", t.Away.Peer, t.Away.Remote, t.Why)
}
