//go:build linux

package integration

import (
	"slices"
	"sync"
	"testing"
)

// The sections whose commands need more than a checkout, and have tagged tests.
const (
	imageSection   = "In your own container image"
	resultsSection = "Results"
)

func TestGuides(t *testing.T) {
	t.Parallel()
	// They mostly wait, so all run at once, which t.Parallel would not let them.
	var all sync.WaitGroup
	defer all.Wait()
	guide := func(page string, test func(t *testing.T, d *desk, page string)) {
		all.Go(func() { t.Run(page, func(t *testing.T) { test(t, newCheckout(t), page) }) })
	}

	guide("README.md", func(t *testing.T, d *desk, page string) {
		d.follow(slices.DeleteFunc(readGuide(t, page), func(step guideStep) bool { return step.command == "make test" }))
		if got := decode[emulated](t, d.wrote("first-run/summary.json")); got.Moves == 0 || got.Completed != got.Tasks {
			t.Errorf("the summary is %+v", got)
		}
		d.wrote("first-run/report.html")
	})
	guide("docs/movable-programs.md", func(t *testing.T, d *desk, page string) {
		d.follow(readGuide(t, page))
		d.requireSameOutputAfter(1)
	})
	guide("docs/test-migration.md", func(t *testing.T, d *desk, page string) {
		_, steps := partGuide(t, page, imageSection)
		d.follow(steps)
		d.requireSameOutputAfter(2)
	})
	guide("docs/sizing.md", func(t *testing.T, d *desk, page string) {
		_, steps := partGuide(t, page, resultsSection)
		d.follow(steps)
		if got := decode[struct{ Saving float64 }](t, d.wrote("plan/plan.json")); got.Saving <= 0 {
			t.Errorf("the plan saves %g", got.Saving)
		}
	})
	guide("docs/chaos.md", func(t *testing.T, d *desk, page string) {
		d.follow(readGuide(t, page))
		d.requireSameOutputAfter(0)
		for _, run := range []string{"run", "drover-run"} {
			if got := decode[emulated](t, d.wrote(run+"/summary.json")); got.Faults == 0 {
				t.Errorf("no fault struck in %s", run)
			}
		}
	})
	guide("docs/pools.md", func(t *testing.T, d *desk, page string) { d.follow(readGuide(t, page)) })
}

// requireSameOutputAfter looks at the desk's run of one program of a user's own.
func (d *desk) requireSameOutputAfter(moves int) {
	d.t.Helper()
	if got := decode[emulated](d.t, d.wrote("drover-run/summary.json")); got.Moves != moves || len(got.Outputs) != 1 || !got.Outputs[0].Same {
		d.t.Errorf("the summary is %+v", got)
	}
}
