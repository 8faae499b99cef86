package dashboard

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// patched does what the page does.
func patched(list []int, p patch) []int {
	next := make([]int, p.Length)
	copy(next, list)
	for _, s := range p.Spans {
		copy(next[s.At:], s.Values.([]int))
	}
	return next
}

func TestAPatchUpdatesEveryEarlierRevision(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var list tracked[int]
		revisions := [][]int{nil}
		for _, values := range rapid.SliceOf(rapid.SliceOf(rapid.IntRange(1, 3))).Draw(t, "revisions") {
			list.set(values, uint32(len(revisions)))
			revisions = append(revisions, values)
			for revision, earlier := range revisions {
				if got := patched(earlier, list.since(uint32(revision))); !slices.Equal(got, values) {
					t.Fatalf("revision %d becomes %v, want %v", revision, got, values)
				}
			}
		}
	})
}

func TestAPatchHoldsOnlyWhatChanged(t *testing.T) {
	var list tracked[int]
	list.set([]int{1, 2, 3, 4}, 1)
	list.set([]int{1, 9, 3, 4, 5}, 2)
	if got, want := patched(nil, list.since(1)), []int{0, 9, 0, 0, 5}; !slices.Equal(got, want) {
		t.Errorf("the patch holds %v, want %v", got, want)
	}
}
