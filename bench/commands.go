//go:build linux

package main

import (
	"bufio"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/drover-sched/drover/internal/units"
)

// commands times whole processes on a small and a large input.
func commands(r *rig) (lines []line, err error) {
	plain := func(format string) func(int) string { return func(n int) string { return fmt.Sprintf(format, n) } }
	for _, group := range []struct {
		small, large int
		input        func(int) string
		measure      func(int) ([]rival, error)
	}{
		{1000, pick(r, 100_000, 5000), plain("%d tasks"), r.timeTaskCommands},
		{mib, pick(r, 256, 8) * mib, func(n int) string { return units.Size(n).String() }, r.timeFileCommands},
		{1, pick(r, 10, 2), plain("the hybrid trace × %d"), r.timeOfflineCommands},
		{2, pick(r, 50, 4), plain("%d nodes"), r.timeEmulate},
		{2, pick(r, 20, 4), plain("%d moves"), r.timeMeasure},
	} {
		small, smallErr := group.measure(group.small)
		large, largeErr := group.measure(group.large)
		if err := cmp.Or(smallErr, largeErr); err != nil {
			lines = append(lines, line{work: "Commands, " + group.input(group.large), ours: reading{err: err}})
			continue
		}
		for i, timing := range large {
			lines = append(lines, line{timing.name + ", " + group.input(group.large), timing.reading, group.input(group.small), small[i].reading, noted})
		}
	}
	return lines, nil
}

// timeCommand runs a command, and throws away what it prints.
func timeCommand(cmd *exec.Cmd) (time.Duration, error) {
	var stderr strings.Builder
	cmd.Stderr = &stderr
	began := time.Now()
	if err := cmd.Run(); err != nil {
		return 0, fmt.Errorf("%s: %w: %s", cmd, err, tail([]byte(stderr.String())))
	}
	return time.Since(began), nil
}

func (c *cluster) time(runs int, args ...any) reading {
	return c.repeat(runs, func() (time.Duration, error) { return timeCommand(c.client(args...)) })
}

// timeTaskCommands works on an array of so many tasks that waits, after a tenth as many have run.
func (r *rig) timeTaskCommands(tasks int) (timings []rival, err error) {
	err = r.withCluster([]int{8, 1}, func(c *cluster) error {
		if _, err := c.finish(arrayOf(tasks/10), "--", "true"); err != nil {
			return err
		}
		array, err := c.submit(arrayOf(tasks), "--queue-anyway", "--cores", 64, "--", "true")
		if err != nil {
			return err
		}
		timings = append(c.timeDashboard(), []rival{
			{"`status --json`", c.time(1, "status", "--json")},
			{"`status --state failed`", c.time(3, "status", "--state", "failed")},
			{"`status` of the array", c.time(1, "status", array)},
			{"`why` of the array", c.time(3, "why", array)},
			{"`cancel` of the array", c.time(1, "cancel", array)},
			{"`wait` for the array", c.repeat(3, func() (time.Duration, error) {
				cmd, began := c.client("wait", array), time.Now()
				if _, err := output(cmd); err == nil || !strings.Contains(err.Error(), "did not succeed") {
					return 0, errors.Join(errors.New("wait does not say that the tasks were cancelled"), err)
				}
				return time.Since(began), nil
			})},
			{"`move`", c.timeMove()},
			{"`spending`", c.time(1, "spending")},
			{"`metrics`", c.time(3, "metrics")},
			{"`nodes`", c.time(3, "nodes")},
			{"`servers`", c.time(3, "servers")},
			{"`pem`", c.time(3, "pem", "user.pem")},
			{"`doctor`", c.time(1, "doctor")},
			{"`drain`", c.time(1, "drain", "node1")},
			{"`retry` of the array", c.time(1, "retry", array, "--queue-anyway")},
		}...)
		c.stop()
		timings = append(timings, rival{"`recover`", c.time(1, "recover", "--dir", "server")})
		return nil
	})
	return timings, err
}

// timeMove moves a task with an empty directory between two nodes.
func (c *cluster) timeMove() reading {
	id, err := c.submit("--checkpoint", "files", "--", "sleep", 600)
	if err != nil {
		return reading{err: err}
	}
	figure := c.repeat(3, func() (time.Duration, error) {
		var task struct{ State, Node string }
		err := c.until("the task runs", func() bool {
			_, err := timed(c.client("status", id, "--json"), &task)
			return err == nil && task.State == "running"
		})
		if err != nil {
			return 0, err
		}
		return timeCommand(c.client("move", id, "--to", map[string]string{"node0": "node1", "node1": "node0"}[task.Node]))
	})
	_, err = output(c.client("cancel", id))
	return figure.unless(err)
}

// timeDashboard asks what a page does when it opens, and then what it polls for.
func (c *cluster) timeDashboard() []rival {
	cmd, began := c.client("dashboard"), time.Now()
	var address string
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err == nil {
		defer stop(cmd)
		address, err = bufio.NewReader(stdout).ReadString('\n')
	}
	start := took(time.Since(began)).unless(err)
	var state struct{ Chart struct{ Revision int } }
	poll := func() (time.Duration, error) {
		began := time.Now()
		request, err := http.NewRequestWithContext(c.ctx, http.MethodGet, fmt.Sprint(strings.TrimSpace(address), "state?chart=", state.Chart.Revision), nil)
		if err != nil {
			return 0, err
		}
		answer, err := http.DefaultClient.Do(request)
		if err != nil {
			return 0, err
		}
		defer answer.Body.Close()
		text, err := io.ReadAll(answer.Body)
		if answer.StatusCode != http.StatusOK {
			return 0, fmt.Errorf("the dashboard answers %s", answer.Status)
		}
		return time.Since(began), cmp.Or(err, json.Unmarshal(text, &state))
	}
	return []rival{{"`dashboard`, start", start}, {"`dashboard`, first page", c.repeat(1, poll)}, {"`dashboard`, a poll", c.repeat(5, poll)}}
}

// timeFileCommands has a task print its input, which also stays as its result.
func (r *rig) timeFileCommands(bytes int) (timings []rival, err error) {
	err = r.withCluster([]int{1}, func(c *cluster) error {
		input := make([]byte, bytes)
		rand.Read(input)
		if err := os.WriteFile(filepath.Join(c.home, "input"), input, 0o600); err != nil {
			return err
		}
		began := time.Now()
		id, err := c.submit("--input", "input", "--", "cat", "input")
		timings = []rival{
			{"`submit --input`", took(time.Since(began))},
			{"`wait` for its input, log and result", c.time(1, "wait", id)},
			{"`logs`", c.time(1, "logs", id)},
			{"`fetch`", c.time(1, "fetch", id, "fetched")},
		}
		return err
	})
	return timings, err
}

// timeOnce runs a command that needs no cluster.
func (r *rig) timeOnce(args ...any) reading {
	d, err := timeCommand(r.command(r.drover, args...))
	return took(d).unless(err)
}

func (r *rig) timeOfflineCommands(copies int) ([]rival, error) {
	trace, err := r.hybridTrace(copies)
	if err != nil {
		return nil, err
	}
	run := r.path(fmt.Sprint("simulated", copies))
	return []rival{
		{"`trace`", r.timeOnce("trace", trace)},
		{"`simulate --out`", r.timeOnce("simulate", trace, "--private", privateNodes, "--out", run)},
		{"`check`", r.timeOnce("check", run)},
		{"`plan`, 15 simulations", r.timeOnce("plan", trace, "--private", "18..22")},
		{"`train`", r.timeOnce("train", trace, "--out", run+".json")},
	}, nil
}

// timeEmulate runs so little work that starting and ending the cluster is all that counts.
func (r *rig) timeEmulate(nodes int) ([]rival, error) {
	scenario, run := r.path("brief.yaml"), r.path(fmt.Sprint("emulated", nodes))
	if err := os.WriteFile(scenario, []byte("workload: {speedup: 1, tasks: [{runtime: 10ms}]}"), 0o600); err != nil {
		return nil, err
	}
	return []rival{{"`emulate` of one task of 10 ms", r.timeOnce("emulate", scenario, "--private", nodes, "--out", run)}}, nil
}

func (r *rig) timeMeasure(moves int) ([]rival, error) {
	return []rival{{"`measure` of 1 MiB", r.timeOnce("measure", "--state", "1MiB", "--moves", moves, "--out", r.path(fmt.Sprint("measured", moves)))}}, nil
}
