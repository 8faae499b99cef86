package gossip

import (
	"cmp"
	"net/netip"
	"slices"
	"sync"
)

// view turns news of lives into news of members: of the lives of one name that
// seem alive, the newest speaks for it.
type view struct {
	// reporting orders changes and their reports. mu is free during a report, so
	// that the callback may read the view.
	reporting sync.Mutex
	onChange  func(Member)

	mu sync.Mutex
	// lives holds each name's lives, oldest first. Fresh news of a life replaces
	// its pointer, which voids any verdict on the news before.
	lives map[string][]*life
}

func newView(onChange func(Member)) *view {
	return &view{onChange: onChange, lives: map[string][]*life{}}
}

func (v *view) alive(l life) {
	v.change(l.name, func(lives []*life) []*life {
		at, known := slices.BinarySearchFunc(lives, l.started, func(other *life, started int64) int {
			return cmp.Compare(other.started, started)
		})
		if known {
			lives[at] = &l
			return lives
		}
		return slices.Insert(lives, at, &l)
	})
}

// dead removes a life, unless there has been news of it since find returned it.
func (v *view) dead(l *life) {
	v.change(l.name, func(lives []*life) []*life {
		return slices.DeleteFunc(lives, func(other *life) bool { return other == l })
	})
}

func (v *view) change(name string, edit func([]*life) []*life) {
	v.reporting.Lock()
	defer v.reporting.Unlock()

	v.mu.Lock()
	before := newest(v.lives[name])
	lives := edit(v.lives[name])
	if v.lives[name] = lives; len(lives) == 0 {
		delete(v.lives, name)
	}
	after := newest(lives)
	v.mu.Unlock()

	switch {
	case v.onChange == nil:
	case after != nil && (before == nil || before.started < after.started):
		v.onChange(after.member(true))
	case before != nil && after == nil:
		v.onChange(before.member(false))
	case before != nil && after.started < before.started: // as when a clock was set back between lives
		v.onChange(before.member(false))
		v.onChange(after.member(true))
	}
}

func newest(lives []*life) *life {
	if len(lives) == 0 {
		return nil
	}
	return lives[len(lives)-1]
}

// mute ends the reports.
func (v *view) mute() {
	v.reporting.Lock()
	defer v.reporting.Unlock()
	v.onChange = nil
}

// find returns the latest news of a life that seems alive, or nil.
func (v *view) find(id lifeID) *life {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, l := range v.lives[id.name] {
		if l.lifeID == id {
			return l
		}
	}
	return nil
}

func (v *view) hasMemberAt(address netip.AddrPort) bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, lives := range v.lives {
		if newest(lives).address == address {
			return true
		}
	}
	return false
}

func (v *view) members() []Member {
	v.mu.Lock()
	defer v.mu.Unlock()
	members := make([]Member, 0, len(v.lives))
	for _, lives := range v.lives {
		members = append(members, newest(lives).member(true))
	}
	slices.SortFunc(members, func(a, b Member) int { return cmp.Compare(a.Name, b.Name) })
	return members
}
