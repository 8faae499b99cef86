package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/drover-sched/drover/scheduler/policy"
)

func init() { commands = append(commands, newPolicies) }

func newPolicies() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "policies",
		Short: "List the scheduling policies",
		Long: `List the names that --policy takes. Join a preset and policies of other roles
with +. Roles left unnamed keep the choice of fcfs. Parameters follow a name,
each behind a colon: fcfs-fr+sjnf:max-wait=2h.`,
		Example: "  drover policies",
		GroupID: groupExperiments,
		Args:    cobra.NoArgs,
	}
	out := newOutput(cmd)
	cmd.RunE = func(*cobra.Command, []string) error {
		return out.print(policy.List(), func(w io.Writer) {
			fmt.Fprintln(w, "NAME\tROLE\tSUMMARY")
			for _, entry := range policy.List() {
				fmt.Fprintf(w, "%s\t%s\t%s\n", entry.Name, entry.Role, entry.Summary)
				for _, p := range entry.Parameters {
					fmt.Fprintf(w, "\t\t  :%s=%s  %s\n", p.Name, p.Default, p.Summary)
				}
			}
		})
	}
	return cmd
}
