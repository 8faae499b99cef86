package api

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/drover-sched/drover/checkpoint/files"
	"github.com/drover-sched/drover/scheduler"
)

// Submission asks for a task or, with Array, for many.
type Submission struct {
	Spec  scheduler.Spec       `json:"spec"`
	Array *scheduler.ArraySpec `json:"array,omitempty"`
	// QueueAnyway accepts a task that no node of today could run.
	QueueAnyway bool `json:"queue_anyway,omitempty"`
}

// Receipt acknowledges a submission. An array's tasks take the ids after its own.
type Receipt struct {
	ID scheduler.TaskID `json:"id"`
}

// StopSignals are the signals that can ask a task to stop.
var StopSignals = []string{"TERM", "INT", "HUP", "QUIT", "USR1", "USR2", "ALRM", "XCPU", "URG", "WINCH", "ABRT", "KILL"}

// Complete fills in the defaults, and refuses what no cluster could run.
func (s *Submission) Complete() error {
	spec := &s.Spec
	spec.SetDefaults()
	signal := strings.TrimPrefix(strings.ToUpper(spec.StopSignal), "SIG")
	text := slices.Concat([]string{spec.Name, spec.Cwd}, spec.Command, spec.ResumeCommand, spec.Outputs, spec.AtomicFiles, slices.Collect(maps.Values(spec.Env)))
	switch {
	case len(spec.Command) == 0 || spec.Command[0] == "":
		return errors.New("the task has no command; give one, as in `drover submit -- ./program ARG`")
	case !slices.Contains(StopSignals, signal):
		return fmt.Errorf("%.40q cannot be the stop signal; use one of %s", spec.StopSignal, strings.Join(StopSignals, ", "))
	case spec.Cwd != "" && !path.IsAbs(spec.Cwd):
		return fmt.Errorf("the shared directory %q is relative; give its whole path", spec.Cwd)
	case slices.ContainsFunc(slices.Concat(spec.SuccessCodes, spec.CheckpointCodes), func(code int) bool { return code < 0 || code > 255 }):
		return errors.New("an exit status lies between 0 and 255")
	case !utf8.ValidString(strings.Join(text, " ")): // JSON would alter it in silence
		return errors.New("the command or environment is not UTF-8 text; put it in a script and pass that as an input")
	}
	spec.StopSignal = signal
	for _, pattern := range slices.Concat(spec.Outputs, spec.AtomicFiles) {
		if path.IsAbs(pattern) {
			return fmt.Errorf("%q is not inside the task's directory; give a relative path", pattern)
		}
		if _, err := files.Only(pattern); err != nil {
			return err
		}
	}
	if err := spec.Validate(); err != nil || s.Array == nil {
		return err
	}
	if spec.Gang != nil {
		return errors.New("a gang cannot be an array too; submit each gang by itself")
	}
	return s.Array.Validate()
}

func (s *service) submit(w http.ResponseWriter, r *http.Request) error {
	var sub Submission
	if err := decode(w, r, MaxSubmissionBytes, &sub); err != nil {
		return err
	}
	if err := sub.Complete(); err != nil {
		return badRequest(err)
	}
	var impossible string
	var known scheduler.TaskID
	s.Cluster.View(func(state *scheduler.State) {
		impossible, known = state.Impossible(&sub.Spec), state.Arrived(&sub.Spec)
	})
	if known != 0 {
		return reply(w, Receipt{known}, nil)
	}
	if impossible != "" && !sub.QueueAnyway {
		return refuse(http.StatusUnprocessableEntity, "no node can run the task: %s, or submit it with --queue-anyway", impossible)
	}
	if digest := sub.Spec.Inputs; digest != "" {
		item, err := s.inputs(r.Context(), digest)
		if err != nil {
			return err
		}
		sub.Spec.InputBytes = s.Archive.Size(item)
	}
	event := &scheduler.Submit{Spec: &sub.Spec, Array: sub.Array}
	if err := s.Cluster.Do(r.Context(), event); err != nil {
		return err
	}
	return reply(w, Receipt{event.ID}, cmp.Or(refused(event.Err, http.StatusBadRequest), s.rejection(event.ID)))
}

// rejection tells a user at once if the policy has turned away all that was submitted.
func (s *service) rejection(id scheduler.TaskID) (err error) {
	s.Cluster.View(func(state *scheduler.State) {
		tasks := state.Named(id)
		if len(tasks) > 0 && !slices.ContainsFunc(tasks, func(t *scheduler.Task) bool { return t.End == nil || t.End.Outcome != scheduler.Rejected }) {
			err = refuse(http.StatusUnprocessableEntity, "task %d is rejected: %s", id, tasks[0].End.Why)
		}
	})
	return err
}
