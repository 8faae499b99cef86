package worker

import (
	"bytes"
	"cmp"
	"compress/flate"
	"io"
	"slices"
	"strings"
	"testing"
	"time"
	"unsafe"
)

var configs = map[string]Config{
	"empty":          {},
	"odd sizes":      {State: 70001, Hot: 9001, Duration: time.Millisecond, Seed: 1},
	"all hot":        {State: 1 << 20, Hot: 1 << 30, Duration: 60 * time.Millisecond, Seed: 2},
	"moving window":  {State: 1 << 20, Hot: 100000, DirtyRate: 3 << 20, Duration: 60 * time.Millisecond, Seed: 3},
	"scattered":      {State: 1<<20 + 100, Hot: 9001, Scattered: true, Compressible: true, Duration: 60 * time.Millisecond},
	"light touch":    {State: 1 << 20, Hot: 100000, Touch: 60, Scattered: true, DirtyRate: 3 << 20, Duration: 60 * time.Millisecond},
	"window too big": {State: 64 << 10, Hot: 8 << 10, DirtyRate: 1 << 30, Duration: 2 * time.Millisecond},
}

func TestARunGivesTheExpectedResultAndLastsItsDuration(t *testing.T) {
	for name, c := range configs {
		t.Run(name, func(t *testing.T) {
			parsed, err := parseArgs(c.Args(), io.Discard)
			if err != nil || parsed != c {
				t.Fatalf("arguments came back as %+v, %v", parsed, err)
			}
			var out strings.Builder
			if err := run(c, &out); err != nil {
				t.Fatal(err)
			}
			o := Parse(out.String())
			if err := o.Verify(c); err != nil || o.Digest != unmoved(c) || !o.Filled || len(o.Runs) != 1 {
				t.Fatalf("%v in %q", err, out.String())
			}
			if life := o.Runs[0].Last.Sub(o.Runs[0].First); life < c.Duration {
				t.Errorf("lived %v of %v", life, c.Duration)
			}
			if c.Seed++; o.Verify(c) == nil {
				t.Error("the result passes for another seed")
			}
		})
	}
}

// compute takes the steps one by one, and lets meddle at the state before each.
func compute(p plan, meddle func(state []uint64, n uint64) (take bool)) Digest {
	state := make([]uint64, p.words)
	p.fill(state, headerWords, p.words)
	for n := range p.steps {
		if meddle(state, n) {
			p.step(state, n)
		}
	}
	return sum(state, headerWords, p.words)
}

func TestEveryFaultChangesTheResult(t *testing.T) {
	for _, rate := range []int64{0, 400 << 10} {
		c := Config{State: 8 * page, Hot: 3 * page, DirtyRate: rate, Duration: 200 * time.Millisecond, Seed: 7}
		p, want := c.plan(), unmoved(c)
		if got := compute(p, func([]uint64, uint64) bool { return true }); got != want || p.steps < 8 {
			t.Fatalf("%d undisturbed steps give %v, not %v", p.steps, got, want)
		}
		for at := range p.steps {
			check := func(fault string, meddle func(state []uint64) bool) {
				if compute(p, func(state []uint64, n uint64) bool { return n != at || meddle(state) }) == want {
					t.Errorf("rate %d, step %d: %s goes unnoticed", rate, at, fault)
				}
			}
			check("a skipped step", func([]uint64) bool { return false })
			check("a repeated step", func(s []uint64) bool { p.step(s, at); return true })
			for first := 0; first < p.words; first += pageWords {
				check("a lost page", func(s []uint64) bool { clear(s[first:][:pageWords]); return true })
				check("a flipped bit", func(s []uint64) bool { s[first+pageWords-1] ^= 1 << 63; return true })
				if from, to := p.bounds(int(at) % p.windows); first+pageWords > from && first < to {
					check("a stale page", func(s []uint64) bool {
						stale := slices.Clone(s[first:][:pageWords])
						p.step(s, at)
						copy(s[first:], stale)
						return false
					})
				}
			}
		}
	}
}

func TestTheStateIsIncompressible(t *testing.T) {
	p := Config{State: 256 << 10, Hot: 128 << 10, Duration: time.Second}.plan()
	var last []uint64
	compute(p, func(state []uint64, _ uint64) bool { last = state; return true })
	var packed bytes.Buffer
	w, _ := flate.NewWriter(&packed, flate.DefaultCompression)
	n, _ := w.Write(unsafe.Slice((*byte)(unsafe.Pointer(&last[0])), len(last)*wordBytes))
	if err := w.Close(); err != nil || packed.Len() < n*99/100 {
		t.Errorf("%d bytes compress to %d, %v", n, packed.Len(), err)
	}
}

func TestStepsDirtyAtTheRateAskedFor(t *testing.T) {
	p := Config{State: 64 << 20, Hot: 16 << 20, DirtyRate: 100 << 20, Duration: 10 * time.Second}.plan()
	if dirtied := p.steps * uint64(p.window) * wordBytes >> 20; dirtied < 990 || dirtied > 1010 {
		t.Errorf("the steps rewrite %d MiB, not 1000", dirtied)
	}
}

func TestBadArgumentsAreRefused(t *testing.T) {
	for _, arg := range []string{"--state=-1", "--state=9999999999999", "--hot=much", "--colour=red", "extra"} {
		if _, err := parseArgs([]string{arg}, io.Discard); err == nil {
			t.Errorf("%s was accepted", arg)
		}
	}
}

const rolledBack = `filled
run index=0 first_ns=1 last_ns=2 stall_ns=3
run index=1 first_ns=4 last_ns=5 stall_ns=6
a line from someone else
run index=1 first_ns=4 last_ns=7 stall_ns=8
result digest=00000000000000ff steps=1`

func TestParse(t *testing.T) {
	o := Parse(rolledBack)
	want := []Run{{0, time.Unix(0, 1), time.Unix(0, 2), 3}, {1, time.Unix(0, 4), time.Unix(0, 7), 8}}
	if !o.Filled || o.Finished || !slices.Equal(o.Runs, want) {
		t.Errorf("before the last line is whole: %+v", o)
	}
	if o = Parse(rolledBack + "2\n"); !o.Finished || o.Digest != 255 || o.Steps != 12 {
		t.Errorf("after: %+v", o)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(rolledBack + "\n")
	f.Fuzz(func(t *testing.T, text string) {
		if runs := Parse(text).Runs; !slices.IsSortedFunc(runs, func(a, b Run) int { return cmp.Compare(a.Index, b.Index) }) {
			t.Errorf("runs out of order: %v", runs)
		}
	})
}

// unmoved returns the result of a worker that is never moved.
func unmoved(c Config) Digest {
	p := c.plan()
	return p.expected(p.steps)
}
