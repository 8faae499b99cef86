package worker

import (
	"io"
	"strings"
	"testing"
)

func FuzzParseArgs(f *testing.F) {
	f.Add("--state=4096 --hot 1 --duration=1s --files=2 --moves=1 --witness=dir --scattered")
	f.Fuzz(func(t *testing.T, line string) {
		c, err := parseArgs(strings.Fields(line), io.Discard)
		if err != nil {
			return
		}
		if again, err := parseArgs(c.Args(), io.Discard); err != nil || again != c {
			t.Errorf("%+v is read back as %+v, %v", c, again, err)
		}
	})
}

func FuzzParseStretches(f *testing.F) {
	f.Add("7@private-1@123", make([]byte, stretchBytes+1))
	f.Fuzz(func(t *testing.T, name string, data []byte) {
		if stretches, ok := parseStretches(name, data); ok && len(stretches) != len(data)/stretchBytes {
			t.Errorf("%d bytes hold %d stretches", len(data), len(stretches))
		}
	})
}
