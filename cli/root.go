package cli

import "github.com/spf13/cobra"

// The groups in which the help lists commands.
const (
	groupExperiments = "experiments"
	groupCluster     = "cluster"
	groupTasks       = "tasks"
)

// commands holds a constructor from each command's file.
var commands []func() *cobra.Command

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:                "drover",
		Short:              "Run batch tasks on your own hosts, burst to rented VMs, and move running tasks home",
		Example:            "  drover emulate",
		SilenceErrors:      true,
		SilenceUsage:       true,
		DisableSuggestions: true,
	}
	root.AddGroup(
		&cobra.Group{ID: groupExperiments, Title: "Experiments:"},
		&cobra.Group{ID: groupCluster, Title: "Running a cluster:"},
		&cobra.Group{ID: groupTasks, Title: "Tasks:"},
	)
	for _, newCommand := range commands {
		root.AddCommand(newCommand())
	}
	finishBuiltins(root)
	return root
}

// finishBuiltins gives cobra's own commands an example, and has them refuse what they do not know.
func finishBuiltins(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "help":
			cmd.Example = "  drover help submit"
			cmd.Args = func(_ *cobra.Command, args []string) error {
				_, _, err := root.Find(args)
				return err
			}
		case "completion":
			cmd.Example = "  source <(drover completion bash)"
			cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() } // or cobra checks no arguments
		}
	}
}
