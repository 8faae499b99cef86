package cli

import (
	"github.com/spf13/cobra"

	"github.com/drover-sched/drover/emulator/fleet"
)

func init() { commands = append(commands, newMachineInit) }

func newMachineInit() *cobra.Command {
	return &cobra.Command{
		Use:     fleet.InitCommand,
		Short:   "Be the first process of an emulated machine",
		Example: "  drover emulate",
		Hidden:  true,
		RunE:    func(cmd *cobra.Command, args []string) error { return fleet.Init(cmd.Context(), args) },
	}
}
