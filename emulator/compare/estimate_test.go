package compare

import (
	"math"
	"testing"
)

func TestIntervals(t *testing.T) {
	for want, values := range map[string][]float64{
		"3.000 ± 1.963": {1, 2, 3, 4, 5}, "1500 ± 6353": {1000, 2000}, "0.1000 ± 0.0000": {0.1, 0.1, 0.1}, "0 ± 0": {0, 0}, "12.35": {12.3456},
	} {
		if got := estimate(values).String(); got != want {
			t.Errorf("%v gives %s, want %s", values, got, want)
		}
	}
	for freedom, want := range map[int]float64{9: 2.262, 10: 2.228, 19: 2.093, 99: 1.984} {
		if got := student(freedom); math.Abs(got-want) > 5e-4 {
			t.Errorf("t with %d degrees of freedom is %.4f, want %.3f", freedom, got, want)
		}
	}
}
