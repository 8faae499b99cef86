package scenario

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/drover-sched/drover/internal/yamlfile"
)

func withFaults(text string) (Experiment, error) {
	s := Default()
	if err := yamlfile.Decode([]byte("private: 2\nworkload: {tasks: [{runtime: 1m}]}\n"+text), &s); err != nil {
		return Experiment{}, err
	}
	return s.Resolve()
}

func scheduleOf(t *testing.T, text string) []Strike {
	t.Helper()
	e, err := withFaults(text)
	if err != nil {
		t.Fatal(err)
	}
	return slices.Collect(e.Schedule())
}

func TestBadFaultsAreRefused(t *testing.T) {
	for fault, want := range map[string]string{
		"kind: explode, at: 1s": `unknown kind "explode"`,
		"kind: freeze":          "does not say when",
		"kind: freeze, every: 1s, during: move.pause":           "two ways",
		"kind: freeze, during: pause":                           "move.pause",
		"kind: freeze, at: 1s, count: 2":                        "strikes once",
		"kind: freeze, at: 1s, skip: 1":                         "give during",
		"kind: freeze, at: 1s, node: private-3":                 `no node "private-3"`,
		"kind: freeze, at: 1s, node: source":                    "needs a phase",
		"kind: freeze, during: move.pause, node: keeper":        "needs a phase",
		"kind: freeze, at: 1s, pool: cloud":                     `no pool "cloud"`,
		"kind: freeze, at: 1s, peer: server":                    "peer belongs",
		"kind: full-disk, at: 1s, node: server":                 "cannot strike a server",
		"kind: slow-link, at: 1s":                               "at least one",
		"kind: slow-link, at: 1s, loss: 5":                      "0.05 for 5%",
		"kind: wave, at: 1s":                                    "needs a share",
		"kind: wave, at: 1s, share: .nan":                       "needs a share",
		"kind: kill-node, trace: missing.csv":                   "check the path",
		"kind: kill-node, at: 1s, fro: 2s":                      `line 3: unknown key "fro"`,
		"kind: kill-node, during: checkpoint.begin, count: -1":  "negative",
		"kind: partition, at: 1s, node: busy, peer: private-99": "no node",
	} {
		if _, err := withFaults("faults: [{" + fault + "}]"); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%s: want one line with %q, got %v", fault, want, err)
		}
	}
	for _, text := range []string{"servers: 2", "lease: 10ms", "expect: {min_moves: -1}"} {
		if _, err := withFaults(text); err == nil {
			t.Errorf("%s is accepted", text)
		}
	}
}

func TestScheduleFollowsFromTheSeed(t *testing.T) {
	const faults = "faults: [{kind: random, every: 10s, count: 2000}, {kind: freeze, at: 1h}, {kind: freeze, during: move.pause}]\n"
	strikes := scheduleOf(t, faults)
	if !reflect.DeepEqual(strikes, scheduleOf(t, faults)) || strikes[0].Time == scheduleOf(t, faults+"seed: 2")[0].Time {
		t.Error("the strikes do not follow from the seed alone")
	}
	if len(strikes) != 2001 || !slices.IsSortedFunc(strikes, func(a, b Strike) int { return int(a.Time - b.Time) }) {
		t.Fatalf("want 2001 strikes in order, got %d", len(strikes))
	}
	if mean := strikes[2000].Time.Seconds() / 2000; math.Abs(mean-10) > 1 {
		t.Errorf("they are %g s apart", mean)
	}
	for _, kind := range FaultKinds {
		if !slices.ContainsFunc(strikes, func(s Strike) bool { return s.Kind == kind && s.Entry == 0 && s.Lasts > 0 }) {
			t.Errorf("no random strike is a %s", kind)
		}
	}
}

func TestRecordedNodesKeepTheirSlots(t *testing.T) {
	path := filepath.Join(t.TempDir(), "spot.csv")
	if err := os.WriteFile(path, []byte("0,add,a\n0,add,b\n0,add,c\n1000,remove,b\n2000,add,d\n3000,remove,c\n4000,remove,d\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, s := range scheduleOf(t, fmt.Sprintf("faults: [{kind: kill-node, at: 1m, trace: %q}]", path)) {
		got = append(got, fmt.Sprint(s.Time, " ", s.Pick(2)))
	}
	if want := []string{"1m1s 1", "1m3s -1", "1m4s 1"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

const day = 24 * time.Hour

var outageSamples = map[string][]outage{
	"0,add,a\r\n500,remove,a\r\n":                          {{At: 500 * time.Millisecond}},
	"\ufefftime;event;node\n\n0; Add ;a\n500;remove;b\n;;": {{At: 500 * time.Millisecond, Slot: 1}},
	`[{"node_id":"a","event_time":1,"event_type":"fault_start"}, {"node_id":"a","event_time":2,"event_type":"fault_start"},
	  {"node_id":"b","event_time":2.5,"event_type":"fault_start"}, {"node_id":"a","event_time":3,"event_type":"fault_end"},
	  {"node_id":"a","event_time":4,"event_type":"fault_end"}]`: {{At: day, Lasts: 3 * day}, {At: 5 * day / 2, Slot: 1}},
}

func TestFaultTraces(t *testing.T) {
	for text, want := range outageSamples {
		if got, err := parseOutages([]byte(text)); err != nil || !slices.Equal(got, want) {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
	for text, want := range map[string]string{
		"0,add,a\n":                  "no node fails",
		"0,add,a\n1,vanish,a\n":      "line 2",
		"0,add,a\n-1,remove,a\n":     "line 2",
		"soon,remove,a\n":            "line 1",
		`[{"node_id":"a"}]`:          "event 1",
		`{"events": "are not here"}`: "a list of objects",
	} {
		if _, err := parseOutages([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: want %q, got %v", text, want, err)
		}
	}
}

func FuzzParseOutages(f *testing.F) {
	for text := range outageSamples {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		outages, err := parseOutages(text)
		var last time.Duration
		for _, o := range outages {
			if err == nil && (o.At < last || o.At > maxTime || o.Lasts < 0 || o.Slot < 0) {
				t.Fatalf("%+v follows %s", o, last)
			}
			last = o.At
		}
	})
}
