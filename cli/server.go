package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/drover-sched/drover/actors"
	"github.com/drover-sched/drover/actors/config"
	"github.com/drover-sched/drover/actors/credential"
)

func init() { commands = append(commands, newServer) }

func newServer() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "server --dir DIR",
		GroupID: groupCluster,
		Short:   "Run a cluster's scheduler",
		Long: `Run a cluster's scheduler. On its first start it makes the cluster, and writes
DIR/node.key for the agents and DIR/user.key for the users. It listens on four
ports, counted up from that of --bind: API, actors, gossip (TCP and UDP), journal.`,
		Example: "  drover server --dir ~/drover-server",
		Args:    cobra.NoArgs,
	}
	options := actors.ServerOptions{OpenProvider: openProvider}
	typed := config.Default()
	var configFile, joinFile string
	flags := cmd.Flags()
	flags.StringVar(&options.Dir, "dir", "", "keep the keys, journal, logs and results in `DIR`")
	flags.StringVar(&options.Bind, "bind", "0.0.0.0:7420", "listen at `HOST:PORT`; port 0 takes any free ones")
	flags.StringVar(&options.Advertise, "advertise", "", "the `HOST` at which others reach this server (default: that of --bind, or the first address)")
	flags.StringVar(&configFile, "config", "", "read the policy and the pools from a YAML `FILE`")
	flags.StringVar(&joinFile, "join", "", "become a further server of the cluster whose server.key is `FILE`")
	flags.Var(&typed.Lease, "lease", "how long a node may go unheard before its tasks restart elsewhere")
	flags.StringVar(&typed.Policy, "policy", typed.Policy, "the scheduling `POLICY`")
	flags.Var(&typed.Hold, "hold", "how long a task may be kept waiting to save rent")
	logging := newLogging(cmd)
	cobra.CheckErr(cmd.MarkFlagRequired("dir"))

	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if options.Config, err = serverConfig(cmd, configFile, typed); err != nil {
			return badInput(err)
		}
		if joinFile != "" {
			if options.Join, err = credential.Load(joinFile, credential.Server); err != nil {
				return badInput(err)
			}
		}
		options.Logger = logging.logger(cmd.ErrOrStderr())
		options.OnReady = func(address string) {
			fmt.Fprintf(cmd.OutOrStdout(), "drover server ready at %s; node.key and user.key are in %s\n", address, options.Dir)
		}
		return blameConfig(actors.RunServer(cmd.Context(), options))
	}
	return cmd
}

// serverConfig returns the file's configuration with the flags that were given laid over it.
func serverConfig(cmd *cobra.Command, file string, typed config.Server) (config.Server, error) {
	if file == "" {
		return typed, typed.Validate()
	}
	loaded, err := config.Load(file)
	if err != nil {
		return loaded, err
	}
	given := cmd.Flags().Changed
	override(given("lease"), &loaded.Lease, typed.Lease)
	override(given("policy"), &loaded.Policy, typed.Policy)
	override(given("hold"), &loaded.Hold, typed.Hold)
	return loaded, loaded.Validate()
}
