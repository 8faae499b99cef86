package units

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

type value[T any] interface {
	*T
	Set(string) error
	MarshalText() ([]byte, error)
}

func reads[T comparable, P value[T]](t *testing.T, good map[string]T, bad ...string) {
	t.Helper()
	for text, want := range good {
		var got T
		if err := P(&got).Set(text); err != nil || got != want {
			t.Errorf("%q gives %v, %v; want %v", text, got, err, want)
		}
	}
	for _, text := range bad {
		if err := P(new(T)).Set(text); err == nil || !strings.Contains(err.Error(), "write one like") {
			t.Errorf("%q gives the error %v", text, err)
		}
	}
}

func survivesText[T comparable, P value[T]](t *testing.T, v T) {
	t.Helper()
	text, _ := P(&v).MarshalText()
	reads[T, P](t, map[string]T{string(text): v})
}

func TestSizes(t *testing.T) {
	reads(t, map[string]Size{"0": 0, "512": 512, "64MiB": 64 << 20, "1.5 GiB": 3 << 29, "2gb": 2e9}, "", "-1", "1,5GiB", "lots", "9EiB", "1Gbit")
}

func TestRates(t *testing.T) {
	reads(t, map[string]Rate{"1Gbit": 125e6, "100mbit/s": 12.5e6, "8bit": 1}, "", "100", "1GB", "-1Gbit", "bit")
}

func TestDurations(t *testing.T) {
	hours := func(n time.Duration) Duration { return Duration(n * time.Hour) }
	reads(t, map[string]Duration{"0": 0, "3600s": hours(1), "1h60m": hours(2), "30d": hours(720), "2d12h": hours(60)},
		"", "90", "-1s", "01:00:00", "d", "1.5d", "1d-1h", "99999d2000000h")
}

func TestWhatIsWrittenReadsBack(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		survivesText(t, Size(random.Int64N(1<<50)))
		survivesText(t, Rate(random.Int64N(1<<40))/8)
		survivesText(t, Duration(random.Int64()))
	}
}

func FuzzSet(f *testing.F) {
	for _, seed := range []string{"64MiB", "1Gbit", "2d12h", "1e99"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var s Size
		var r Rate
		var d Duration
		if _, _, _ = s.Set(text), r.Set(text), d.Set(text); s < 0 || !(r >= 0) || d < 0 {
			t.Errorf("%q gives %v, %v and %v", text, s, r, d)
		}
	})
}
