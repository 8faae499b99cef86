//go:build linux

package main

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v3/process"
)

// idleAgent watches an agent, with its guards, after it has run a task.
func idleAgent(r *rig) (lines []line, err error) {
	err = r.withCluster([]int{1}, func(c *cluster) error {
		if _, err := c.finish("--", "true"); err != nil {
			return err
		}
		agent, span := &process.Process{Pid: int32(c.agents[0].Process.Pid)}, pick(r, 20*time.Second, 3*time.Second)
		before, _, err := usage(agent)
		if err := cmp.Or(err, r.sleep(span)); err != nil {
			return err
		}
		after, memory, err := usage(agent)
		lines = []line{
			{"Idle agent, share of a core", percent((after - before) / span.Seconds()).unless(err), "limit", percent(0.01), atMost(1)},
			{"Idle agent and its guards, private memory", size(memory).unless(err), "limit", size(20 * mib), atMost(1)},
		}
		return nil
	})
	return lines, err
}

// usage returns the CPU seconds and the private memory of a process and its descendants.
func usage(p *process.Process) (seconds float64, private int64, err error) {
	times, err := p.Times()
	if err != nil {
		return 0, 0, err
	}
	rollup, err := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", p.Pid))
	if err != nil {
		return 0, 0, err
	}
	seconds = times.User + times.System
	for text := range strings.Lines(string(rollup)) {
		var name string
		var kib int64
		if _, err := fmt.Sscan(text, &name, &kib); err == nil && strings.HasPrefix(name, "Private_") {
			private += kib << 10
		}
	}
	children, _ := p.Children() // having none is an error
	for _, child := range children {
		s, m, err := usage(child)
		if err != nil {
			return 0, 0, err
		}
		seconds, private = seconds+s, private+m
	}
	return seconds, private, nil
}

// fleetScenario keeps a fifth more tasks running than there are private nodes,
// so that tasks rent and move home all the time.
const fleetScenario = `
policy: fcfs-fr
private: %d
public: %d
workload:
  state: 256KiB
  hot: 4KiB
  tasks:
    - {count: %d, gap: %v, runtime: %v..%v}
`

func largeFleet(r *rig) ([]line, error) {
	nodes, span := pick(r, 250, 20), pick(r, 5*time.Minute, 15*time.Second)
	private, runtime := nodes*4/5, span/5
	gap := runtime / time.Duration(private*6/5)
	text := fmt.Sprintf(fleetScenario, private, nodes-private, int((span-runtime)/gap), gap, runtime*3/4, runtime*5/4)
	if err := os.WriteFile(r.path("fleet.yaml"), []byte(text), 0o600); err != nil {
		return nil, err
	}
	var summary struct{ Moves int }
	if _, err := timed(r.command(r.drover, "emulate", r.path("fleet.yaml"), "--json", "--out", r.path("fleet")), &summary); err != nil {
		return nil, err
	}
	history, err := os.ReadFile(r.path("fleet", "history.jsonl"))
	if err == nil && summary.Moves == 0 {
		err = fmt.Errorf("no task moved among %d agents", nodes)
	}
	work := fmt.Sprintf("False deaths among %d agent processes in %v, with %d moves", nodes, span, summary.Moves)
	return []line{{work: work, ours: count(bytes.Count(history, []byte(`"node-lost"`))).unless(err), target: none}}, nil
}
