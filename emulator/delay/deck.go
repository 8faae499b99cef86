package delay

import (
	"math/bits"
	"math/rand/v2"
)

// classes sorts measurements by the size of their task's state, one class for each power of two.
type classes[T any] [65][]T

func classOf(stateBytes int64) int { return bits.Len64(uint64(stateBytes)) }

func (c *classes[T]) add(stateBytes int64, item T) {
	class := classOf(stateBytes)
	c[class] = append(c[class], item)
}

// nearest returns the class closest to a size that is not empty, or -1.
func (c *classes[T]) nearest(stateBytes int64) int {
	want := classOf(stateBytes)
	for distance := range c {
		for _, class := range [2]int{want + distance, want - distance} {
			if class >= 0 && class < len(c) && len(c[class]) > 0 {
				return class
			}
		}
	}
	return -1
}

// deck deals measurements like cards: each once before any comes again. Delays
// are skewed, and independent draws would miss or repeat the few that weigh most.
type deck[T any] struct {
	items []T
	order []int
}

func (d *deck[T]) deal(random *rand.Rand) *T {
	if len(d.order) == 0 {
		d.order = random.Perm(len(d.items))
	}
	item := &d.items[d.order[0]]
	d.order = d.order[1:]
	return item
}

// decks holds a deck for each class.
type decks[T any] struct {
	classes *classes[T]
	decks   [65]deck[T]
}

// deal returns a measurement from the class nearest to a size. There must be one.
func (d *decks[T]) deal(stateBytes int64, random *rand.Rand) *T {
	class := d.classes.nearest(stateBytes)
	d.decks[class].items = d.classes[class]
	return d.decks[class].deal(random)
}
