// Package trace reads job histories as workloads to replay.
package trace

import (
	"fmt"
	"maps"
	"slices"
	"sort"
	"strings"
	"time"
)

// Task is one job of a trace.
type Task struct {
	Name string
	// Submit counts from the trace's first task.
	Submit time.Duration
	// Runtime is how long it really ran. No policy may see it.
	Runtime time.Duration
	// Estimate is the time that its user asked for, or 0.
	Estimate time.Duration
	Cores    int
	// Memory is the whole task's, in bytes, or 0 if the trace does not say.
	Memory int64
	GPUs   int
	// QoS is its class of service, if the trace names one.
	QoS string
}

// Trace is a workload. Each row of its file is either a task or dropped.
type Trace struct {
	Format string
	Rows   int
	// Tasks is sorted by submit time, and ties keep the file's order.
	Tasks []Task
	// Dropped counts the rows that are not tasks, by reason.
	Dropped map[string]int
	// Notes tells of what was read otherwise than the file has it.
	Notes []string

	words strings.Builder // holds the latest names, which would keep the whole file in memory otherwise
}

// The reasons for dropping a row.
const (
	noSubmit  = "no submit time"
	noRuntime = "no runtime"
	zeroTime  = "zero runtime"
	endsEarly = "ends before it starts"
	noCores   = "no cores"
	totals    = "row of totals"
)

func newTrace() *Trace { return &Trace{Dropped: map[string]int{}} }

// unknown stands for a time that a row does not give.
const unknown time.Duration = -1

// add counts a row, and keeps it if it can be replayed.
func (t *Trace) add(task Task) {
	switch {
	case task.Runtime < 0:
		t.drop(noRuntime)
	case task.Runtime == 0:
		t.drop(zeroTime)
	case task.Submit < 0:
		t.drop(noSubmit)
	case task.Cores <= 0:
		t.drop(noCores)
	default:
		task.Name, task.QoS = t.keep(task.Name), t.keep(task.QoS)
		task.Estimate, task.Memory, task.GPUs = max(task.Estimate, 0), max(task.Memory, 0), max(task.GPUs, 0)
		t.Rows++
		t.Tasks = append(t.Tasks, task)
	}
}

// keep copies a word out of the file. Many share one block, which spares the collector a million objects.
func (t *Trace) keep(word string) string {
	if word == "" {
		return ""
	}
	if t.words.Cap()-t.words.Len() < len(word) {
		t.words.Reset()
		t.words.Grow(max(len(word), 16<<10))
	}
	t.words.WriteString(word)
	return t.words.String()[t.words.Len()-len(word):]
}

func (t *Trace) drop(reason string) {
	t.Rows++
	t.Dropped[reason]++
}

// finish puts the tasks in order, starting at 0.
func (t *Trace) finish() error {
	if t.Rows == 0 {
		return fmt.Errorf("it holds no jobs; %s", giveATrace)
	}
	if len(t.Tasks) == 0 {
		return fmt.Errorf("none of its %d rows can be replayed (%s); a job needs a submit time, a runtime and a core", t.Rows, t.describeDropped())
	}
	SortBySubmit(t.Tasks, func(task *Task) time.Duration { return task.Submit })
	origin := t.Tasks[0].Submit
	// Some converters fill the requested time with the runtime, which would let
	// a policy see the future.
	oracle := !slices.ContainsFunc(t.Tasks, func(task Task) bool { return task.Estimate != task.Runtime })
	if oracle {
		t.Notes = append(t.Notes, "every requested time repeats the true runtime, so policies get no estimates")
	}
	for i := range t.Tasks {
		t.Tasks[i].Submit -= origin
		if oracle {
			t.Tasks[i].Estimate = 0
		}
	}
	return nil
}

// SortBySubmit is a stable sort that is quick for tasks that are in order already, as most are.
func SortBySubmit[T any](tasks []T, submit func(*T) time.Duration) {
	for i := 1; i < len(tasks); i++ {
		if submit(&tasks[i]) < submit(&tasks[i-1]) {
			sort.SliceStable(tasks, func(i, j int) bool { return submit(&tasks[i]) < submit(&tasks[j]) })
			return
		}
	}
}

func (t *Trace) describeDropped() string {
	var parts []string
	for _, reason := range slices.Sorted(maps.Keys(t.Dropped)) {
		parts = append(parts, fmt.Sprintf("%s: %d", reason, t.Dropped[reason]))
	}
	return strings.Join(parts, ", ")
}
