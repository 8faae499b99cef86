package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/drover-sched/drover/actors/credential"
	"github.com/drover-sched/drover/agent"
	"github.com/drover-sched/drover/checkpoint/control"
	"github.com/drover-sched/drover/emulator/fleet"
)

func init() { commands = append(commands, newDoctor) }

// probeTimeout bounds each thing that the doctor tries.
const probeTimeout = 20 * time.Second

// finding is what the doctor has learnt of one feature or port.
type finding struct {
	Name string `json:"name"`
	OK   bool   `json:"ok"`
	// Required says that a cluster cannot do without it.
	Required bool   `json:"required"`
	Purpose  string `json:"purpose"`
	Problem  string `json:"problem,omitempty"`
	Remedy   string `json:"remedy,omitempty"`
}

// newFinding takes an error apart at the semicolon that ends its cause.
func newFinding(name, purpose string, err error) finding {
	f := finding{Name: name, OK: err == nil, Purpose: purpose}
	if err != nil {
		f.Problem = err.Error()
		if at := strings.LastIndex(f.Problem, "; "); at >= 0 {
			f.Problem, f.Remedy = f.Problem[:at], f.Problem[at+2:]
		}
	}
	return f
}

func newDoctor() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Say what this host supports, and how to get the rest",
		Long: `Try each feature that drover can use, as this user. With a key file, also try the
ports of its servers that a holder of that key needs; no other host is contacted.
Every feature is optional, so only a port that cannot be reached gives exit status 1.`,
		Example: `  drover doctor
  drover doctor --key node.key`,
		GroupID: groupCluster,
		Args:    cobra.NoArgs,
	}
	out := newOutput(cmd)
	keyFile := cmd.Flags().String("key", "", "try the servers in this key `FILE` (default $DROVER_KEY)")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		var ports []finding
		path := keyPath(*keyFile)
		if path != "" {
			key, err := credential.Load(path)
			if err != nil {
				return badInput(err)
			}
			ports = examineServers(cmd.Context(), key)
		}
		findings := append(examineHost(cmd.Context()), ports...)
		if err := cmd.Context().Err(); err != nil {
			return err
		}
		err := out.print(findings, func(w io.Writer) {
			if writeFindings(w, findings); path == "" {
				fmt.Fprintln(w, "\nGive --key to try a cluster's ports from here.")
			}
		})
		if slices.ContainsFunc(findings, func(f finding) bool { return f.Required && !f.OK }) {
			return errors.New("this host cannot reach all that it needs of the cluster")
		}
		return err
	}
	return cmd
}

func examineHost(ctx context.Context) (findings []finding) {
	for _, feature := range []struct {
		name, purpose string
		probe         func(context.Context) error
	}{
		{"tracker", "the kernel tells which pages a live task has written, which shortens its pause", probeTracker},
		{"namespaces", "emulated nodes can be isolated, cut off and given full disks", fleet.CheckNamespaces},
		{"cgroups", "an agent under the systemd unit holds tasks to their memory", func(context.Context) error { return agent.CheckCgroups() }},
		{"criu", "unmodified programs move with --checkpoint criu", agent.CheckCRIU},
		{"docker", "emulated nodes can be containers, with --fleet docker", fleet.CheckDocker},
	} {
		err := errors.New("agents need Linux; here, use the client commands and the simulator")
		if runtime.GOOS == "linux" {
			ctx, cancel := context.WithTimeout(ctx, probeTimeout)
			err = feature.probe(ctx)
			cancel()
		}
		findings = append(findings, newFinding(feature.name, feature.purpose, err))
	}
	return findings
}

func probeTracker(context.Context) error {
	if control.KernelTracks() {
		return nil
	}
	return errors.New("the kernel tracks no writes for this user, so live moves hash the pages instead; use Linux 6.7 or later, and allow userfaultfd in a container's seccomp profile")
}

func writeFindings(w io.Writer, findings []finding) {
	for _, f := range findings {
		if f.OK {
			tableRow(w, f.Name, "yes", f.Purpose)
			continue
		}
		tableRow(w, f.Name, "no", f.Problem)
		if f.Remedy != "" {
			tableRow(w, " ", " ", f.Remedy)
		}
	}
}
