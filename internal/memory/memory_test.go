package memory

import "testing"

func TestWarmReadsEachLineAndTheLastByte(t *testing.T) {
	var value [150]byte
	value[0], value[64], value[128], value[149] = 1, 2, 4, 8
	var w Warmer
	Warm(&w, &[Batch]*[150]byte{3: &value})
	if w.sum != 15 {
		t.Errorf("it read the marks %04b, want all four once", w.sum)
	}
}

func TestSparesReturnTheLatestFirstAndEachOnce(t *testing.T) {
	var spares Spares[int]
	first, second := new(1), new(2)
	spares.Put(first)
	spares.Put(second)
	if a, b, c := spares.Take(), spares.Take(), spares.Take(); a != second || b != first || *c != 0 {
		t.Errorf("took %d, %d and %d; want 2, 1 and a new one", *a, *b, *c)
	}
}
