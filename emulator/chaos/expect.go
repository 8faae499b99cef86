package chaos

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/drover-sched/drover/emulator/account"
	"github.com/drover-sched/drover/emulator/check"
	"github.com/drover-sched/drover/emulator/scenario"
	"github.com/drover-sched/drover/scheduler"
)

// Facts is what a run is judged by.
type Facts struct {
	check.Evidence
	Moves []account.Move
	// WrongOutputs words each success whose output is not that of an unmoved run.
	WrongOutputs []string
	// Misses words the faults that never struck.
	Misses []string
	// MissedMoves words the scripts that did not get through their ScriptedMoves.
	ScriptedMoves int
	MissedMoves   []string
}

// Expectation is something that had to hold of a run.
type Expectation struct {
	// Name is its key in a scenario, or "promises", "faults_struck" or "moves_made".
	Name string `json:"name"`
	Held bool   `json:"held"`
	// Seen is what the run did.
	Seen string `json:"seen"`
}

// Headline returns the first line of what was seen.
func (e Expectation) Headline() string {
	first, _, _ := strings.Cut(e.Seen, "\n")
	return first
}

// Expectations are those of one run.
type Expectations []Expectation

// Err words the first that did not hold, or is nil.
func (all Expectations) Err() error {
	for _, e := range all {
		if !e.Held {
			return fmt.Errorf("the expectation %s does not hold: %s", e.Name, e.Headline())
		}
	}
	return nil
}

func (all *Expectations) add(name string, held bool, format string, args ...any) {
	*all = append(*all, Expectation{name, held, fmt.Sprintf(format, args...)})
}

// none expects there to be no findings.
func (all *Expectations) none(name string, findings []string, otherwise string) {
	const shown = 20
	all.add(name, len(findings) == 0, "%s", cmp.Or(strings.Join(findings[:min(len(findings), shown)], "\n"), otherwise))
}

func (all *Expectations) atMost(name string, seen, limit time.Duration, what string) {
	all.add(name, seen <= limit, "%s %s, and the limit is %s", what, seen.Round(10*time.Microsecond), limit)
}

// Judge sets the facts against drover's promises and against what a scenario expects.
func Judge(expect scenario.Expect, facts Facts) (all Expectations) {
	var violations []string
	for _, v := range check.Run(facts.Evidence).Violations {
		violations = append(violations, v.String())
	}
	all.none("promises", violations, "no violation")
	if expect.AllFinish == nil || *expect.AllFinish {
		all.none("all_finish", failures(facts.Evidence), "every task succeeded")
	}
	if expect.SameOutput == nil || *expect.SameOutput {
		all.none("same_output", facts.WrongOutputs, "every output is that of an unmoved run")
	}
	if len(facts.Faults)+len(facts.Misses) > 0 {
		all.none("faults_struck", facts.Misses, "every scripted fault struck")
	}
	if facts.ScriptedMoves > 0 {
		all.none("moves_made", facts.MissedMoves, "every scripted move was made")
	}
	if expect.MinFaults > 0 {
		all.add("min_faults", len(facts.Faults) >= expect.MinFaults, "%d struck, of at least %d", len(facts.Faults), expect.MinFaults)
	}
	all.judgeMoves(expect, facts.Moves)
	all.judgeSetbacks(expect, facts.Evidence)
	return all
}

func (all *Expectations) judgeMoves(expect scenario.Expect, moves []account.Move) {
	var committed int
	var longest float64
	for _, move := range moves {
		if move.Outcome == account.Committed {
			committed, longest = committed+1, max(longest, move.Downtime)
		}
	}
	if expect.MinMoves > 0 {
		all.add("min_moves", committed >= expect.MinMoves, "%d were committed, of at least %d", committed, expect.MinMoves)
	}
	if limit := expect.MaxDowntime; limit != nil {
		all.atMost("max_downtime", time.Duration(longest*float64(time.Millisecond)), limit.Std(), "the longest downtime was")
	}
}

func (all *Expectations) judgeSetbacks(expect scenario.Expect, evidence check.Evidence) {
	var lost, slowest time.Duration
	stranded := 0
	for _, impact := range check.Impacts(evidence.History, evidence.Faults) {
		lost, slowest, stranded = max(lost, impact.MostLost), max(slowest, impact.Recover), stranded+impact.Runs-impact.Recovered
	}
	if limit := expect.MaxLostWork; limit != nil {
		all.atMost("max_lost_work", lost, limit.Std(), "the most that a fault cost a task was")
	}
	if limit := expect.MaxRecovery; limit != nil && stranded > 0 {
		all.add("max_recovery", false, "%d tasks did not run again", stranded)
	} else if limit != nil {
		all.atMost("max_recovery", slowest, limit.Std(), "the slowest recovery took")
	}
	if limit := expect.MaxEvictions; limit != nil {
		evictions := 0
		for _, record := range evidence.History {
			if _, ok := record.Change.(*scheduler.NodeLost); ok {
				evictions++
			}
		}
		all.add("max_evictions", evictions <= int(*limit), "%d nodes were given up for lost, of at most %d", evictions, *limit)
	}
}

// failures words the tasks that did not succeed, and the retries that no fault accounts for.
func failures(evidence check.Evidence) (findings []string) {
	ended := map[scheduler.TaskID]bool{}
	for _, record := range evidence.History {
		switch c := record.Change.(type) {
		case *scheduler.Interrupted:
			if c.Cause == scheduler.Retried && !mayFail(evidence.Faults, c.Task, record.At) {
				findings = append(findings, fmt.Sprintf("task %d failed without a fault: %s", c.Task, c.Why))
			}
		case *scheduler.Finished:
			if ended[c.Task] = true; c.Outcome != scheduler.Succeeded {
				findings = append(findings, fmt.Sprintf("task %d has ended as %s: %s", c.Task, c.Outcome, c.Why))
			}
		}
	}
	for _, id := range evidence.Acknowledged {
		if !ended[id] {
			findings = append(findings, fmt.Sprintf("task %d never ended", id))
		}
	}
	return findings
}

// mayFail reports whether a fault so far can have made a task exit with an error.
func mayFail(faults []check.Fault, task scheduler.TaskID, now scheduler.Time) bool {
	for _, f := range faults {
		if kind := scenario.FaultKind(f.Kind); f.At <= now && (kind == scenario.FullDisk || (kind == scenario.KillWorker && f.Task == task)) {
			return true
		}
	}
	return false
}

// Retries returns how often each task of an experiment may fail: a worker that is
// killed, or cannot write, ends like one that has a bug.
func Retries(e scenario.Experiment) int {
	const ample = 1000
	if e.MayStrike(scenario.KillWorker, scenario.FullDisk) {
		return ample
	}
	return 0
}
