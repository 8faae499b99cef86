package cli

import (
	"cmp"
	"fmt"
	"io"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"
)

func init() { commands = append(commands, newVersion) }

// release is set by packaging/dist.sh. Other builds have the version that Go gives the module.
var release string

type buildVersion struct {
	Version  string `json:"version"`
	Commit   string `json:"commit,omitempty"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

func newVersion() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "version",
		Short:   "Show which release of drover this is",
		Example: "  drover version",
		Args:    cobra.NoArgs,
	}
	out := newOutput(cmd)
	cmd.RunE = func(*cobra.Command, []string) error {
		v := thisVersion()
		return out.print(v, func(w io.Writer) { fmt.Fprintf(w, "drover %s (%s, %s)\n", v.Version, v.Platform, v.Go) })
	}
	return cmd
}

func thisVersion() buildVersion {
	v := buildVersion{Version: cmp.Or(release, "devel"), Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return v
	}
	if module, stamped := strings.CutPrefix(info.Main.Version, "v"); stamped && release == "" {
		v.Version = module
	}
	for _, setting := range info.Settings {
		if setting.Key == "vcs.revision" {
			v.Commit = setting.Value
		}
	}
	return v
}
