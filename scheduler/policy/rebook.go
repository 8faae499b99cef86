package policy

import (
	"cmp"
	"slices"
	"time"

	"github.com/drover-sched/drover/scheduler"
)

// Both kinds of rebooking move only bookings that have not begun, and all or
// nothing, so that an accepted task never loses its place.

// makeRoomTries is how many bookings are moved, one at a time, for one request.
const makeRoomTries = 10

func useReactive(s *Setup) { s.booker().makesRoom = true }

func usePreventive(s *Setup) {
	b := s.booker()
	b.packEvery = b.slot * time.Duration(s.Int("slots", 30, 1, 1e6, "slots between repackings"))
}

// movable returns the bookings that start after now.
func (b *booker) movable(now scheduler.Time) (all []*booking) {
	for _, c := range b.calendars {
		for _, held := range c.future {
			if held.Start > now {
				all = append(all, held)
			}
		}
	}
	return all
}

// makeRoom books a task in the place of another, if that one fits elsewhere. It
// tries those first that have the most time to spare.
func (b *booker) makeRoom(r *scheduler.Round, t *scheduler.Task) bool {
	now := r.Now()
	earliest, _ := t.Window()
	rivals := slices.DeleteFunc(b.movable(now), func(held *booking) bool { return held.End <= earliest || held.Start >= due(t) })
	spare := func(held *booking) scheduler.Time {
		from, _ := held.task.Window()
		return due(held.task) - max(now, from) - (held.End - held.Start)
	}
	slices.SortFunc(rivals, func(a, b *booking) int {
		return cmp.Or(cmp.Compare(spare(b), spare(a)), cmp.Compare(a.task.ID, b.task.ID))
	})
	for _, rival := range rivals[:min(len(rivals), makeRoomTries)] {
		if b.rebook(r, []*booking{rival}, t, rival.task) {
			return true
		}
	}
	return false
}

// pack books all future bookings again from time to time, which closes the gaps between them.
func (b *booker) pack(r *scheduler.Round) {
	if b.packEvery == 0 {
		return
	}
	now := r.Now()
	if now >= b.packAt {
		all := b.movable(now)
		slices.SortFunc(all, (*booking).compare)
		tasks := make([]*scheduler.Task, len(all))
		for i, held := range all {
			tasks[i] = held.task
		}
		b.rebook(r, all, tasks...)
		b.packAt = now.Add(b.packEvery - now.Sub(0)%b.packEvery)
	}
	if len(b.bookings)+len(b.arrived) > 0 {
		r.WakeAt(b.packAt)
	}
}

// rebook lifts bookings and books tasks in order, or leaves everything as it was.
func (b *booker) rebook(r *scheduler.Round, lifted []*booking, tasks ...*scheduler.Task) bool {
	for _, held := range lifted {
		held.lift()
	}
	var places []*booking
	for _, t := range tasks {
		place := b.find(t, r.Now())
		if !place.inTime() {
			break
		}
		place.hold()
		places = append(places, place)
	}
	if len(places) == len(tasks) {
		b.commit(r, places...)
		return true
	}
	for _, place := range places {
		place.lift()
	}
	for _, held := range lifted {
		held.hold()
	}
	return false
}
