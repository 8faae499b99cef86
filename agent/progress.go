package agent

import (
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/drover-sched/drover/scheduler"
)

// progressVariable names the file to which a task may write how far it has come.
const progressVariable = "DROVER_PROGRESS"

func (r *Run) progressPath() string { return filepath.Join(r.home, "progress") }

// Measure returns the host's pace, and the progress of those runs that are at work.
func (a *Agent) Measure(runs []*Run) *scheduler.Measures {
	measures := &scheduler.Measures{}
	if load, err := Load(); err == nil {
		measures.Pace = 1 / max(load/float64(runtime.NumCPU()), 1)
	}
	for _, r := range runs {
		if process := r.current(); process != nil && process.PID() != 0 && !r.Paused() && !r.Frozen() {
			cpu := r.cpu.add(process.PID(), process.CPU()) / time.Duration(r.order.Spec.Needs.Cores)
			measures.Runs = append(measures.Runs, scheduler.Progress{RunID: r.ID(), At: Now(), CPU: cpu, Done: r.reportedProgress()})
		}
	}
	return measures
}

// cpuMeter sums processor time over the processes that a run has one after the other.
type cpuMeter struct {
	pid           int
	latest, total time.Duration
}

func (m *cpuMeter) add(pid int, used time.Duration) time.Duration {
	if pid != m.pid {
		m.pid, m.latest = pid, 0
	}
	m.total, m.latest = m.total+max(used-m.latest, 0), used
	return m.total
}

// reportedProgress keeps the last good value, since the file is empty for a moment whenever it is rewritten.
func (r *Run) reportedProgress() *float64 {
	file, err := os.OpenFile(r.progressPath(), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return r.reported
	}
	defer file.Close()
	const tail = 256
	_, _ = file.Seek(-tail, io.SeekEnd) // fails on a shorter file, which is read whole
	text := make([]byte, tail)
	_ = file.SetReadDeadline(time.Now().Add(time.Second)) // in case it is a pipe
	n, _ := file.Read(text)
	if done, ok := parseProgress(string(text[:n])); ok {
		r.reported = &done
	}
	return r.reported
}

// parseProgress reads the last word of a text: 0.25, 25% or 250/1000.
func parseProgress(text string) (done float64, ok bool) {
	words := strings.Fields(text)
	if len(words) == 0 {
		return 0, false
	}
	word := words[len(words)-1]
	part, whole, isRatio := strings.Cut(word, "/")
	if percent, isPercent := strings.CutSuffix(word, "%"); isPercent {
		part, whole = percent, "100"
	} else if !isRatio {
		whole = "1"
	}
	x, badPart := strconv.ParseFloat(part, 64)
	y, badWhole := strconv.ParseFloat(whole, 64)
	return x / y, badPart == nil && badWhole == nil && x/y >= 0 && x/y <= 1
}
