package scheduler

import (
	"iter"
	"maps"
	"slices"
)

const idsPerPage = 128

// TaskMap holds a value for each of some tasks. Ids count up, so it keeps
// neighbours on one page, where they share cache lines and are in order already.
// The zero value is empty.
type TaskMap[T any] struct {
	pages map[TaskID]*page[T]
	// newest is the page that was last added. It stays while empty, since more ids are to come.
	newest *page[T]
	// recent spares most look-ups the map. It has pages by the end of their numbers.
	recent [256]*page[T]
}

type page[T any] struct {
	number TaskID
	count  int
	values [idsPerPage]*T
}

// pageOf returns the page that an id belongs on, or nil.
func (m *TaskMap[T]) pageOf(id TaskID) *page[T] {
	number := id / idsPerPage
	if p := m.recent[uint8(number)]; p != nil && p.number == number {
		return p
	}
	return m.pages[number]
}

// Get returns a task's value, or nil.
func (m *TaskMap[T]) Get(id TaskID) *T {
	if p := m.pageOf(id); p != nil {
		return p.values[id%idsPerPage]
	}
	return nil
}

// Set gives a task a value, which must not be nil.
func (m *TaskMap[T]) Set(id TaskID, value *T) {
	p := m.pageOf(id)
	if p == nil {
		p = m.addPage(id / idsPerPage)
	}
	if p.values[id%idsPerPage] == nil {
		p.count++
	}
	p.values[id%idsPerPage] = value
}

func (m *TaskMap[T]) addPage(number TaskID) *page[T] {
	if m.pages == nil {
		m.pages = map[TaskID]*page[T]{}
	} else if m.newest.count == 0 {
		m.dropPage(m.newest)
	}
	m.newest = &page[T]{number: number}
	m.pages[number], m.recent[uint8(number)] = m.newest, m.newest
	return m.newest
}

func (m *TaskMap[T]) dropPage(p *page[T]) {
	delete(m.pages, p.number)
	if m.recent[uint8(p.number)] == p {
		m.recent[uint8(p.number)] = nil
	}
}

// Delete removes a task's value, if it has one.
func (m *TaskMap[T]) Delete(id TaskID) {
	p := m.pageOf(id)
	if p == nil || p.values[id%idsPerPage] == nil {
		return
	}
	p.values[id%idsPerPage] = nil
	if p.count--; p.count == 0 && p != m.newest {
		m.dropPage(p)
	}
}

// Values yields the values by rising id. The map must not change under the loop.
func (m *TaskMap[T]) Values() iter.Seq[*T] {
	return func(yield func(*T) bool) {
		for _, number := range slices.Sorted(maps.Keys(m.pages)) {
			for _, value := range &m.pages[number].values {
				if value != nil && !yield(value) {
					return
				}
			}
		}
	}
}
