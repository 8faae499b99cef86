package cli

import (
	"bufio"
	"cmp"
	"encoding/json"
	"io"
	"text/tabwriter"

	"github.com/spf13/cobra"
)

// output prints a command's result as text or, with --json, as one JSON value.
type output struct {
	cmd  *cobra.Command
	json bool
}

func newOutput(cmd *cobra.Command) *output {
	out := &output{cmd: cmd}
	cmd.Flags().BoolVar(&out.json, "json", false, "print the result as JSON")
	return out
}

// print writes result, or what text writes with its tab-separated columns aligned.
func (o *output) print(result any, text func(w io.Writer)) error {
	if o.json {
		encoder := json.NewEncoder(o.cmd.OutOrStdout())
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(result)
	}
	buffered := bufio.NewWriter(o.cmd.OutOrStdout()) // a table writes each cell, and its padding, by itself
	table := tabwriter.NewWriter(buffered, 0, 0, 2, ' ', 0)
	text(table)
	return cmp.Or(table.Flush(), buffered.Flush())
}
