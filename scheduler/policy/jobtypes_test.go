package policy

import "testing"

func FuzzParseTypes(f *testing.F) {
	f.Add("8x32GiB@96/64x256GiBx8@900/2@0.5")
	f.Fuzz(func(t *testing.T, text string) {
		specs, _ := parseTypes(text)
		for _, spec := range specs {
			if spec.Needs.Cores < 1 || spec.Needs.Memory < 0 || spec.Needs.GPUs < 0 || !(spec.Reward > 0) {
				t.Errorf("%q gives %+v with the reward %v", text, spec.Needs, spec.Reward)
			}
		}
	})
}
