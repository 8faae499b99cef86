package emulator

import "testing"

func TestEveryDifferenceFromAnUnmovedRunIsFound(t *testing.T) {
	lines, files := []string{"a", "b"}, map[string]digest{"out": {1}}
	for want, got := range map[string]output{
		"": {lines, files},
		`it printed "c" where the unmoved run printed "b"`:          {[]string{"a", "c"}, files},
		`it printed nothing more where the unmoved run printed "b"`: {[]string{"a"}, files},
		`it printed "b" where the unmoved run printed nothing more`: {[]string{"a", "b", "b"}, files},
		`it left no file "out"`:                                     {lines, nil},
		`its file "out" differs from that of the unmoved run`:       {lines, map[string]digest{"out": {2}}},
		`it left a file "more", and the unmoved run did not`:        {lines, map[string]digest{"out": {1}, "more": {1}}},
	} {
		if difference := got.differenceFrom(output{lines, files}); difference != want {
			t.Errorf("got %q, want %q", difference, want)
		}
	}
}
