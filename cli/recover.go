package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/drover-sched/drover/actors"
)

func init() { commands = append(commands, newRecover) }

func newRecover() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "recover --dir DIR",
		Short: "Rebuild a stopped server's journal from what can be read of it",
		Long: `Rebuild the journal of a stopped server, and make it the cluster's only server.
Use it when a lone server's journal is damaged or was put back from a backup, or
when most of several servers are gone for good. The others must not run again
with their old directories.

All up to the first unreadable entry is saved. Tasks that were submitted later are
forgotten and stopped, and those that ended later run again. Keys stay valid, and
the old journal is kept beside the new one.`,
		Example: "  drover recover --dir ~/drover-server",
		GroupID: groupCluster,
		Args:    cobra.NoArgs,
	}
	out := newOutput(cmd)
	dir := cmd.Flags().String("dir", "", "the server's `DIR`")
	cobra.CheckErr(cmd.MarkFlagRequired("dir"))
	cmd.RunE = func(*cobra.Command, []string) error {
		r, err := actors.Recover(*dir)
		if err != nil {
			return blameConfig(err)
		}
		return out.print(r, func(w io.Writer) { writeRecovery(w, r) })
	}
	return cmd
}

func writeRecovery(w io.Writer, r actors.Recovery) {
	if r.Until == 0 {
		fmt.Fprintln(w, "saved\tnothing")
	} else {
		fmt.Fprintf(w, "saved\t%d tasks, %d of them unfinished, as of %s\n", r.Tasks, r.Unfinished, wallClock(r.Until))
	}
	switch {
	case r.LostEntries > 0:
		fmt.Fprintf(w, "lost\tat least %d later entries; submit again what `drover status` lacks\n", r.LostEntries)
	case r.Damaged:
		fmt.Fprintln(w, "lost\twhatever came later, if anything did; submit again what `drover status` lacks")
	default:
		fmt.Fprintln(w, "lost\tnothing of this journal, which was whole")
	}
	fmt.Fprintf(w, "next id\t%d\nold journal\t%s\n", r.NextID, r.OldJournal)
}
