package compare

import (
	"github.com/drover-sched/drover/emulator/account"
	"github.com/drover-sched/drover/scheduler"
	"github.com/drover-sched/drover/scheduler/policy"
)

func weightedCompletion(r *Run) (sum float64) {
	for i, t := range r.Account.Tasks() {
		if t.Outcome == string(scheduler.Succeeded) {
			sum += policy.Weight(r.Experiment.Tasks[i].Priority) * (t.Finish - t.Submit)
		}
	}
	return sum
}

// rewardRate counts only the time in which tasks arrive, since the nodes then fall empty whatever the policy.
func rewardRate(r *Run) float64 {
	tasks, pool := r.Experiment.Tasks, r.Experiment.Pools[0]
	from, until := tasks[0].Submit.Seconds(), tasks[len(tasks)-1].Submit.Seconds()
	if until == from {
		until += r.Makespan
	}
	if until == from || pool.Min == 0 {
		return 0
	}
	earned, server := 0.0, pool.VMs().Host.Capacity
	for i, t := range r.Account.Tasks() {
		if t.Start != account.Never && t.Outcome == string(scheduler.Succeeded) {
			earned += policy.Reward(tasks[i].Spec(1), server) * max(min(t.Finish, until)-t.Start, 0)
		}
	}
	return earned / (until - from) / float64(pool.Min)
}

func replans(r *Run) (count float64) {
	for _, record := range r.History {
		if _, ok := record.Change.(*scheduler.Replanned); ok {
			count++
		}
	}
	return count
}
