package actors

import (
	"slices"

	"github.com/drover-sched/drover/scheduler"
)

// prune drops the records of forgotten tasks, and of VMs that were released before
// any retained task came. What remains replays to the same state.
func (l *ledger) prune() {
	needed := l.neededRecords()
	var history []scheduler.Record
	var positions []uint64
	carried := map[scheduler.PoolID]*scheduler.Carried{}
	poolOf := map[scheduler.NodeID]scheduler.PoolID{}
	for i, record := range l.History {
		var pool scheduler.PoolID // whose totals the record adds to
		var serial int
		switch c := record.Change.(type) {
		case *scheduler.NodeJoined:
			poolOf[c.Node] = c.Pool
		case *scheduler.Released:
			pool = poolOf[c.Node]
		case *scheduler.VMRequested:
			pool, serial = c.Pool, c.Serial
		case *scheduler.Carried:
			pool, serial = c.Pool, c.Serial
		}
		if !needed(i, record) {
			if pool == "" {
				continue
			}
			if c := carried[pool]; c != nil {
				c.Serial = max(c.Serial, serial)
				continue
			}
			// It takes the place of the first that it stands for, so no reader of the history meets both.
			carried[pool] = &scheduler.Carried{Pool: pool, Serial: serial}
			record.Change = carried[pool]
		}
		history, positions = append(history, record), append(positions, l.Positions[i])
	}
	if len(carried) > 0 {
		rest, err := scheduler.Replay(history)
		if err != nil {
			return // a history that is too long does less harm than one that cannot be replayed
		}
		now := l.History[len(l.History)-1].At
		for pool, c := range carried {
			c.Spent = l.state.Pool(pool).Spent(now) - rest.Pool(pool).Spent(now)
		}
	}
	l.History, l.Positions = history, positions
	l.prunings.Add(1)
}

// neededRecords returns a test of the history's records. Of the notes of forgetting
// it passes the one with the highest id, so that ids are not used again.
func (l *ledger) neededRecords() func(i int, record scheduler.Record) bool {
	retained := func(record scheduler.Record) bool {
		return l.state.Task(record.Task()) != nil || l.state.Array(record.Task()) != nil
	}
	oldest := slices.IndexFunc(l.History, retained)
	var highest scheduler.TaskID
	releasedAt := map[scheduler.NodeID]int{}
	for i, record := range l.History {
		switch c := record.Change.(type) {
		case *scheduler.Forgotten:
			highest = max(highest, c.Last)
		case *scheduler.VMReleased:
			if oldest < 0 || i < oldest {
				releasedAt[c.Node] = i
			}
		}
	}
	return func(i int, record scheduler.Record) bool {
		switch c := record.Change.(type) {
		case *scheduler.Forgotten:
			return c.Last == highest
		case *scheduler.Carried:
			return false // it is made anew
		}
		if record.Task() != 0 {
			return retained(record)
		}
		end, released := releasedAt[record.Node()]
		return !released || i > end
	}
}
