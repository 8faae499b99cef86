//go:build linux

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/drover-sched/drover/checkpoint/criu"
	"github.com/drover-sched/drover/emulator/fleet/link"
)

const (
	lazyName    = "CRIU lazy pages"
	tarName     = "CRIU dump, tar, restore"
	inPlaceName = "CRIU dump and restore, no transfer"
)

func (r *rig) criuWorks() error {
	return once(r, "criu check", func() struct{ error } {
		if criu.Check(r.ctx) != nil {
			return struct{ error }{missing("a criu that passes `criu check`")}
		}
		return struct{ error }{}
	}).error
}

// criuTar dumps a process, sends the images with tar through TLS, and restores it.
func (r *rig) criuTar(w workload) moves {
	return r.criuMoves(tarName, w, func(p *subject) error {
		if _, err := output(p.criu("dump", "from", "--tree", p.pid)); err != nil {
			return err
		}
		if _, err := r.tar(p.path("from"), p.path("to")); err != nil {
			return err
		}
		return p.restore("to")
	})
}

// criuInPlace is the floor of a move that dumps all of a process to files, and restores it from them.
func (r *rig) criuInPlace(w workload) moves {
	return r.criuMoves(inPlaceName, w, func(p *subject) error {
		if _, err := output(p.criu("dump", "from", "--tree", p.pid)); err != nil {
			return err
		}
		return p.restore("from")
	})
}

// criuLazy restores a process at once and fetches its pages afterwards. In
// CRIU's favour, both ends share the small images and the pages are not encrypted.
func (r *rig) criuLazy(w workload) moves {
	return r.criuMoves(lazyName, w, func(p *subject) error {
		ctx, cancel := context.WithCancel(r.ctx)
		defer cancel()
		const near, far = "127.0.0.1", "127.0.0.2"
		port, err := link.Shape{BytesPerSecond: w.link}.Open(ctx, near, far, 1)
		if err != nil {
			return err
		}
		address := near
		if w.link == 0 {
			address = far // past the relay, which then only reserves the port
		}
		dump := p.criu("dump", "from", "--tree", p.pid, "--lazy-pages", "--address", far, "--port", port)
		dump.Env = append(os.Environ(), "LD_PRELOAD="+p.smallPipes)
		dumped, err := p.serve(dump)
		if err != nil {
			return err
		}
		fetched, err := p.serve(p.criu("lazy-pages", "from", "--page-server", "--address", address, "--port", port))
		if err != nil {
			return err
		}
		if err := p.restore("from", "--lazy-pages"); err != nil {
			return err
		}
		return cmp.Or(<-fetched, <-dumped)
	})
}

// criuMoves returns the medians of several moves, each of a new process.
func (r *rig) criuMoves(name string, w workload, move func(*subject) error) moves {
	return once(r, [2]any{name, w}, func() (m moves) {
		var downtimes []time.Duration
		m.total = r.repeat(3, func() (time.Duration, error) {
			if err := r.criuWorks(); err != nil {
				return 0, err
			}
			p := &subject{rig: r}
			defer p.close()
			if err := p.start(w); err != nil {
				return 0, err
			}
			began := time.Now()
			if err := move(p); err != nil {
				return 0, p.explain(err)
			}
			total := time.Since(began)
			downtime, err := p.downtime()
			downtimes = append(downtimes, downtime)
			return total, err
		})
		m.downtime = took(median(downtimes)).unless(m.total.err)
		return m
	})
}

// A subject is a process of peers/dirty.c, in a PID namespace so that it can be
// restored while the original exists.
type subject struct {
	*rig
	pid        int
	smallPipes string        // the library of peers/pipes.c
	processes  []*os.Process // to be killed
	down       time.Time     // a moment between dump and restore
}

func (p *subject) path(names ...string) string {
	return p.rig.path(append([]string{"criu"}, names...)...)
}

func (p *subject) start(w workload) error {
	program, err := p.compile("cc", "dirty.c")
	if err != nil {
		return err
	}
	if p.smallPipes, err = p.compile("cc", "pipes.c", "-shared", "-fPIC"); err != nil {
		return err
	}
	if err := errors.Join(os.MkdirAll(p.path("from"), 0o700), os.MkdirAll(p.path("to"), 0o700)); err != nil {
		return err
	}
	out, err := os.OpenFile(p.path("out"), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer out.Close()
	cmd := p.command(program, w.state, w.hot, cmp.Or(w.touch, 4096))
	cmd.Stdout, cmd.SysProcAttr = out, &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWPID, Setsid: true}
	if err := cmd.Start(); err != nil {
		return err
	}
	p.pid, p.processes = cmd.Process.Pid, append(p.processes, cmd.Process)
	return p.until("the process has filled its state", func() bool { return fileHas(p.path("out"), "filled") })
}

func (p *subject) close() {
	for _, process := range p.processes {
		_ = process.Kill()
	}
	for _, process := range p.processes {
		_, _ = process.Wait()
	}
	_ = os.RemoveAll(p.path())
}

func (p *subject) criu(action, images string, args ...any) *exec.Cmd {
	return p.command("criu", append([]any{action, "--images-dir", p.path(images), "--log-file", p.path(action + ".log"), "--manage-cgroups=ignore"}, args...)...)
}

// serve starts a criu and waits until it is ready. The channel tells how it ends.
func (p *subject) serve(cmd *exec.Cmd) (<-chan error, error) {
	status, theirs, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer status.Close()
	cmd.Args, cmd.ExtraFiles = append(cmd.Args, "--status-fd", "3"), []*os.File{theirs}
	if err := errors.Join(cmd.Start(), theirs.Close()); err != nil {
		return nil, err
	}
	p.processes = append(p.processes, cmd.Process)
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	if _, err := status.Read(make([]byte, 1)); err != nil {
		return nil, fmt.Errorf("%s: %w", cmd, cmp.Or(<-ended, err))
	}
	return ended, nil
}

func (p *subject) restore(images string, args ...any) error {
	p.down = time.Now()
	cmd := p.criu("restore", images, append(args, "--restore-detached", "--restore-sibling", "--pidfile", p.path("pid"))...)
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s: %w", cmd, err)
	}
	text, err := os.ReadFile(p.path("pid"))
	if err != nil {
		return err
	}
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil {
		return err
	}
	restored, err := os.FindProcess(pid)
	if err == nil {
		p.processes = append(p.processes, restored)
	}
	return err
}

// downtime returns the gap in the process's work that the move made.
func (p *subject) downtime() (gap time.Duration, err error) {
	err = p.until("the restored process works", func() bool {
		text, _ := os.ReadFile(p.path("out"))
		for line := range strings.Lines(string(text)) {
			var last, first int64
			if _, err := fmt.Sscanf(line, "gap %d %d\n", &last, &first); err == nil && last < p.down.UnixNano() && p.down.UnixNano() < first {
				gap = time.Duration(first - last)
			}
		}
		return gap > 0
	})
	return gap, err
}

// explain adds the ends of criu's logs to an error.
func (p *subject) explain(err error) error {
	logs, _ := filepath.Glob(p.path("*.log"))
	for _, log := range logs {
		if text, _ := os.ReadFile(log); len(text) > 0 {
			err = fmt.Errorf("%w\n%s: %s", err, filepath.Base(log), tail(text))
		}
	}
	return err
}
