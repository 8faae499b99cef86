package policy

import (
	"cmp"
	"maps"
	"slices"

	"github.com/drover-sched/drover/scheduler"
	"github.com/drover-sched/drover/scheduler/policy/packing"
)

// server is an own host, as the policies that pack by reward see it.
type server struct {
	*scheduler.Node
	number int
	// layout is what it was given for when it took its first job.
	layout *layout
	jobs   map[*jobType]int
	total  int
}

// layout is a configuration, and the servers that hold jobs under it.
type layout struct {
	key   string
	slots map[*jobType]int
	// servers has those with most jobs first. The first accepted of them are in
	// the Accept group, and so are vacant of the empty servers.
	servers          []*server
	accepted, vacant int
}

func (a *server) compare(b *server) int { return cmp.Or(b.total-a.total, a.number-b.number) }

func (s *server) hasSlot(kind *jobType) bool { return s.jobs[kind] < s.layout.slots[kind] }

// farm is the servers, by their layouts.
type farm struct {
	byNode map[*scheduler.Node]*server
	// empty is a layout without slots, and so is unknown, which has the servers that
	// took jobs under another leader or by another's doing.
	empty, unknown layout
	// occupied has the other layouts that have servers, and matched those of the latest partition, in its order.
	occupied, matched []*layout
}

// commonest returns the capacity that most hosts have, or the first of several.
func commonest(hosts []*scheduler.Node) (capacity scheduler.Resources) {
	counts := map[scheduler.Resources]int{}
	for _, n := range hosts {
		if counts[n.Capacity]++; counts[n.Capacity] > counts[capacity] {
			capacity = n.Capacity
		}
	}
	return capacity
}

func (f *farm) reset(hosts []*scheduler.Node, capacity scheduler.Resources) {
	*f = farm{byNode: map[*scheduler.Node]*server{}}
	for i, n := range hosts {
		if n.Capacity.Covers(capacity) {
			f.byNode[n] = &server{Node: n, number: i, layout: &f.empty, jobs: map[*jobType]int{}}
			f.empty.servers = append(f.empty.servers, f.byNode[n])
		}
	}
}

// count notes that a server has gained or lost a job. An empty one takes the layout.
func (f *farm) count(s *server, kind *jobType, change int, under *layout) {
	f.leave(s)
	kind.running += change
	if s.total, s.jobs[kind] = s.total+change, s.jobs[kind]+change; s.jobs[kind] == 0 {
		delete(s.jobs, kind)
	}
	switch {
	case s.total == 0:
		under = &f.empty
	case s.layout != &f.empty:
		under = s.layout
	}
	f.join(s, under)
}

func (f *farm) leave(s *server) {
	from := s.layout
	i, _ := slices.BinarySearchFunc(from.servers, s, (*server).compare)
	if from.servers = slices.Delete(from.servers, i, i+1); len(from.servers) == 0 {
		f.occupied = slices.DeleteFunc(f.occupied, func(l *layout) bool { return l == from })
	}
}

func (f *farm) join(s *server, to *layout) {
	if len(to.servers) == 0 && to.slots != nil {
		f.occupied = append(f.occupied, to)
	}
	i, _ := slices.BinarySearchFunc(to.servers, s, (*server).compare)
	s.layout, to.servers = to, slices.Insert(to.servers, i, s)
}

// match is the Configuration Reassignment: it gives each part of a partition, in order,
// the servers that have its layout and then empty ones, and stops at the first left short.
func (f *farm) match(parts []packing.Part, layoutOf func(packing.Configuration) *layout) {
	for _, l := range f.matched {
		l.accepted, l.vacant = 0, 0
	}
	f.matched = f.matched[:0]
	empty := len(f.empty.servers)
	for _, part := range parts {
		l := layoutOf(part.Configuration)
		f.adopt(l, part.Servers)
		l.accepted = min(len(l.servers), part.Servers)
		l.vacant = min(part.Servers-l.accepted, empty)
		f.matched, empty = append(f.matched, l), empty-l.vacant
		if l.accepted+l.vacant < part.Servers {
			return
		}
	}
}

// adopt gives a layout those servers of unknown layout whose jobs agree with it.
func (f *farm) adopt(l *layout, wanted int) {
	for _, s := range slices.Clone(f.unknown.servers) {
		if len(l.servers) >= wanted {
			return
		}
		if !slices.ContainsFunc(slices.Collect(maps.Keys(s.jobs)), func(kind *jobType) bool { return s.jobs[kind] > l.slots[kind] }) {
			f.leave(s)
			f.join(s, l)
		}
	}
}

// freeSlot returns the first server of the Accept group that has a slot for a type and is fit, and its layout.
func (f *farm) freeSlot(kind *jobType, fit func(*server) bool) (*server, *layout) {
	for _, l := range f.matched {
		if l.slots[kind] == 0 {
			continue
		}
		for _, s := range l.servers[:l.accepted] {
			if s.hasSlot(kind) && fit(s) {
				return s, l
			}
		}
		if i := slices.IndexFunc(f.empty.servers, fit); l.vacant > 0 && i >= 0 {
			return f.empty.servers[i], l
		}
	}
	return nil, nil
}

// rejected returns the servers of the Reject group that hold a type, those with fewest jobs first.
func (f *farm) rejected(kind *jobType) (servers []*server) {
	for _, l := range append(slices.Clip(f.occupied), &f.unknown) {
		for _, s := range l.servers[l.accepted:] {
			if s.jobs[kind] > 0 {
				servers = append(servers, s)
			}
		}
	}
	slices.SortFunc(servers, func(a, b *server) int { return cmp.Or(a.total-b.total, a.number-b.number) })
	return servers
}
