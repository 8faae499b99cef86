//go:build linux

package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// A cluster is a server and agents that were started as a user would.
type cluster struct {
	*rig
	home   string
	server *exec.Cmd
	agents []*exec.Cmd
}

// withCluster calls use once there is a node of each of the given numbers of cores.
func (r *rig) withCluster(cores []int, use func(*cluster) error) error {
	home, err := os.MkdirTemp(r.path(), "cluster")
	if err != nil {
		return err
	}
	c := &cluster{rig: r, home: home}
	defer c.stop()
	if err := c.startServer(); err != nil {
		return err
	}
	for i, n := range cores {
		name := fmt.Sprint("node", i)
		agent, err := c.daemon("agent", name, "--key", filepath.Join(home, "server", "node.key"), "--name", name, "--cores", n)
		if err != nil {
			return err
		}
		c.agents = append(c.agents, agent)
	}
	err = r.until("the agents have joined", func() bool {
		type node struct{ State string }
		var nodes []node
		_, err := timed(c.client("nodes", "--json"), &nodes)
		return err == nil && len(slices.DeleteFunc(nodes, func(n node) bool { return n.State != "ready" })) == len(cores)
	})
	if err != nil {
		return err
	}
	return use(c)
}

func (c *cluster) stop() {
	for _, daemon := range append(c.agents, c.server) {
		stop(daemon)
	}
}

func (c *cluster) daemon(verb, name string, flags ...any) (*exec.Cmd, error) {
	dir := filepath.Join(c.home, name)
	log, err := os.Create(dir + ".log")
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd := c.command(c.drover, append([]any{verb, "--dir", dir, "--bind", "127.0.0.1:0"}, flags...)...)
	cmd.Stdout, cmd.Stderr = log, log
	return cmd, cmd.Start()
}

func (c *cluster) startServer() (err error) {
	if c.server, err = c.daemon("server", "server"); err != nil {
		return err
	}
	return c.until("the server is ready", func() bool { return fileHas(filepath.Join(c.home, "server.log"), "server ready") })
}

func stop(daemon *exec.Cmd) {
	if daemon != nil && daemon.Process != nil {
		_ = daemon.Process.Signal(syscall.SIGTERM)
		_ = daemon.Wait()
	}
}

func (c *cluster) client(args ...any) *exec.Cmd {
	cmd := c.command(c.drover, args...)
	cmd.Dir, cmd.Env = c.home, append(os.Environ(), "DROVER_KEY="+filepath.Join(c.home, "server", "user.key"))
	return cmd
}

func (c *cluster) submit(args ...any) (id string, err error) {
	text, err := output(c.client(append([]any{"submit"}, args...)...))
	return string(bytes.TrimSpace(text)), err
}

// finish submits a task or an array and waits until it has succeeded.
func (c *cluster) finish(args ...any) (id string, err error) {
	if id, err = c.submit(args...); err == nil {
		_, err = output(c.client("wait", id))
	}
	return id, err
}

func arrayOf(tasks int) string { return fmt.Sprint("--array=1-", tasks) }

func shortTasks(r *rig) (lines []line, err error) {
	const slots = 8
	program, err := exec.LookPath("true")
	if err != nil {
		return nil, err
	}
	tasks := pick(r, 5000, 300)
	perSecond := func(timing func() (time.Duration, error)) reading {
		middle := r.repeat(3, timing)
		return rate(tasks, time.Duration(middle.value*float64(time.Second))).unless(middle.err)
	}
	theirs := perSecond(func() (time.Duration, error) {
		if err := installed("xargs"); err != nil {
			return 0, err
		}
		xargs := r.command("xargs", "-n", 1, "-P", slots, program)
		xargs.Stdin = strings.NewReader(strings.Repeat("x\n", tasks))
		return timed(xargs, nil)
	})
	err = r.withCluster([]int{slots}, func(c *cluster) error {
		ours := perSecond(func() (time.Duration, error) {
			began := time.Now()
			_, err := c.finish(arrayOf(tasks), "--", program)
			return time.Since(began), err
		})
		lines = append(lines, line{fmt.Sprintf("%d tasks of `true`, %d at a time", tasks, slots), ours, "`xargs -P`", theirs, atLeast(0.5)})
		return nil
	})
	if err != nil {
		return lines, err
	}
	err = r.withCluster(nil, func(c *cluster) error {
		tasks = 10_000
		ours := perSecond(func() (time.Duration, error) {
			return timed(c.client("submit", "--queue-anyway", arrayOf(tasks), "--", program), nil)
		})
		lines = append(lines, line{"Submit an array of 10,000", ours, "limit", rate(10_000, time.Second), atLeast(1)})
		return nil
	})
	return lines, err
}

func largeServer(r *rig) (lines []line, err error) {
	tasks := pick(r, 100_000, 10_000)
	small, err := r.timeServer(tasks / 10)
	if err != nil {
		return nil, err
	}
	large, err := r.timeServer(tasks)
	for i, timing := range large {
		work := fmt.Sprintf("%s, server with %d tasks", timing.name, tasks)
		lines = append(lines, line{work, timing.reading, fmt.Sprint(tasks/10, " tasks"), small[i].reading, atMost(12)})
		if timing.name == statusOfOne {
			lines = append(lines, line{work, timing.reading, "limit", took(50 * time.Millisecond), atMost(1)})
		}
	}
	return lines, err
}

const statusOfOne = "`status ID`"

// timeServer times commands on a server with so many tasks: a tenth has run, and
// the rest waits for a node that is not there.
func (r *rig) timeServer(tasks int) (timings []rival, err error) {
	err = r.withCluster([]int{8}, func(c *cluster) error {
		if _, err := c.finish(arrayOf(tasks/10), "--", "true"); err != nil {
			return err
		}
		waiting := []any{"--queue-anyway", "--cores", 64, "--", "true"}
		for range 9 {
			if _, err := c.submit(append([]any{arrayOf(tasks / 10)}, waiting...)...); err != nil {
				return err
			}
		}
		id, err := c.submit(waiting...)
		if err != nil {
			return err
		}
		report := filepath.Join(c.home, "report")
		client := func(runs int, args ...any) reading {
			return r.repeat(runs, func() (time.Duration, error) {
				defer os.RemoveAll(report)
				return timed(c.client(args...), nil)
			})
		}
		timings = []rival{
			{"`status`", client(5, "status")},
			{statusOfOne, client(11, "status", id)},
			{"`why ID`", client(11, "why", id)},
			{"`export`, with the report", client(3, "export", report)},
			{"Restart", r.repeat(3, func() (time.Duration, error) {
				stop(c.server)
				began := time.Now()
				err := c.startServer()
				if err == nil {
					_, err = output(c.client("status", id))
				}
				return time.Since(began), err
			})},
		}
		return nil
	})
	return timings, err
}
