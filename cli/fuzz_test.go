package cli

import (
	"fmt"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/spf13/cobra"
)

func FuzzSweep(f *testing.F) {
	f.Add(uint(1), "64MiB, 1GiB")
	f.Add(uint(0), "live,files,none")
	f.Add(uint(11), "0")
	f.Fuzz(func(t *testing.T, flag uint, list string) {
		sweep := newSweepFlags(&cobra.Command{})
		*sweep[flag%uint(len(sweep))].list = list
		conditions, err := sweep.conditions()
		if (err == nil) != (len(conditions) > 0) || len(conditions) > maxConditions {
			t.Fatalf("%q gives %d conditions and %v", list, len(conditions), err)
		}
		for _, c := range conditions {
			if c.Moves < 1 || c.HotBytes < 1 || c.HotBytes > c.StateBytes || c.DirtyRate < 0 || c.LinkRate < 0 || c.RTT < 0 {
				t.Errorf("%q gives %+v", list, c)
			}
		}
	})
}

func FuzzPrintable(f *testing.F) {
	f.Add("a\x1b[2J\tb\xff")
	f.Fuzz(func(t *testing.T, text string) {
		if got := printable(text); !utf8.ValidString(got) || strings.ContainsFunc(got, unicode.IsControl) {
			t.Errorf("%q reaches the terminal as %q", text, got)
		}
	})
}

func FuzzParseTaskIDs(f *testing.F) {
	f.Add("1 007 9223372036854775807")
	f.Fuzz(func(t *testing.T, line string) {
		args := strings.Fields(line)
		ids, _ := parseTaskIDs(args)
		for i, id := range ids {
			if strings.TrimLeft(fmt.Sprint(id), "0") != strings.TrimLeft(args[i], "0") {
				t.Errorf("%q gives %d", args[i], id)
			}
		}
	})
}
