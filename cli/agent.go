package cli

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/drover-sched/drover/actors"
	"github.com/drover-sched/drover/actors/credential"
	"github.com/drover-sched/drover/internal/units"
	"github.com/drover-sched/drover/scheduler"
)

func init() { commands = append(commands, newAgent) }

func newAgent() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "agent --key node.key --dir DIR",
		GroupID: groupCluster,
		Short:   "Run tasks on this host",
		Long: `Run a cluster's tasks on this host, as this user. On TERM or Ctrl-C the agent
first moves or checkpoints the tasks that can leave; the others run on, and the
next agent in DIR adopts them. USR1 is notice that the host will be taken away,
and drains the node. It listens on three ports, counted up from that of
--bind: transfers, actors, gossip (TCP and UDP).`,
		Example: "  drover agent --key node.key --dir /var/tmp/drover",
		Args:    cobra.NoArgs,
	}
	var options actors.AgentOptions
	var keyFile, phaseSocket string
	var shutdownAfter units.Duration
	flags := cmd.Flags()
	flags.StringVar(&keyFile, "key", "", "the cluster's node.key `FILE`")
	flags.StringVar(&options.Dir, "dir", "", "keep tasks and checkpoints in `DIR`, best on a local disk")
	flags.StringVar((*string)(&options.Name), "name", "", "the node's `NAME` (default: the host name)")
	flags.StringVar((*string)(&options.Pool), "pool", string(scheduler.Private), "the node's `POOL`; any other than private is rented")
	flags.StringVar(&options.Bind, "bind", "0.0.0.0:0", "listen at `HOST:PORT`; port 0 takes any free ones")
	flags.StringVar(&options.Advertise, "advertise", "", "the `HOST` at which others reach this node (default: its address toward the server)")
	flags.StringVar((*string)(&options.Tracker), "tracker", "", "the page `TRACKER`, kernel or hash (default: kernel where it works)")
	flags.BoolVar(&options.CRIU, "criu", true, "offer criu mode if criu works here")
	flags.StringVar(&options.Hooks.Setup, "setup", "", "a shell `COMMAND` that must succeed before the node joins")
	flags.StringVar(&options.Hooks.Notice, "notice", "", "a shell `COMMAND` to poll; its success drains the node")
	flags.StringVar(&options.Hooks.Shutdown, "shutdown", "", "a shell `COMMAND` that ends this VM when no server has answered for long")
	flags.Var(&shutdownAfter, "shutdown-after", "how long that is (default 15m)")
	flags.StringVar(&phaseSocket, "phase-socket", "", "let the emulator at this socket hold up each phase of a move or checkpoint")
	_ = flags.MarkHidden("phase-socket")
	described := newHostFlags(cmd)
	logging := newLogging(cmd)
	cobra.CheckErr(cmd.MarkFlagRequired("key"))
	cobra.CheckErr(cmd.MarkFlagRequired("dir"))

	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if err := checkTracker(string(options.Tracker)); options.Tracker != "" && err != nil {
			return badInput(err)
		}
		if options.Describe, err = described.describe(); err != nil {
			return badInput(err)
		}
		if options.Key, err = credential.Load(keyFile, credential.Node); err != nil {
			return badInput(err)
		}
		notices := make(chan os.Signal, 1)
		signal.Notify(notices, syscall.SIGUSR1)
		options.Notices = notices
		options.Hooks.ShutdownAfter = shutdownAfter.Std()
		options.Logger = logging.logger(cmd.ErrOrStderr())
		if phaseSocket != "" {
			options.OnPhase = actors.AnnouncePhases(phaseSocket, options.Logger)
		}
		options.OnJoined = func(self scheduler.Report) {
			fmt.Fprintf(cmd.OutOrStdout(), "drover agent %s joined the pool %s with %s\n", self.Node, self.Pool, self.Host.Capacity)
		}
		return blameConfig(actors.RunAgent(cmd.Context(), options))
	}
	return cmd
}

// hostFlags override what an agent finds of its host.
type hostFlags struct {
	cmd         *cobra.Command
	cores, gpus int
	memory      units.Size
	speed       float64
	labels      []string
}

func newHostFlags(cmd *cobra.Command) *hostFlags {
	h, flags := &hostFlags{cmd: cmd}, cmd.Flags()
	flags.IntVar(&h.cores, "cores", 0, "offer `N` cores (default: all)")
	flags.Var(&h.memory, "memory", "offer this much memory (default: all)")
	flags.IntVar(&h.gpus, "gpus", 0, "offer `N` GPUs (default: all)")
	flags.Float64Var(&h.speed, "speed", 1, "how fast this host works beside others, as a `FACTOR`")
	flags.StringArrayVar(&h.labels, "label", nil, "a `KEY=VALUE` that tasks can ask for")
	return h
}

func (h *hostFlags) describe() (func(*scheduler.Host), error) {
	given := h.cmd.Flags().Changed
	if (given("cores") && (h.cores < 1 || h.cores > scheduler.MaxCores)) || h.gpus < 0 || !(h.speed > 0 && h.speed < 1e9) {
		return nil, errors.New("--cores and --speed must be above 0, and --gpus cannot be below")
	}
	labels := map[string]string{}
	for _, label := range h.labels {
		key, value, ok := strings.Cut(label, "=")
		if !ok || key == "" {
			return nil, fmt.Errorf("%q is not a label; write KEY=VALUE", label)
		}
		labels[key] = value
	}
	return func(host *scheduler.Host) {
		host.Speed, host.Labels = h.speed, labels
		override(given("cores"), &host.Capacity.Cores, h.cores)
		override(given("memory"), &host.Capacity.Memory, int64(h.memory))
		override(given("gpus"), &host.Capacity.GPUs, h.gpus)
	}, nil
}
