package policy_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/drover-sched/drover/scheduler/policy"
)

// FuzzNew checks that a name gives a policy that can start tasks or else an
// error of one line, whatever the order of its parts.
func FuzzNew(f *testing.F) {
	for _, entry := range policy.List() {
		name := entry.Name
		for _, p := range entry.Parameters {
			name += ":" + p.Name + "=" + p.Default
		}
		f.Add(name)
	}
	for _, name := range []string{"", "+", "fcfs-fr+sjnf:max-wait=2h", "easy+sjnf", "book+reactive", "easy:misses=1:misses=2", "easy:\n"} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		made, err := policy.New(name, policy.Options{})
		if err == nil && (made.Order == nil || made.Place == nil) {
			t.Errorf("%q cannot start a task", name)
		}
		if err != nil && strings.Contains(err.Error(), "\n") {
			t.Errorf("%q: the error has several lines: %v", name, err)
		}
		parts := strings.Split(name, "+")
		slices.Reverse(parts)
		if _, reversed := policy.New(strings.Join(parts, "+"), policy.Options{}); (err == nil) != (reversed == nil) {
			t.Errorf("%q gives %v, and in reverse %v", name, err, reversed)
		}
	})
}
