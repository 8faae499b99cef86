package cli

import (
	"github.com/spf13/cobra"

	"github.com/drover-sched/drover/emulator/scenario"
	"github.com/drover-sched/drover/internal/units"
)

// scenarioFlags are those that every command with a scenario may have. Each
// command words their help itself.
type scenarioFlags struct {
	cmd *cobra.Command

	trace         string
	first, public int
	seed          uint64
	hold          units.Duration
	state         scenario.Range[units.Size]
}

// layOver changes a scenario by the flags that were given.
func (f *scenarioFlags) layOver(s *scenario.Scenario) {
	given := f.cmd.Flags().Changed
	if given("trace") {
		s.Workload.Trace, s.Workload.Tasks = f.trace, nil
	}
	override(given("first"), &s.Workload.First, f.first)
	override(given("state"), &s.Workload.State, f.state)
	override(given("public"), &s.Public, &f.public)
	override(given("hold"), &s.Hold, f.hold)
	override(given("seed"), &s.Seed, f.seed)
}
