package plan

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/drover-sched/drover/emulator/account"
	"github.com/drover-sched/drover/emulator/report"
	"github.com/drover-sched/drover/emulator/sim"
	"github.com/drover-sched/drover/scheduler/cost"
)

// The files of a plan's directory.
const (
	DataFile   = "plan.json"
	ReportFile = "report.html"
)

const (
	format  = "drover-plan"
	version = 1
)

type stamp struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
}

// CheckDir refuses a directory that holds anything but an earlier plan.
func CheckDir(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w; choose another directory", err)
	}
	if len(entries) == 0 {
		return nil
	}
	var earlier stamp
	data, err := os.ReadFile(filepath.Join(dir, DataFile))
	if err != nil || json.Unmarshal(data, &earlier) != nil || earlier.Format != format {
		return fmt.Errorf("%s is not empty and holds no plan; choose a new or empty directory", dir)
	}
	if earlier.Version > version {
		return fmt.Errorf("%s holds a plan of version %d, and this drover knows version %d; choose another directory", dir, earlier.Version, version)
	}
	return nil
}

// Write stores a plan's figures and its page of charts in a directory that has passed CheckDir.
func (s Sweep) Write(dir, workload string, plan Plan) error {
	data, err := json.MarshalIndent(struct {
		stamp
		Plan
	}{stamp{format, version}, plan}, "", "  ")
	if err != nil {
		return err
	}
	var page bytes.Buffer
	if err := report.WritePlan(&page, s.page(workload, plan)); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return fmt.Errorf("%w; choose another directory", err)
	}
	if err := os.WriteFile(filepath.Join(dir, DataFile), append(data, '\n'), 0o666); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, ReportFile), page.Bytes(), 0o666)
}

func (s Sweep) page(workload string, plan Plan) report.Plan {
	page := report.Plan{Workload: workload, Runs: summaries(plan.Runs), Delay: fixedDelay(plan.Runs[0])}
	if s.Experiment.Costs == cost.Study() && plan.Runs[0].Accounting == account.ByUse {
		page.Currency = "€"
	}
	if plan.Curves != nil {
		page.Holds = summaries(plan.ByHold)
		for _, run := range plan.ByDelay {
			page.Delays = append(page.Delays, report.Delayed{Delay: fixedDelay(run), Summary: run.Summary})
		}
	}
	return page
}

func summaries(runs []sim.Result) []account.Summary {
	all := make([]account.Summary, len(runs))
	for i, run := range runs {
		all[i] = run.Summary
	}
	return all
}

// fixedDelay returns how long every move of a run took, or 0 if they were measured.
func fixedDelay(run sim.Result) time.Duration {
	if run.Delays.Fixed == nil {
		return 0
	}
	return time.Duration(*run.Delays.Fixed * float64(time.Second))
}
