package sheet

import (
	"strings"
	"testing"
)

func FuzzHeaders(f *testing.F) {
	for _, text := range []string{"\ufeffJobs, 2024\r\nsubmit;runtime\r\n1;2\r\n", "a\tb\r1\t2\r", "a,b\n\"1,2\n"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, file string) {
		text, err := ReadText(strings.NewReader(file), int64(len(file)), 1<<20)
		if err != nil {
			return
		}
		for h := range Headers(text) {
			above, found := strings.CutSuffix(text, h.Text+h.Body)
			if !found || strings.Count(above, "\n")+1 != h.Line || !h.Fits(h.Cells) {
				t.Fatalf("%q has no header %+v", text, h)
			}
			if _, err := h.Rows().ReadAll(); err != nil && !strings.HasPrefix(h.Locate(err).Error(), "line ") {
				t.Errorf("the error names no line: %v", h.Locate(err))
			}
		}
	})
}
