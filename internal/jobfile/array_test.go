package jobfile

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/drover-sched/drover/scheduler"
)

func FuzzIndexes(f *testing.F) {
	for _, text := range []string{"1-100", "0-90:10", "3, 7,20-25", "5-1", "0-999999999"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var indexes, again Indexes
		if indexes.Set(text) != nil {
			return
		}
		if len(indexes) == 0 || len(indexes) > scheduler.MaxArraySize {
			t.Fatalf("%q gives %d indexes", text, len(indexes))
		}
		indexes = indexes[:min(len(indexes), 1000)]
		if err := again.Set(strings.ReplaceAll(indexes.String(), " ", ",")); err != nil || !slices.Equal(again, indexes) {
			t.Errorf("%v came back as %v: %v", indexes, again, err)
		}
	})
}

func FuzzReadLines(f *testing.F) {
	for _, text := range []string{"a\n\n b \r\nc", "\xff\xfea\x00\n\x00", "a\rb"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		members, _ := readLines(strings.NewReader(text))
		last := 0
		for _, m := range members {
			if m.Index <= last || m.Item == "" || !utf8.ValidString(m.Item) || strings.ContainsAny(m.Item, "\x00\r\n") {
				t.Errorf("%q gives the task %+v", text, m)
			}
			last = m.Index
		}
	})
}
