package agent

import (
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func FuzzParseGPUs(f *testing.F) {
	f.Add("0,GPU-8f,MIG-1/2,-1,3")
	f.Fuzz(func(t *testing.T, list string) {
		gpus := parseGPUs(list)
		if !strings.HasPrefix(list, strings.Join(gpus, ",")) || slices.Contains(gpus, "") || slices.Contains(gpus, "-1") {
			t.Errorf("%q gives %q", list, gpus)
		}
	})
}

func FuzzParseSignal(f *testing.F) {
	f.Add("TERM")
	f.Add("sigusr1")
	f.Fuzz(func(t *testing.T, name string) {
		if sig, err := ParseSignal(name); err == nil && !strings.HasSuffix(strings.ToUpper(name), unix.SignalName(sig)[len("SIG"):]) {
			t.Errorf("%q gives %v", name, sig)
		}
	})
}
