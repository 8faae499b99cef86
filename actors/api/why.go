package api

import (
	"net/http"

	"github.com/drover-sched/drover/scheduler"
)

// maxReasons bounds the explanation of an array, whose reasons may all differ.
const maxReasons = 10

// Explanation says why a task is where it is.
type Explanation struct {
	ID    scheduler.TaskID `json:"id"`
	State string           `json:"state"`
	Why   string           `json:"why"`
	// Moves lists a task's moves, oldest first.
	Moves []Move `json:"moves"`
	// Gang says that the array is one.
	Gang bool `json:"gang,omitempty"`
	// Tasks explains an array by some of its tasks: the first in each state, and
	// others that failed.
	Tasks []Explanation `json:"tasks,omitempty"`
}

func explain(state *scheduler.State, t *scheduler.Task) Explanation {
	return Explanation{ID: t.ID, State: t.Status(), Why: state.Why(t, now()), Moves: []Move{}}
}

func explainArray(state *scheduler.State, array *scheduler.Array) Explanation {
	status := describeArray(array, now(), true)
	why := Explanation{ID: array.ID, State: status.State, Why: status.Tally(), Gang: array.Tasks[0].Gang != nil, Moves: []Move{}}
	seen := map[string]bool{}
	for _, t := range array.Tasks {
		if status := t.Status(); !seen[status] || status == string(scheduler.Failed) && len(why.Tasks) < maxReasons {
			seen[status] = true
			why.Tasks = append(why.Tasks, explain(state, t))
		}
	}
	return why
}

func (s *service) why(w http.ResponseWriter, r *http.Request) error {
	id, err := taskID(r)
	if err != nil {
		return err
	}
	why, err := view(s.Cluster, func(state *scheduler.State) (Explanation, error) {
		if array := state.Array(id); array != nil {
			return explainArray(state, array), nil
		}
		t, err := oneTask(state, id)
		if err != nil {
			return Explanation{}, err
		}
		return explain(state, t), nil
	})
	if err == nil && why.Tasks == nil {
		why.Moves = s.movesOf(id)
		s.completeWhy(r.Context(), &why)
	}
	return reply(w, why, err)
}
