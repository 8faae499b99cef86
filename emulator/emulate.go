package emulator

import (
	"context"
	"errors"
	"fmt"

	"github.com/drover-sched/drover/emulator/account"
	"github.com/drover-sched/drover/emulator/chaos"
	"github.com/drover-sched/drover/emulator/check"
	"github.com/drover-sched/drover/emulator/delay"
	"github.com/drover-sched/drover/emulator/fleet"
	"github.com/drover-sched/drover/emulator/rundir"
	"github.com/drover-sched/drover/emulator/sim"
	"github.com/drover-sched/drover/scheduler"
)

// Result is the summary of an emulation.
type Result struct {
	account.Summary
	Verdict
	Fleet   fleet.Kind `json:"fleet"`
	Speedup float64    `json:"speedup"`
	Faults  int        `json:"faults"`
	// Expectations decide whether the run has passed.
	Expectations chaos.Expectations `json:"expectations"`

	Downtime account.Percentiles `json:"downtime_ms"`
	Total    account.Percentiles `json:"total_ms"`
	// SubmitLag is how long after it was due, in real time, the server took a task in.
	SubmitLag account.Percentiles `json:"submit_lag_ms"`

	// Predicted is the same experiment simulated with this run's delays.
	// Instant is that with moves that take no time, and Baseline that under fcfs.
	Predicted sim.Result `json:"predicted"`
	Instant   sim.Result `json:"instant"`
	Baseline  sim.Result `json:"baseline"`
	// RentSaved is the baseline's rent and egress less this run's.
	RentSaved float64 `json:"rent_saved"`
	// ScriptedMoves counts those that the scenario asks for, which no prediction makes.
	ScriptedMoves int `json:"scripted_moves"`

	// Warnings says where the emulator itself has shaped the result.
	Warnings []string   `json:"warnings,omitempty"`
	Run      rundir.Run `json:"-"`
}

// Err returns nil if every expectation has held.
func (r *Result) Err() error { return r.Expectations.Err() }

// Run replays the workload as real workers, and judges the outcome. A wrong
// result or a violation is no error: see [Result.Err].
func (em *Emulation) Run(ctx context.Context, setting Setting) (*Result, error) {
	if err := em.runUnmoved(ctx, setting); err != nil {
		return nil, err
	}
	r := &replay{Emulation: em, progress: setting.Progress}
	result := &Result{Fleet: setting.Fleet, Speedup: em.Speedup}
	server, pools := em.server()
	setting.trial = em.Experiment
	err := setting.withCluster(ctx, server, pools, func(ctx context.Context, c *cluster) (err error) {
		r.cluster = c
		if c.warning != "" {
			result.Warnings = append(result.Warnings, c.warning)
		}
		stall := r.run(ctx)
		if errors.Is(stall, errStalled) {
			result.Warnings = append(result.Warnings, stall.Error())
		} else if stall != nil {
			return stall
		}
		if result.Run, result.Verdict, err = r.judge(ctx, stall == nil); err != nil {
			return err
		}
		result.Faults, result.Expectations = len(result.Run.Faults), chaos.Judge(em.Expect, chaos.Facts{
			Evidence: result.Run.Evidence, Moves: result.Run.Account.Moves(), WrongOutputs: result.wrongOutputs, Misses: r.faults.Misses(),
			ScriptedMoves: r.director.asked, MissedMoves: r.director.misses(),
		})
		if result.Err() != nil {
			_ = c.fleet.SaveLogs(setting.LogDir) // the verdict matters more than its logs
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	setting.Progress("simulating the same run")
	return result, r.summarize(ctx, result)
}

// judge gathers the evidence of a run that has ended. Nothing of this is done
// sooner, since it would take time from the workers.
func (r *replay) judge(ctx context.Context, complete bool) (run rundir.Run, verdict Verdict, err error) {
	r.progress("waiting for the pools to release their VMs")
	if complete {
		if err := r.cluster.awaitRelease(ctx); err != nil {
			return run, verdict, err
		}
	}
	if err := r.catchUp(ctx); err != nil {
		return run, verdict, err
	}
	run = rundir.Run{
		Command: "emulate", Evidence: check.Evidence{History: r.history, Complete: complete, Acknowledged: r.ids, Faults: r.faults.List()},
		Account: account.Of(r.history, r.AccountOptions(scheduler.At(r.origin), r.Speedup)),
	}
	if run.ProviderVMs, err = r.cluster.vms(ctx); err != nil {
		return run, verdict, err
	}
	if run.Stints, err = r.witnessed(); err != nil {
		return run, verdict, err
	}
	tasks := make([]workerTask, len(r.ids))
	for i, id := range r.ids {
		r.progress(fmt.Sprintf("reading result %d of %d", i+1, len(r.ids)))
		tasks[i] = workerTask{id: id, config: r.worker(i)}
		if p := r.programs.byJob[r.Tasks[i].Job]; p != nil {
			tasks[i].compared, err = p.compare(ctx, r.cluster, id, r.Tasks[i].Name)
		} else {
			err = tasks[i].read(ctx, r.cluster.Client)
		}
		if err != nil {
			return run, verdict, err
		}
	}
	r.progress("computing the results of unmoved runs")
	verdict, err = judge(ctx, &run, tasks, r.witness == "")
	return run, verdict, err
}

func (r *replay) summarize(ctx context.Context, result *Result) (err error) {
	moves := result.Run.Account.Moves()
	result.ScriptedMoves = r.director.asked
	result.Summary = result.Run.Account.Summary()
	result.Downtime, result.Total = account.PercentilesOf(moves, downtimeOf), account.PercentilesOf(moves, totalOf)
	var lags []float64
	for i, task := range result.Run.Account.Tasks() {
		lags = append(lags, (task.Submit-r.Tasks[i].Submit.Seconds())/r.Speedup*1000)
	}
	result.SubmitLag = account.NearestRank(lags)
	if r.advance > 0 && result.PublicNodes >= r.advance {
		result.Warnings = append(result.Warnings, fmt.Sprintf(
			"all %d rented agents were busy at once, so tasks may have waited for one; raise --public or lower --speedup", r.advance))
	}
	if result.Completed == 0 {
		return nil // there are no delays to predict from
	}

	if result.Predicted, err = sim.Predict(ctx, r.Experiment, r.history); err != nil {
		return err
	}
	delays, err := delay.Fit(result.Run.Account)
	if err != nil {
		return err
	}
	if result.Instant, err = sim.Run(ctx, r.Experiment, delays.WithFixed(0), nil); err != nil {
		return err
	}
	unmoved := r.Experiment
	unmoved.Policy = "fcfs"
	if result.Baseline, err = sim.Predict(ctx, unmoved, r.history); err != nil {
		return err
	}
	result.Run.Predicted, result.Run.Baseline = &result.Predicted.Summary, &result.Baseline.Summary
	result.RentSaved = result.Baseline.Bill.Rent + result.Baseline.Bill.Egress - result.Bill.Rent - result.Bill.Egress
	return nil
}

func downtimeOf(move account.Move) float64 { return move.Downtime }
func totalOf(move account.Move) float64    { return move.Total }
