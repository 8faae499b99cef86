package plan

import (
	"io"
	"time"

	"github.com/drover-sched/drover/emulator/account"
	"github.com/drover-sched/drover/emulator/report"
	"github.com/drover-sched/drover/emulator/rundir"
	"github.com/drover-sched/drover/emulator/sim"
	"github.com/drover-sched/drover/scheduler/cost"
)

// Directory is the kind of directory that a plan is written to.
var Directory = rundir.Findings{Noun: "plan", Version: 1}

// Write stores a plan's figures and its page of charts in a directory that has passed [Directory]'s check.
func (s Sweep) Write(dir, workload string, plan Plan) error {
	return Directory.Write(dir, plan, func(w io.Writer) error { return report.WritePlan(w, s.page(workload, plan)) })
}

func (s Sweep) page(workload string, plan Plan) report.Plan {
	page := report.Plan{Workload: workload, Runs: summaries(plan.Runs), Delay: fixedDelay(plan.Runs[0])}
	if s.Experiment.Costs == cost.Study() && plan.Runs[0].Accounting == account.ByUse {
		page.Currency = "€"
	}
	if plan.Curves != nil {
		page.Holds, page.BreakEven = summaries(plan.ByHold), plan.BreakEven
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
