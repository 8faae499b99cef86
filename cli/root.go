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
	return root
}
