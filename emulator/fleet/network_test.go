package fleet

import (
	"net/netip"
	"testing"
)

func FuzzDestination(f *testing.F) {
	f.Add([]byte{})
	f.Add(append(make([]byte, 40), 198, 18, 0, 7))
	f.Fuzz(func(t *testing.T, frame []byte) {
		var want netip.Addr
		if len(frame) >= 44 {
			want, _ = netip.AddrFromSlice(frame[40:44])
		}
		if got := destination(frame); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	})
}
