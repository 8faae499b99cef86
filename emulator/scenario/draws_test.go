package scenario

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/drover-sched/drover/internal/units"
)

func resolveText(text string) (Experiment, error) {
	variants, err := ParseVariants([]byte(text))
	if err != nil {
		return Experiment{}, err
	}
	return variants[0].Resolve()
}

func TestShapesOfDraws(t *testing.T) {
	for text, want := range map[string]struct {
		mean   float64
		values int // distinct ones, or 0 for very many
	}{
		"7s": {7, 1}, "uniform 10s..20s": {15, 0}, "uniform 10s..21s step 5s": {15, 3}, "doubling 1s..33s": {10.5, 6},
		"exponential 10s": {10, 0}, "1s..100s": {99 / math.Log(100), 0},
	} {
		var r Range[units.Duration]
		if err := r.Set(text); err != nil {
			t.Fatal(err)
		}
		const draws = 50_000
		random, seen, mean := rand.New(rand.NewPCG(1, 0)), map[units.Duration]bool{}, 0.0
		for range draws {
			d := r.draw(random)
			seen[d], mean = true, mean+d.Std().Seconds()/draws
		}
		if math.Abs(mean/want.mean-1) > 0.02 || (len(seen) != want.values && (want.values > 0 || len(seen) < draws/2)) {
			t.Errorf("%s has the mean %g and %d values, want %+v", text, mean, len(seen), want)
		}
	}
}

func FuzzRange(f *testing.F) {
	for _, text := range []string{"1", "1..9", "uniform 0..9 step 2", "doubling 3..2147483647", "exponential 5"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var r, again Range[Count]
		if r.Set(text) != nil {
			return
		}
		if err := again.Set(r.String()); err != nil || again != r {
			t.Errorf("%q is written as %q, which reads as %v, error %v", text, r, again, err)
		}
		if got := r.draw(rand.New(rand.NewPCG(1, 0))); got > r.most() || (got < r.Low && r.Shape != Exponential) {
			t.Errorf("%q gives %d", text, got)
		}
	})
}

func TestAMixDrawsKindsByWeightAndInherits(t *testing.T) {
	e, err := resolveText(`workload: {tasks: [{count: 4000, gap: 1s, runtime: 1m, estimate_factor: 2, state: 1MiB,
    mix: [{weight: 3}, {name: wide, cores: 8, runtime: 2m, priority: 1}]}]}`)
	if err != nil {
		t.Fatal(err)
	}
	wide := 0
	for _, task := range e.Tasks {
		isWide := strings.HasPrefix(task.Name, "wide-")
		if isWide {
			wide++
		}
		if task.Estimate != 2*task.Runtime || task.StateBytes != 1<<20 || isWide != (task.Cores == 8) || isWide != (task.Priority == 1) || isWide != (task.Runtime == 2*time.Minute) {
			t.Fatalf("%+v is of neither kind", task)
		}
	}
	if wide < 900 || wide > 1100 {
		t.Errorf("%d of 4000 tasks are wide, want about 1000", wide)
	}
}

func TestSpeedsGoRoundTheNodes(t *testing.T) {
	e, err := resolveText(`{private: 4, speeds: {private: [2, uniform 0.5..1]}, workload: {tasks: [{runtime: 1s}]}}`)
	if err != nil {
		t.Fatal(err)
	}
	h := e.Hosts(e.Pools[0])
	if h[0].Speed != 2 || h[2].Speed != 2 || h[1].Speed == h[3].Speed || min(h[1].Speed, h[3].Speed) < 0.5 || max(h[1].Speed, h[3].Speed) > 1 {
		t.Errorf("the hosts are %+v", h)
	}
}

const swept = `sweep:
  size:
    small: {nodes: 1, cores: 2}
    large:
      nodes: 5
      cores: uniform 8..8
  order: [easy, "sjnf:max-wait=1h"]
policy: fcfs-fr+$order
private: $size.nodes
workload:
  tasks: [{name: $HOME $other, cores: $size.cores, runtime: 1s}]
`

func TestASweepGivesEveryCombination(t *testing.T) {
	variants, err := ParseVariants([]byte(swept))
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, v := range variants {
		g := v.Workload.Tasks[0]
		got = append(got, strings.Join([]string{v.Choices[0].Name, v.Policy, Exactly(Count(*v.Private)).String(), g.Cores.String(), g.Name}, "|"))
	}
	if want := []string{
		"small|fcfs-fr+easy|1|2|$HOME $other", "small|fcfs-fr+sjnf:max-wait=1h|1|2|$HOME $other",
		"large|fcfs-fr+easy|5|uniform 8|$HOME $other", "large|fcfs-fr+sjnf:max-wait=1h|5|uniform 8|$HOME $other",
	}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestBadWorkloadsAndSweepsAreRefused(t *testing.T) {
	tasks := func(list string) string { return "workload: {tasks: [" + list + "]}" }
	for text, want := range map[string]string{
		swept + "polcy: easy":                                                  `line 12: unknown key "polcy"`,
		"sweep: {gap: [1s]}\n" + tasks("{runtime: 1s}"):                        "used nowhere",
		"sweep: {gap: 1s}":                                                     "has no values",
		"speeds: {public: [2]}\n" + tasks("{runtime: 1s}"):                     "no owned pool",
		"policy: easy+eft\n" + tasks("{runtime: 1s}"):                          "decides itself",
		"policy: eft+slack\n" + tasks("{runtime: 1s}"):                         "no other placement",
		"policy: dra:types=2@\n" + tasks("{runtime: 1s}"):                      "cannot read the type",
		"policy: lspi:model=absent.json\n" + tasks("{runtime: 1s}"):            "check the path",
		tasks("{runtime: exponential 1s..2s}"):                                 "the mean",
		tasks("{runtime: 1s..2s step 1s}"):                                     "that step",
		tasks("{runtime: 1s, runtime_factor: 2}"):                              "give an estimate",
		tasks("{runtime: 1s, mix: [{count: 2}]}"):                              "move them there",
		tasks("{mix: [{runtime: 1s}, {cores: 2}]}"):                            "entry 2 of its mix",
		tasks("{runtime: 1s, after: [b]}, {name: b, runtime: 1s}"):             "no earlier entry",
		tasks("{runtime: 1s, count: 3, gap: 1s, edges: 0.5}"):                  "leave the gap out",
		tasks("{name: a, runtime: 1s}, {runtime: 1s, submit: 1s, after: [a]}"): "the same submit",
	} {
		if _, err := resolveText(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngives the error %v, want one with %q", text, err, want)
		}
	}
}

func FuzzParseVariants(f *testing.F) {
	f.Add([]byte(swept))
	f.Add(builtin)
	f.Fuzz(func(t *testing.T, text []byte) {
		if variants, err := ParseVariants(text); err == nil && (len(variants) == 0 || len(variants) > maxVariants) {
			t.Errorf("there are %d variants", len(variants))
		}
	})
}
