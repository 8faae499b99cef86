package agent

import "testing"

func FuzzParseProgress(f *testing.F) {
	for text, want := range map[string]float64{"0.25\n": 0.25, "25%": 0.25, "step 1/8\nstep 2/8\n": 0.25, "1": 1, "": -1, "3": -1, "0/0": -1, "NaN": -1, "half": -1} {
		if done, ok := parseProgress(text); ok != (want >= 0) || (ok && done != want) {
			f.Errorf("%q reads as %g, %t", text, done, ok)
		}
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if done, ok := parseProgress(text); ok && !(done >= 0 && done <= 1) {
			t.Errorf("%q reads as %g", text, done)
		}
	})
}
