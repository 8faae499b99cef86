//go:build linux

package main

import (
	"bytes"
	"context"
	"embed"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/shirou/gopsutil/v3/cpu"
	"github.com/shirou/gopsutil/v3/host"
	"github.com/shirou/gopsutil/v3/load"
	"github.com/shirou/gopsutil/v3/mem"

	"github.com/drover-sched/drover/internal/units"
)

// rowLimit is far above what any row needs, so that only a hang reaches it.
const rowLimit = 15 * time.Minute

//go:embed peers
var peerSources embed.FS

// A rig is what the rows share.
type rig struct {
	quick         bool
	drover, trace string
	self, dir     string
	// known holds measurements that several rows use, by their conditions.
	known map[any]any

	ctx context.Context // of the row that is running
}

func (r *rig) open(ctx context.Context) (err error) {
	r.ctx, r.known = ctx, map[any]any{}
	if r.self, err = os.Executable(); err != nil {
		return err
	}
	if r.dir, err = os.MkdirTemp("", "drover-bench-"); err != nil {
		return err
	}
	if r.drover == "" {
		r.drover = filepath.Join(r.dir, "drover")
		build := r.command("go", "build", "-o", r.drover, "github.com/drover-sched/drover/cmd/drover")
		build.Env = append(os.Environ(), "CGO_ENABLED=0")
		_, err = output(build)
	} else if r.drover, err = exec.LookPath(r.drover); err == nil {
		r.drover, err = filepath.Abs(r.drover)
	}
	if err != nil {
		r.close()
	}
	return err
}

func (r *rig) close() { _ = os.RemoveAll(r.dir) }

// within runs a row, and then stops and deletes what it has left.
func (r *rig) within(ctx context.Context, row row) ([]line, error) {
	var cancel context.CancelFunc
	r.ctx, cancel = context.WithTimeout(ctx, rowLimit)
	defer os.RemoveAll(r.path())
	defer cancel()
	if err := os.MkdirAll(r.path(), 0o700); err != nil {
		return nil, err
	}
	return row.run(r)
}

// path names a file that lasts as long as the row.
func (r *rig) path(names ...string) string {
	return filepath.Join(append([]string{r.dir, "row"}, names...)...)
}

// describe says what the figures were measured on.
func (r *rig) describe() string {
	model, memory, busy := runtime.GOARCH, uint64(0), 0.0
	if cpus, _ := cpu.Info(); len(cpus) > 0 {
		model = cpus[0].ModelName
	}
	if stat, err := mem.VirtualMemory(); err == nil {
		memory = stat.Total
	}
	if stat, err := load.Avg(); err == nil {
		busy = stat.Load1
	}
	kernel, _ := host.KernelVersion()
	text := fmt.Sprintf("%d cores of %s, %s of memory, Linux %s, %s; load average %.1f at the start.",
		runtime.NumCPU(), model, units.Size(memory), kernel, runtime.Version(), busy)
	if r.quick {
		text += " Quick run: the inputs are too small for the targets to apply."
	}
	return text
}

// pick returns the value for a full run or for a quick one.
func pick[T any](r *rig, full, quick T) T {
	if r.quick {
		return quick
	}
	return full
}

// once calls measure unless it has done so for the same conditions.
func once[T any](r *rig, conditions any, measure func() T) T {
	if _, ok := r.known[conditions]; !ok {
		r.known[conditions] = measure()
	}
	return r.known[conditions].(T)
}

// repeat returns the median of several timings.
func (r *rig) repeat(times int, timing func() (time.Duration, error)) reading {
	var all []time.Duration
	for range pick(r, times, 1) {
		d, err := timing()
		if err != nil {
			return reading{err: err}
		}
		all = append(all, d)
	}
	return took(median(all))
}

// command returns a command that is asked to end with the row.
func (r *rig) command(program string, args ...any) *exec.Cmd {
	cmd := exec.CommandContext(r.ctx, program)
	for _, arg := range args {
		cmd.Args = append(cmd.Args, fmt.Sprint(arg))
	}
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 30 * time.Second
	return cmd
}

// output runs cmd. An error has the end of what it complained of.
func output(cmd *exec.Cmd) ([]byte, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w: %s", cmd, err, tail(stderr.Bytes()))
	}
	return stdout, err
}

func tail(text []byte) string { return strings.TrimSpace(string(text[max(0, len(text)-600):])) }

// timed runs cmd, and decodes what it prints into result unless that is nil.
func timed(cmd *exec.Cmd, result any) (time.Duration, error) {
	began := time.Now()
	text, err := output(cmd)
	d := time.Since(began)
	if err == nil && result != nil {
		err = json.Unmarshal(text, result)
	}
	return d, err
}

// installed names the first of the programs that is not on PATH.
func installed(programs ...string) error {
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			return missing(program)
		}
	}
	return nil
}

// compile builds a program of peers/, and returns its path.
func (r *rig) compile(compiler, source string, flags ...any) (string, error) {
	program, path := filepath.Join(r.dir, strings.TrimSuffix(source, filepath.Ext(source))), filepath.Join(r.dir, source)
	if _, err := os.Stat(program); err == nil {
		return program, nil
	}
	if err := installed(compiler); err != nil {
		return "", err
	}
	text, err := peerSources.ReadFile("peers/" + source)
	if err == nil {
		err = os.WriteFile(path, text, 0o600)
	}
	if err == nil {
		_, err = output(r.command(compiler, append([]any{"-O3", "-o", program, path}, flags...)...))
	}
	return program, err
}

func (r *rig) sleep(d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-r.ctx.Done():
		return r.ctx.Err()
	}
}

// until waits for a condition, for up to two minutes.
func (r *rig) until(what string, holds func() bool) error {
	for deadline := time.Now().Add(2 * time.Minute); !holds(); {
		if time.Now().After(deadline) {
			return fmt.Errorf("gave up waiting until %s", what)
		}
		if err := r.sleep(2 * time.Millisecond); err != nil {
			return err
		}
	}
	return nil
}

func fileHas(path, text string) bool {
	content, _ := os.ReadFile(path)
	return bytes.Contains(content, []byte(text))
}
