package agent

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/drover-sched/drover/scheduler"
)

// gangVariables are set for the members of a gang alone.
var gangVariables = []string{"DROVER_GANG", "DROVER_RANK", "DROVER_SIZE", "DROVER_ATTEMPT", "DROVER_PEERS", "DROVER_PEERS_FILE"}

func (r *Run) peersPath() string { return filepath.Join(r.home, "peers") }

// describeGang tells a member who it is, and where its peers were when its run was ordered.
func (r *Run) describeGang(env map[string]string) {
	roster := r.order.Roster
	if roster == nil {
		return
	}
	env["DROVER_GANG"] = strconv.FormatUint(uint64(roster.Gang), 10)
	env["DROVER_RANK"], env["DROVER_SIZE"] = strconv.Itoa(r.order.Member.Index), strconv.Itoa(len(roster.Hosts))
	env["DROVER_ATTEMPT"] = strconv.Itoa(roster.Attempt)
	env["DROVER_PEERS"], env["DROVER_PEERS_FILE"] = strings.Join(roster.Hosts, ","), r.peersPath()
}

// SetRoster replaces the file in which a member of a gang finds its peers, one
// line for each rank. It does nothing for another task.
func (r *Run) SetRoster(roster *scheduler.Roster) error {
	if roster == nil {
		return nil
	}
	text := strings.Join(roster.Hosts, "\n") + "\n"
	r.mu.Lock()
	defer r.mu.Unlock()
	if text == r.peers || r.end != nil {
		return nil
	}
	draft := r.peersPath() + ".new"
	if err := os.WriteFile(draft, []byte(text), 0o600); err != nil {
		return err
	}
	if err := os.Rename(draft, r.peersPath()); err != nil {
		return err
	}
	r.peers = text
	return nil
}
