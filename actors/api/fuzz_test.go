package api_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/drover-sched/drover/actors/api"
)

func FuzzLogPosition(f *testing.F) {
	for _, text := range []string{"0.0", "7.1024", "9223372036854775807.9223372036854775808", "1.-1"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		at, err := api.ParseLogPosition(text)
		if err != nil {
			return
		}
		if again, err := api.ParseLogPosition(at.String()); err != nil || again != at || at.Offset < 0 {
			t.Errorf("%q gives %v, and that gives %v, %v", text, at, again, err)
		}
	})
}

// Results come back as they were packed, and with a byte changed they never come back otherwise.
func FuzzResults(f *testing.F) {
	f.Add([]byte("result"), uint(30), byte(0))
	f.Add(bytes.Repeat([]byte("row\n"), 100), uint(30), byte(1))
	f.Fuzz(func(t *testing.T, content []byte, at uint, flip byte) {
		from, to := t.TempDir(), t.TempDir()
		if err := os.WriteFile(filepath.Join(from, "out"), content, 0o600); err != nil {
			t.Fatal(err)
		}
		var packed bytes.Buffer
		if err := api.PackResults(t.Context(), &packed, from, nil); err != nil {
			t.Fatal(err)
		}
		packed.Bytes()[at%uint(packed.Len())] ^= flip
		err := api.UnpackResults(&packed, to)
		if err != nil && flip != 0 {
			return
		}
		if got, _ := os.ReadFile(filepath.Join(to, "out")); err != nil || !bytes.Equal(got, content) {
			t.Errorf("%q came back as %q: %v", content, got, err)
		}
	})
}
