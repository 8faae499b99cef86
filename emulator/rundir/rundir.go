// Package rundir writes and reads run directories: all that is kept of a
// simulated, emulated or live run.
package rundir

import (
	"time"

	"github.com/drover-sched/drover/emulator/report"
	"github.com/drover-sched/drover/scheduler"
	"github.com/drover-sched/drover/scheduler/cost"
)

// The files of a run directory.
const (
	ManifestFile = "run.json"
	SummaryFile  = "summary.json"
	HistoryFile  = "history.jsonl"
	TasksFile    = "tasks.csv"
	MovesFile    = "moves.csv"
	ReportFile   = "report.html"
)

const (
	format  = "drover-run"
	version = 1
)

// Run is what a run directory holds, beside the summary. History and Account
// are needed. The origin, speed-up and true runtimes are the account's options.
type Run = report.Run

// stamp is the part of a manifest that every version has.
type stamp struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
}

// manifest is run.json: what the history does not say.
type manifest struct {
	stamp
	options
	Run
}

// options is the stored form of account.Options.
type options struct {
	Policy      string                   `json:"policy,omitempty"`
	Hold        time.Duration            `json:"hold_ns,omitempty"`
	Origin      scheduler.Time           `json:"origin_ns"`
	Speedup     float64                  `json:"speedup"`
	Costs       cost.Model               `json:"costs"`
	Span        time.Duration            `json:"span_ns,omitempty"`
	Runtimes    map[string]time.Duration `json:"runtimes_ns,omitempty"`
	SummaryOnly bool                     `json:"-"`
}
