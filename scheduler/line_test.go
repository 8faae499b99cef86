package scheduler

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestALineYieldsInOrderWhileItChanges(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	l, lastID := newLine(), TaskID(0)
	var model []waiter
	insert := func() {
		lastID++
		w := waiter{random.IntN(3), random.Int64N(4), lastID, &Task{}}
		l.insert(w)
		i := slices.IndexFunc(append(slices.Clone(model), waiter{priority: -1}), w.before)
		model = slices.Insert(model, i, w)
	}
	for range 200 {
		for range random.IntN(20) {
			insert()
		}
		last := waiter{priority: math.MaxInt}
		for w := range l.from(last) {
			if want := model[slices.IndexFunc(model, last.before)]; w != want {
				t.Fatalf("after %+v came %+v, want %+v", last, w, want)
			}
			last = w
			switch i := random.IntN(len(model)); random.IntN(20) {
			case 0:
				insert()
			case 1, 2:
				l.remove(model[i])
				model = slices.Delete(model, i, i+1)
			}
		}
		if slices.ContainsFunc(model, last.before) {
			t.Fatalf("the loop ended at %+v, before the end of the line", last)
		}
		if len(model) > 0 && l.head != model[0] {
			t.Fatalf("the head is %+v, want %+v", l.head, model[0])
		}
	}
}
