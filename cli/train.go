package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"github.com/drover-sched/drover/emulator/train"
	"github.com/drover-sched/drover/internal/yamlfile"
	"github.com/drover-sched/drover/scheduler/policy/assign"
)

func init() { commands = append(commands, newTrain) }

func newTrain() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "train TRACE|SCENARIO.yaml --out FILE",
		Short: "Learn a model for the policy lspi from a workload",
		Long: `Learn by least-squares policy iteration where to put the tasks of a batch, on the
own hosts of a scenario. Save the model, and say how it does beside eft on further
batches. A task's length is its estimate, or else its runtime.`,
		Example: `  drover train lab.yaml --out model.json
  drover simulate lab.yaml --policy eft,lspi:model=model.json --seeds 20`,
		GroupID: groupExperiments,
		Args:    cobra.ExactArgs(1),
	}
	flags, out, course := &simulationFlags{scenarioFlags: scenarioFlags{cmd: cmd}}, newOutput(cmd), train.Course{Training: assign.UsualTraining}
	f := cmd.Flags()
	f.StringVar(&flags.out, "out", "", "save the model as `FILE`")
	cobra.CheckErr(cmd.MarkFlagRequired("out"))
	f.StringVar(&flags.trace, "trace", "", "learn from this `FILE` instead of the scenario's own tasks")
	f.IntVar(&flags.first, "first", 0, "take only the first `N` tasks")
	f.Uint64Var(&flags.seed, "seed", 1, "draw the batches from seed `N`")
	private := f.Int("private", 0, "place on `N` own nodes (default enough for the mean load)")
	f.IntVar(&course.BatchSize, "batch", 50, "put `N` tasks in a batch")
	f.IntVar(&course.Iterations, "iterations", course.Iterations, "improve the policy `N` times")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if course.BatchSize < 2 || course.BatchSize > 10_000 || course.Iterations < 1 {
			return badInput(errors.New("--batch must be from 2 to 10000, and --iterations at least 1"))
		}
		if err := mayHoldModel(flags.out); err != nil {
			return badInput(err)
		}
		if course.Scenario, err = flags.scenario(args[0]); err != nil {
			return err
		}
		if course.Scenario.Policy = "fcfs"; f.Changed("private") { // its own policy may name the model to come
			course.Scenario.Private = private
		}
		result, err := course.Run(cmd.Context())
		if err != nil {
			return badInput(err)
		}
		data, err := json.MarshalIndent(result.Model, "", "  ")
		if err == nil {
			err = os.WriteFile(flags.out, append(data, '\n'), 0o666)
		}
		if err != nil {
			return err
		}
		return out.print(result, func(w io.Writer) {
			fmt.Fprintf(w, "completion\t%.3f times that of eft, weighted; better on %d of %d further batches\n", result.Relative, result.Better, result.Tested)
			fmt.Fprintf(w, "policy\tlspi:model=%s\n", flags.out)
		})
	}
	return cmd
}

// mayHoldModel refuses to write over anything but an earlier model.
func mayHoldModel(path string) error {
	data, err := yamlfile.Text(path)
	if errors.Is(err, fs.ErrNotExist) || (err == nil && len(data) == 0) {
		return nil
	}
	if err == nil {
		_, err = assign.ParseModel(data)
	}
	if err != nil {
		return fmt.Errorf("%s is there already and is no model that this drover reads; choose another name", path)
	}
	return nil
}
