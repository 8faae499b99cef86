package dashboard

import (
	"cmp"
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"strconv"
	"time"

	"github.com/drover-sched/drover/actors/api"
	"github.com/drover-sched/drover/actors/client"
	"github.com/drover-sched/drover/emulator/report"
	"github.com/drover-sched/drover/scheduler"
)

//go:embed assets
var files embed.FS

func (d *Dashboard) routes() http.Handler {
	assets, _ := fs.Sub(files, "assets") // the name is valid
	mux := http.NewServeMux()
	mux.Handle("GET /", http.FileServerFS(assets))
	mux.Handle("GET /report/", http.StripPrefix("/report", http.FileServerFS(report.Assets)))
	mux.HandleFunc("GET /state", d.state)
	mux.HandleFunc("GET /tasks/{id}/log", d.log)
	mux.Handle("POST /tasks/{id}/cancel", d.action(func(r *http.Request) (any, error) {
		_, err := d.source.Client.Cancel(r.Context(), taskID(r.PathValue("id")), client.Brief)
		return struct{}{}, err
	}))
	mux.Handle("POST /tasks/{id}/move", d.action(func(r *http.Request) (any, error) {
		return d.source.Client.Move(r.Context(), taskID(r.PathValue("id")), scheduler.NodeID(r.FormValue("to")))
	}))
	mux.Handle("POST /drain", d.action(func(r *http.Request) (any, error) {
		return d.source.Client.Drain(r.Context(), scheduler.NodeID(r.FormValue("node")), r.FormValue("undo") != "")
	}))
	return mux
}

// taskID returns 0, which no task has, for what is no id.
func taskID(text string) scheduler.TaskID {
	id, err := strconv.ParseUint(text, 10, 63)
	if err != nil {
		return 0
	}
	return scheduler.TaskID(id)
}

// state is the answer to a page's poll. Its size does not grow with the history.
type state struct {
	overview
	Chart *chartUpdate `json:"chart,omitempty"`
	Tasks taskList     `json:"tasks"`
	Task  *taskPage    `json:"task,omitempty"`
}

func (d *Dashboard) state(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	if wait, err := time.ParseDuration(query.Get("wait")); err == nil && !d.hold(r, wait) {
		return
	}
	closing := false
	select {
	case <-d.closing:
		closing = true
	default:
	}
	var answer state
	if revision, err := strconv.ParseUint(query.Get("chart"), 10, 32); err == nil {
		answer.Chart = new(d.chart.since(uint32(revision), d.layOut))
	}
	page, _ := strconv.Atoi(query.Get("page")) // the first, if there is none
	d.mirror.read(func(at moment) {
		answer.overview = at.overview()
		answer.Tasks = at.list(filter{group(query.Get("group")), scheduler.NodeID(query.Get("node")), query.Get("text"), page})
		if t := at.state.Task(taskID(query.Get("task"))); t != nil {
			answer.Task = new(at.page(t))
		}
	})
	answer.Title, answer.Closed = d.source.Title, closing
	if reply(w, http.StatusOK, answer); closing {
		select {
		case d.lastSeen <- struct{}{}:
		default:
		}
	}
}

// hold keeps a page's poll for a while, so that one is at hand to tell of the end.
// It reports whether the page is still there.
func (d *Dashboard) hold(r *http.Request, wait time.Duration) bool {
	d.watcher.Store(r)
	select {
	case <-r.Context().Done():
		d.watcher.CompareAndSwap(r, nil)
		return false
	case <-d.closing:
	case <-time.After(wait):
	}
	return true
}

func (d *Dashboard) layOut() (schedule *report.Schedule) {
	d.mirror.read(func(at moment) {
		faults := at.failures
		if d.source.Faults != nil {
			faults = d.source.Faults()
		}
		schedule = report.NewSchedule(at.account.AsOf(at.now), faults)
		if origin := at.account.Options().Origin; origin != 0 {
			schedule.End = max(schedule.End, at.seconds(at.now.Sub(origin)))
		}
	})
	return schedule
}

// action makes a request of the cluster, and answers once the mirror shows its effect.
func (d *Dashboard) action(do func(*http.Request) (any, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		result, err := do(r)
		if err != nil {
			reply(w, cmp.Or(api.StatusOf(err), http.StatusBadGateway), api.Error{Message: err.Error()})
			return
		}
		_ = d.mirror.catchUp(r.Context(), d.source.Client) // it was done, even if it cannot be shown yet
		reply(w, http.StatusOK, result)
	}
}

// reply sends a whole answer, so that closing the server after it cuts nothing off.
func reply(w http.ResponseWriter, status int, value any) {
	body, err := json.Marshal(value)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(status)
	_, _ = flushed{w}.Write(body) // nobody is left to tell
}

// log streams a task's log until the task ends or the page leaves.
func (d *Dashboard) log(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	if err := d.source.Client.FollowLog(r.Context(), taskID(r.PathValue("id")), flushed{w}); err != nil {
		fmt.Fprintf(w, "\n[drover cannot read on: %v]\n", err)
	}
}

type flushed struct{ http.ResponseWriter }

func (f flushed) Write(p []byte) (int, error) {
	n, err := f.ResponseWriter.Write(p)
	return n, cmp.Or(err, http.NewResponseController(f.ResponseWriter).Flush())
}
