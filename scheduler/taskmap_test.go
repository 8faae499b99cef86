package scheduler

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestTaskMapAgreesWithAMap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var got TaskMap[TaskID]
	want := map[TaskID]*TaskID{}
	for range 5000 {
		// One id on either side of each page's edge, so that pages often empty.
		id := TaskID(random.IntN(4)*idsPerPage - random.IntN(2))
		if random.IntN(2) == 0 {
			got.Set(id, &id)
			want[id] = &id
		} else {
			got.Delete(id)
			delete(want, id)
		}
		var ids []TaskID
		for value := range got.Values() {
			ids = append(ids, *value)
		}
		if got.Get(id) != want[id] || !slices.Equal(ids, slices.Sorted(maps.Keys(want))) {
			t.Fatalf("after a change to %d it holds %v, want the keys of %v", id, ids, want)
		}
	}
}

func TestTaskMapLetsGoOfEmptyPages(t *testing.T) {
	for _, lag := range []TaskID{0, 3} {
		var m TaskMap[TaskID]
		for id := range TaskID(10 * idsPerPage) {
			m.Set(id, &id)
			m.Delete(id - lag)
		}
		if len(m.pages) != 1 {
			t.Errorf("%d pages hold %d values", len(m.pages), lag)
		}
	}
}
