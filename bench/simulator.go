//go:build linux

package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const privateNodes = 20

// schedule is what both simulators must agree on.
type schedule struct {
	Completed    int
	PrivateHours float64 `json:"private_hours"`
	PublicHours  float64 `json:"public_hours"`
}

func (s schedule) matches(other schedule) bool {
	return s.Completed == other.Completed && math.Abs(s.PrivateHours-other.PrivateHours) < 0.01 && math.Abs(s.PublicHours-other.PublicHours) < 0.01
}

func simulateTrace(r *rig) (lines []line, err error) {
	simgrid, unbuilt := r.simgrid()
	for _, c := range []struct {
		copies, runs int
		target       target
	}{{1, 11, shorter(2)}, {pick(r, 100, 5), 3, shorter(5)}} {
		trace, err := r.hybridTrace(c.copies)
		if err != nil {
			return lines, err
		}
		var want, got schedule
		ours := r.repeat(c.runs, func() (time.Duration, error) {
			return timed(r.command(r.drover, "simulate", trace, "--json", "--policy", "fcfs", "--private", privateNodes), &want)
		})
		theirs := r.repeat(c.runs, func() (time.Duration, error) {
			if unbuilt != nil {
				return 0, unbuilt
			}
			return timed(r.command(simgrid, trace, privateNodes), &got)
		})
		if cmp.Or(ours.err, theirs.err) == nil && !got.matches(want) {
			theirs.err = fmt.Errorf("the schedules differ: SimGrid has %+v and drover %+v", got, want)
		}
		lines = append(lines, line{fmt.Sprintf("Simulate the hybrid trace × %d, %d tasks", c.copies, want.Completed), ours, "SimGrid", theirs, c.target})
	}
	return lines, nil
}

// hybridTrace writes so many copies of the trace as one, and returns its path.
func (r *rig) hybridTrace(copies int) (string, error) {
	if r.trace == "" {
		return "", missing("the hybrid trace; give -trace or set DROVER_DATA")
	}
	text, err := os.ReadFile(r.trace)
	if err == nil {
		text, err = endToEnd(string(text), copies)
	}
	if err != nil {
		return "", err
	}
	return r.path("trace.swf"), os.WriteFile(r.path("trace.swf"), text, 0o600)
}

func (r *rig) simgrid() (string, error) {
	if err := installed("c++"); err != nil {
		return "", err
	}
	if r.command("c++", "-E", "-include", "simgrid/version.h", "-x", "c++", os.DevNull).Run() != nil {
		return "", missing("libsimgrid-dev")
	}
	return r.compile("c++", "hybrid.cpp", "-std=c++17", "-DNDEBUG", "-lsimgrid")
}

// endToEnd repeats an SWF trace, each copy beginning when the one before has ended.
func endToEnd(trace string, copies int) ([]byte, error) {
	type task struct {
		submit int64
		rest   string
	}
	var tasks []task
	var span int64
	for text := range strings.Lines(trace) {
		fields := strings.Fields(text)
		if len(fields) == 0 || strings.HasPrefix(fields[0], ";") {
			continue
		}
		var id, submit, wait, runtime int64
		if _, err := fmt.Sscan(text, &id, &submit, &wait, &runtime); err != nil {
			return nil, fmt.Errorf("the trace is not SWF: %.60q: %w", text, err)
		}
		tasks, span = append(tasks, task{submit, strings.Join(fields[2:], " ")}), max(span, submit+runtime)
	}
	var out bytes.Buffer
	for n := range copies {
		for i, t := range tasks {
			fmt.Fprintln(&out, n*len(tasks)+i+1, int64(n)*span+t.submit, t.rest)
		}
	}
	return out.Bytes(), nil
}

// simulationLimit keeps one slow policy from using up the whole run.
const simulationLimit = time.Minute

// simulateAtScale overloads the nodes slightly, so that a preset rents and moves,
// and a queue policy, which gets no rented nodes, has a queue that keeps growing.
func simulateAtScale(r *rig) (lines []line, err error) {
	var policies []struct{ Name, Role string }
	if _, err := timed(r.command(r.drover, "policies", "--json"), &policies); err != nil {
		return nil, err
	}
	tasks := pick(r, 1_000_000, 50_000)
	for _, policy := range policies {
		flags := []any{"--policy", policy.Name}
		if policy.Role == "order" {
			flags = append(flags, "--public", 0)
		} else if !slices.Contains([]string{"fcfs", "fcfs-fr", "thrifty"}, policy.Name) {
			continue
		}
		smallTime, smallMemory := r.simulateGenerated(tasks/10, 3, flags)
		largeTime, largeMemory := r.simulateGenerated(tasks, 1, flags)
		work, beside := fmt.Sprintf("Simulate %d tasks on 10,000 nodes, `%s`", tasks, policy.Name), strconv.Itoa(tasks/10)+" tasks"
		lines = append(lines, line{work, largeTime, beside, smallTime, atMost(12)})
		if !math.IsInf(largeTime.value, 0) {
			lines = append(lines, line{work + ", memory", largeMemory, beside, smallMemory, atMost(12)})
		}
		if policy.Name == "fcfs-fr" {
			lines = append(lines, line{work, largeTime, "limit", took(2 * time.Second), atMost(1)})
		}
	}
	return lines, nil
}

func (r *rig) simulateGenerated(tasks, runs int, flags []any) (elapsed, memory reading) {
	scenario := r.path("scale.yaml")
	text := fmt.Sprintf("{private: 10000, workload: {tasks: [{count: %d, gap: 80ms, runtime: 1m..1h}]}}", tasks)
	if err := errors.Join(os.WriteFile(scenario, []byte(text), 0o600), forgetPeakMemory()); err != nil {
		return reading{err: err}, reading{err: err}
	}
	limited := *r
	var cancel context.CancelFunc
	limited.ctx, cancel = context.WithTimeout(r.ctx, simulationLimit)
	defer cancel()
	var peak int64
	elapsed = r.repeat(runs, func() (time.Duration, error) {
		cmd := limited.command(r.drover, append([]any{"simulate", scenario, "--json"}, flags...)...)
		d, err := timed(cmd, nil)
		if err == nil {
			peak = cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss << 10
		}
		return d, err
	})
	if elapsed.err != nil && limited.ctx.Err() != nil {
		elapsed = reading{value: math.Inf(1), text: "over " + took(simulationLimit).text}
	}
	return elapsed, size(peak).unless(elapsed.err)
}

// forgetPeakMemory resets this process's peak, from which that of a child starts.
func forgetPeakMemory() error {
	debug.FreeOSMemory()
	return os.WriteFile("/proc/self/clear_refs", []byte("5"), 0)
}
