package api

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/drover-sched/drover/scheduler"
)

// Task is the status of a task or of an array.
type Task struct {
	ID   scheduler.TaskID `json:"id"`
	Name string           `json:"name"`
	// State is what scheduler.Task.Status says. An array is pending until a task starts
	// and running until all have ended. Then it is failed if any failed or timed out, or
	// else cancelled if any was.
	State string `json:"state"`
	// Node is where it runs or ended.
	Node  scheduler.NodeID `json:"node"`
	Moves int              `json:"moves"`
	// ExitCode is null unless a process has given the task its outcome.
	ExitCode *int `json:"exit_code"`
	// Why explains an outcome other than success.
	Why      string `json:"why,omitempty"`
	Parks    int    `json:"parks"`
	Failures int    `json:"failures"`

	SubmittedAt scheduler.Time `json:"submitted_at_ns"`
	// EndedAt is 0 until it has ended.
	EndedAt  scheduler.Time         `json:"ended_at_ns,omitempty"`
	Waited   time.Duration          `json:"waited_ns"`
	Worked   time.Duration          `json:"worked_ns"`
	LastMove *scheduler.MoveFigures `json:"last_move,omitempty"`
	// Checkpoints holds the good generations, newest first.
	Checkpoints []scheduler.Generation `json:"checkpoints,omitempty"`
	// Spec is left out of the tasks inside an array's status, which share its own.
	Spec *scheduler.Spec `json:"spec,omitempty"`

	// Array and Member are set for a task of an array.
	Array  scheduler.TaskID  `json:"array,omitempty"`
	Member *scheduler.Member `json:"member,omitempty"`

	// Counts, by state, Tasks and MaxFailures are set for an array. In a brief status,
	// Tasks has only the first in each state.
	Counts      map[string]int `json:"counts,omitempty"`
	Tasks       []Task         `json:"tasks,omitempty"`
	MaxFailures int            `json:"max_failures,omitempty"`
}

// Succeeded reports whether the task, or every task of the array, succeeded.
func (t *Task) Succeeded() bool { return t.State == string(scheduler.Succeeded) }

// Size returns how many tasks an array has, and 0 for a task.
func (t *Task) Size() (tasks int) {
	for _, count := range t.Counts {
		tasks += count
	}
	return tasks
}

// Members returns an array's tasks, or the task itself.
func (t *Task) Members() []Task {
	if t.Tasks == nil {
		return []Task{*t}
	}
	return t.Tasks
}

// describe shares with the state only what never changes.
func describe(t *scheduler.Task, now scheduler.Time) Task {
	task := Task{
		ID: t.ID, Name: t.Spec.Name, State: t.Status(), Moves: t.Moves, Parks: t.Parks, Failures: t.Failures,
		SubmittedAt: t.SubmittedAt, EndedAt: t.EndedAt, Waited: t.Waited, Worked: t.Work(now), LastMove: t.LastMove,
		Checkpoints: append([]scheduler.Generation(nil), t.Checkpoints...), Spec: t.Spec, Member: t.Member,
	}
	if t.Array != nil {
		task.Array = t.Array.ID
	}
	switch {
	case t.End != nil:
		task.Node, task.Why = t.End.Node, t.End.Why
		if t.End.Exit != nil {
			task.ExitCode = new(t.End.Exit.Code)
		}
	case t.Away != nil:
		task.Node = NodeAt(t.Away.Peer, "")
		task.Waited += max(now.Sub(t.QueuedAt), 0)
	case t.Run != nil:
		task.Node = t.Run.Node.ID
	default:
		task.Waited += max(now.Sub(t.QueuedAt), 0)
	}
	return task
}

func describeArray(a *scheduler.Array, now scheduler.Time, brief bool) Task {
	first := a.Tasks[0]
	array := Task{ID: a.ID, Name: first.Spec.Name, Spec: first.Spec, SubmittedAt: first.SubmittedAt, Counts: map[string]int{}, MaxFailures: a.MaxFailures}
	if !brief {
		array.Tasks = make([]Task, 0, len(a.Tasks))
	}
	for _, member := range a.Tasks {
		t := describe(member, now)
		t.Spec = nil
		if array.Counts[t.State]++; !brief || array.Counts[t.State] == 1 {
			array.Tasks = append(array.Tasks, t)
		}
		array.Moves += t.Moves
		array.Parks += t.Parks
		array.Failures += t.Failures
		array.Waited = max(array.Waited, t.Waited)
		array.Worked += t.Worked
		array.EndedAt = max(array.EndedAt, t.EndedAt)
	}
	succeeded, cancelled := array.Counts[string(scheduler.Succeeded)], array.Counts[string(scheduler.Cancelled)]
	switch {
	case array.Counts["pending"] == len(a.Tasks):
		array.State = "pending"
	case a.Ended < len(a.Tasks):
		array.State, array.EndedAt = "running", 0
	case succeeded == a.Ended:
		array.State = string(scheduler.Succeeded)
	case succeeded+cancelled == a.Ended:
		array.State = string(scheduler.Cancelled)
	default:
		array.State = string(scheduler.Failed)
	}
	return array
}

func statusOf(state *scheduler.State, id scheduler.TaskID, brief bool) (Task, error) {
	if array := state.Array(id); array != nil {
		return describeArray(array, now(), brief), nil
	}
	if t := state.Task(id); t != nil {
		return describe(t, now()), nil
	}
	return Task{}, noSuchTask(id)
}

// tasks lists every task, or with ?state those in some states. ?brief lists an
// array in place of its tasks.
func (s *service) tasks(w http.ResponseWriter, r *http.Request) error {
	states, brief := r.URL.Query()["state"], isBrief(r)
	wanted := func(state string) bool { return states == nil || slices.Contains(states, state) }
	tasks := []Task{}
	s.Cluster.View(func(state *scheduler.State) {
		now := now()
		for _, t := range state.Tasks() {
			switch {
			case !brief || t.Array == nil:
				if wanted(t.Status()) {
					tasks = append(tasks, describe(t, now))
				}
			case t == t.Array.Tasks[0]:
				if array := describeArray(t.Array, now, brief); wanted(array.State) {
					tasks = append(tasks, array)
				}
			}
		}
	})
	return reply(w, tasks, nil)
}

func isBrief(r *http.Request) bool { return r.URL.Query().Has("brief") }

func (s *service) status(w http.ResponseWriter, r *http.Request) error {
	id, err := taskID(r)
	if err != nil {
		return err
	}
	status, err := view(s.Cluster, func(state *scheduler.State) (Task, error) { return statusOf(state, id, isBrief(r)) })
	s.completeStatus(r.Context(), &status)
	return reply(w, status, err)
}

func (s *service) wait(w http.ResponseWriter, r *http.Request) error {
	id, err := taskID(r)
	if err != nil {
		return err
	}
	err = s.await(r.Context(), nil, func() (bool, error) {
		return view(s.Cluster, func(state *scheduler.State) (bool, error) {
			if array := state.Array(id); array != nil {
				return array.Ended == len(array.Tasks), nil
			}
			t, err := oneTask(state, id)
			return err == nil && t.End != nil, err
		})
	})
	if err != nil {
		return err
	}
	return s.status(w, r)
}

func (s *service) cancel(w http.ResponseWriter, r *http.Request) error {
	id, err := taskID(r)
	if err != nil {
		return err
	}
	event := &scheduler.Cancel{ID: id}
	if err := s.Cluster.Do(r.Context(), event); err != nil {
		return err
	}
	if event.Err != nil {
		return refused(event.Err, http.StatusConflict)
	}
	return s.status(w, r)
}

// Tally words an array's counts: "3 running, 97 succeeded".
func (t *Task) Tally() string {
	var parts []string
	for _, state := range slices.Sorted(maps.Keys(t.Counts)) {
		parts = append(parts, fmt.Sprint(t.Counts[state], " ", state))
	}
	return strings.Join(parts, ", ")
}

func taskID(r *http.Request) (scheduler.TaskID, error) {
	id, err := number("a task's id", r.PathValue("id"))
	return scheduler.TaskID(id), err
}

func noSuchTask(id scheduler.TaskID) error {
	return refuse(http.StatusNotFound, "task %d not found; `drover status` lists the tasks", id)
}

// oneTask finds a task for a route that does not take an array.
func oneTask(state *scheduler.State, id scheduler.TaskID) (*scheduler.Task, error) {
	if array := state.Array(id); array != nil {
		return nil, refuse(http.StatusBadRequest, "%d is an array; name one of its tasks, %d to %d", id, id+1, array.Tasks[len(array.Tasks)-1].ID)
	}
	if task := state.Task(id); task != nil {
		return task, nil
	}
	return nil, noSuchTask(id)
}
