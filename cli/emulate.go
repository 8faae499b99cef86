package cli

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/drover-sched/drover/emulator"
	"github.com/drover-sched/drover/emulator/chaos"
	"github.com/drover-sched/drover/emulator/fleet"
	"github.com/drover-sched/drover/emulator/scenario"
	"github.com/drover-sched/drover/internal/units"
)

func init() { commands = append(commands, newEmulate) }

// Without --speedup, a trace is replayed at the pace that two cores keep up with.
const (
	timePerTask  = 100 * time.Millisecond
	shortestPlay = 20 * time.Second
)

type emulateFlags struct {
	scenarioFlags

	policy  string
	private int
	speedup float64
	lease   units.Duration
}

func newEmulate() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "emulate [SCENARIO.yaml]",
		Short: "Replay a workload on a real cluster that runs on this host",
		Long: `Start a server and real agents on this host, replay a workload as real workers
that move live, and compare every result with an unmoved run. With no argument it
runs a built-in scenario of half a minute. Flags override the scenario.`,
		Example: `  drover emulate
  drover emulate --trace jobs.swf --first 500 --private 20 --speedup 3000
  drover emulate --chaos --seed 7
  drover emulate lab.yaml --fleet docker --out runs/lab`,
		GroupID: groupExperiments,
		Args:    cobra.MaximumNArgs(1),
	}
	f, flags := &emulateFlags{scenarioFlags: scenarioFlags{cmd: cmd}}, cmd.Flags()
	flags.StringVar(&f.trace, "trace", "", "replay the job history in `FILE`")
	flags.IntVar(&f.first, "first", 0, "take only the first `N` tasks")
	flags.Float64Var(&f.speedup, "speedup", 0, "divide the workload's times by `X` (default the scenario's, or about ten tasks a second)")
	flags.IntVar(&f.private, "private", 0, "own `N` nodes (default enough for the mean load)")
	flags.IntVar(&f.public, "public", 0, "rent at most `N` nodes of each pool (default as many as are needed)")
	flags.StringVar(&f.policy, "policy", "", "schedule by policy `P`; \"drover policies\" lists them (default fcfs-fr)")
	flags.Var(&f.hold, "hold", "how long thrifty and hold-only may keep a task waiting")
	flags.Var(&f.state, "state", fmt.Sprintf("the size of each task's state, or a range such as 1MiB..64MiB (default %s)", units.Size(emulator.DefaultState)))
	flags.Uint64Var(&f.seed, "seed", 1, "draw tasks, sizes, computations and faults from seed `N`")
	addChaos := flags.Bool("chaos", false, "add random faults of every kind, drawn from --seed")
	flags.Var(&f.lease, "lease", "how long, in real time, a node may go unheard (default 3s)")
	xml := junit{began: time.Now()}
	flags.StringVar(&xml.path, "junit", "", "write the expectations as JUnit XML to `FILE` (default junit.xml in the run directory)")
	watch := flags.Bool("watch", false, "show the run live in a browser, at an address that is printed")
	stage := newStage(cmd)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		experiment, workload, err := f.experiment(args)
		if err != nil {
			return badInput(err)
		}
		if *addChaos {
			experiment = experiment.Chaos()
		}
		emulation, err := emulator.Prepare(cmd.Context(), experiment)
		if err != nil {
			return badInput(err)
		}
		if experiment.Image != "" && !cmd.Flags().Changed("fleet") {
			stage.fleet = fleet.Docker
		}
		setting, err := stage.open()
		if err != nil {
			return err
		}
		if *watch {
			setting.Watcher = stage.watch
		}
		stage.note(emulation.Notes)
		result, err := emulation.Run(cmd.Context(), setting)
		stage.progress.end()
		if err != nil {
			return cmp.Or(err, xml.write("", workload, chaos.Expectations{{Name: "run", Seen: err.Error()}}))
		}
		stage.note(result.Warnings)
		result.Run.Workload = workload
		if err := stage.publish(result.Run, result, func(w io.Writer) { writeEmulation(w, result) }); err != nil {
			return err
		}
		return cmp.Or(xml.write(stage.dir, workload, result.Expectations), result.Err())
	}
	return cmd
}

// experiment returns the scenario with the flags laid over it, and its workload's name.
func (f *emulateFlags) experiment(args []string) (e scenario.Experiment, workload string, err error) {
	s, workload, given := scenario.Builtin(), "built-in", f.cmd.Flags().Changed
	switch {
	case len(args) > 0 && !isYAML(args[0]):
		return e, "", fmt.Errorf("%s is no .yaml scenario; give a job history with --trace", args[0])
	case len(args) > 0:
		if s, err = scenario.Load(args[0]); err != nil {
			return e, "", err
		}
		workload = filepath.Base(args[0])
	case given("trace"):
		s = scenario.Default()
	}
	if given("trace") {
		workload = filepath.Base(f.trace)
	}
	f.layOver(&s)
	override(given("private"), &s.Private, &f.private)
	override(given("speedup"), &s.Workload.Speedup, f.speedup)
	override(given("policy"), &s.Policy, f.policy)
	override(given("lease"), &s.Lease, f.lease)
	if e, err = s.Resolve(); err == nil && len(args) == 0 && given("trace") && !given("speedup") {
		length := max(time.Duration(len(e.Tasks))*timePerTask, shortestPlay)
		e.Speedup = math.Ceil(float64(e.Span()) / float64(length))
		e.Notes = append(e.Notes, fmt.Sprintf("the trace is replayed %.0f times as fast; choose another pace with --speedup", e.Speedup))
	}
	return e, workload, err
}
