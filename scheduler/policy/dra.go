package policy

import (
	"encoding/binary"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/drover-sched/drover/scheduler"
	"github.com/drover-sched/drover/scheduler/policy/packing"
)

func useGPA(s *Setup) { s.useRewards() }

func useDRA(s *Setup) {
	p := s.useRewards()
	p.dynamic = true
	p.spare = s.Int("spare", -1, -1, 1_000_000, "slots kept free for each type; -1 takes (ln hosts)^1.1, rounded up")
	var err error
	p.declared, err = parseTypes(s.Text("types", "", "types to keep slots for before any has come, as in 8x32GiB@96/2@10"))
	s.Fail(err)
	p.memory = s.Duration("forget", 24*time.Hour, "keep no slots for another type once none has run or come for this long")
}

func (s *Setup) useRewards() *rewards {
	s.replaceDispatch()
	p := &rewards{QueuePolicy: s.Order, feed: s.feed(), held: map[scheduler.TaskID]heldSlot{}}
	p.rounded = s.Choice("sizes", "take each task as it is, or as a whole, a half, a quarter, ... of a host", "exact", "rounded") == "rounded"
	s.Order = p
	return p
}

// rewards keeps the lab's own hosts for the tasks that earn most, and rejects a
// task that finds no slot. It never rents.
type rewards struct {
	scheduler.QueuePolicy // whose rank is kept
	shapes
	farm
	feed *feed

	// dynamic is DRA, which sees one arrival at a time, keeps spare slots and
	// migrates. Otherwise the demand is the tasks that run or have just come.
	dynamic  bool
	spare    int
	declared []*scheduler.Spec
	memory   time.Duration

	types   []*jobType // in the packer's order
	byShape map[packing.Type]*jobType
	serial  int
	packer  *packing.Packer // nil once the types have changed
	layouts map[string]*layout
	held    map[scheduler.TaskID]heldSlot
}

// heldSlot is where a task counts: on the destination, from the grant of a move on.
type heldSlot struct {
	server *server
	kind   *jobType
}

func (p *rewards) Dispatch(r *scheduler.Round) {
	for _, freed := range p.follow(r) {
		p.refill(r, freed)
	}
	if !p.dynamic {
		for t := range r.Queue() {
			if kind := p.typeOf(t.Spec, r.Now()); kind != nil {
				kind.offered++
			}
		}
	}
	for t := range r.Queue() {
		p.admit(r, t)
	}
	for _, kind := range p.types {
		kind.offered = 0
	}
}

// follow brings the counts up to date, and returns the slots that departures have freed.
func (p *rewards) follow(r *scheduler.Round) (freed []heldSlot) {
	hostsChanged := p.feed.drain(r.State(), func(id scheduler.TaskID, t *scheduler.Task) {
		if was, held := p.held[id]; p.recount(id, t, &p.unknown, r.Now()) && held && p.dynamic {
			freed = append(freed, was)
		}
	})
	if hostsChanged {
		p.survey(r)
		return nil
	}
	return freed
}

// survey starts afresh from the hosts and what runs on them.
func (p *rewards) survey(r *scheduler.Round) {
	hosts, before := ownHosts(r.State()), p.byNode
	if capacity := commonest(hosts); capacity != p.server || p.byShape == nil {
		p.server, p.types, p.byShape, p.packer, before = capacity, nil, map[packing.Type]*jobType{}, nil, nil
	}
	for _, kind := range p.types {
		kind.running = 0
	}
	kept := map[*scheduler.Node]*layout{}
	for n, s := range before {
		if s.layout.slots != nil {
			kept[n], s.layout.servers, s.layout.accepted = s.layout, nil, 0
		}
	}
	p.reset(hosts, p.server)
	p.layouts = map[string]*layout{}
	for _, l := range kept {
		p.layouts[l.key] = l
	}
	clear(p.held)
	for _, n := range hosts {
		under := kept[n]
		if under == nil {
			under = &p.unknown
		}
		for _, run := range n.Runs {
			if p.serverOf(run.Task) == p.byNode[n] {
				p.recount(run.Task.ID, run.Task, under, r.Now())
			}
		}
	}
	for _, spec := range p.declared {
		if kind := p.typeOf(spec, r.Now()); kind != nil {
			kind.declared = true
		}
	}
}

func (p *rewards) serverOf(t *scheduler.Task) *server {
	switch {
	case t == nil || !p.server.Covers(t.Spec.Needs):
	case t.Move != nil:
		return p.byNode[t.Move.To.Node]
	case t.Run != nil:
		return p.byNode[t.Run.Node]
	}
	return nil
}

// recount files a task under the server that it is on, and reports whether that has changed.
func (p *rewards) recount(id scheduler.TaskID, t *scheduler.Task, under *layout, now scheduler.Time) bool {
	was, is := p.held[id], p.serverOf(t)
	if was.server == is {
		return false
	}
	if was.server != nil {
		p.count(was.server, was.kind, -1, nil)
		was.kind.lastSeen = now
		delete(p.held, id)
	}
	if is != nil {
		p.held[id] = heldSlot{is, p.typeOf(t.Spec, now)}
		p.count(is, p.held[id].kind, 1, under)
	}
	return true
}

// typeOf returns a task's type, or nil if it fits no server.
func (p *rewards) typeOf(spec *scheduler.Spec, now scheduler.Time) *jobType {
	if !p.server.Covers(spec.Needs) {
		return nil
	}
	shape := p.of(spec)
	kind := p.byShape[shape]
	if kind == nil {
		p.serial++
		kind = &jobType{Type: shape, serial: p.serial, priority: spec.Priority}
		i, _ := slices.BinarySearchFunc(p.types, kind, p.before)
		p.types, p.byShape[shape], p.packer = slices.Insert(p.types, i, kind), kind, nil
	}
	kind.lastSeen = now
	return kind
}

const whyAccepted = "it had been accepted before, and a node had room"

func (p *rewards) admit(r *scheduler.Round, t *scheduler.Task) {
	kind := p.typeOf(t.Spec, r.Now())
	if kind == nil || t.Width() > 1 {
		if wasAccepted(t) {
			r.Start(t, r.FitHome(t), whyAccepted)
		} else {
			r.Reject(t, "the policy takes single tasks that fit the commonest own host; that has "+p.server.String())
		}
		return
	}
	if p.dynamic {
		kind.offered = 1
		defer func() { kind.offered = 0 }()
	}
	p.reassign(r.Now())
	s, under := p.freeSlot(kind, func(s *server) bool { return hasRoom(s.Node, t) })
	switch {
	case s != nil && r.Start(t, whole(s.Node, t), "a slot was kept for its type"):
		p.recount(t.ID, t, under, r.Now())
		kind.offered--
	case !wasAccepted(t):
		r.Reject(t, "no slot was free for its type, and the policy keeps no queue")
	case r.Start(t, r.FitHome(t), whyAccepted):
		p.recount(t.ID, t, &p.unknown, r.Now())
		kind.offered--
	}
}

// refill moves a task from the Reject group into a slot of the Accept group that has been freed.
func (p *rewards) refill(r *scheduler.Round, freed heldSlot) {
	p.reassign(r.Now())
	to, under := p.freeSlot(freed.kind, func(s *server) bool { return s == freed.server })
	if to == nil {
		return
	}
	for _, from := range p.rejected(freed.kind) {
		for _, run := range from.Runs {
			if t := run.Task; p.held[t.ID] == (heldSlot{from, freed.kind}) && r.Move(t, whole(to.Node, t), "its node is to be emptied, and a slot for its type became free") {
				p.recount(t.ID, t, under, r.Now())
				return
			}
		}
	}
}

// reassign partitions the servers for the present demand.
func (p *rewards) reassign(now scheduler.Time) {
	p.types = slices.DeleteFunc(p.types, func(kind *jobType) bool {
		idle := !kind.declared && kind.running+kind.offered == 0 && now.Sub(kind.lastSeen) > p.memory
		if idle {
			delete(p.byShape, kind.Type)
			p.packer = nil
		}
		return idle
	})
	if p.packer == nil {
		types := make([]packing.Type, len(p.types))
		for j, kind := range p.types {
			types[j] = kind.Type
		}
		p.packer = packing.New(p.capacity(), types)
	}
	spare, demand := p.spare, make([]int, len(p.types))
	if spare < 0 {
		spare = int(math.Ceil(math.Pow(math.Log(float64(max(len(p.byNode), 1))), 1.1)))
	}
	for j, kind := range p.types {
		demand[j] = kind.running + kind.offered + spare
	}
	p.match(p.packer.Partition(demand, len(p.byNode)), p.layoutOf)
}

func (p *rewards) layoutOf(c packing.Configuration) *layout {
	key := make([]byte, 0, 64)
	for j, count := range c {
		if count > 0 {
			key = binary.AppendUvarint(binary.AppendUvarint(key, uint64(p.types[j].serial)), uint64(count))
		}
	}
	if l := p.layouts[string(key)]; l != nil {
		return l
	}
	if len(p.layouts) > 4*(len(p.byNode)+len(p.types)) {
		maps.DeleteFunc(p.layouts, func(_ string, l *layout) bool { return len(l.servers)+l.vacant == 0 })
	}
	l := &layout{key: string(key), slots: map[*jobType]int{}}
	for j, count := range c {
		if count > 0 {
			l.slots[p.types[j]] = count
		}
	}
	p.layouts[l.key] = l
	return l
}
