package guard

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

// A task chooses its own name, and must not be able to hide behind it.
func FuzzParseStat(f *testing.F) {
	for _, name := range []string{"sh", "a) Z 1 1 (b", "\n)"} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		parseStat([]byte(name))
		line := fmt.Sprintf("9 (%s) S 1 9 7 0 -1 0 0 0 0 0 1 2 3 4 20 0 1 0 555 4096 6 0\n", name)
		if got, want := parseStat([]byte(line)), (stat{"S", 7, 555, 6 * int64(os.Getpagesize()), 10}); got != want {
			t.Errorf("%q gives %+v", line, got)
		}
	})
}

func FuzzCounter(f *testing.F) {
	f.Add("Pss_File: 12 kB\nRss:", int64(34))
	f.Fuzz(func(t *testing.T, others string, n int64) {
		got := counter(fmt.Appendf(nil, "%s\nPss:  %d kB\n", others, n), "Pss:")
		if got != n && !strings.Contains(others, "Pss:") {
			t.Errorf("got %d in place of %d", got, n)
		}
	})
}
