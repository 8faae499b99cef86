package policy

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/drover-sched/drover/scheduler"
)

const (
	// worstSample stands for a task that makes no progress.
	worstSample = 100
	// A move must save a tenth of the time, and a contract that is broken without
	// remedy is renewed a tenth above what was seen.
	moveMargin, limitMargin = 0.9, 1.1
	samplesKept             = 3
)

func useContract(s *Setup) {
	s.Rebalance = &contractor{
		watcher:   newWatcher(s, func(t *scheduler.Task) bool { return t.Spec.CanMove() }),
		limit:     s.Float("limit", 1.5, 1, worstSample, "how many times slower than predicted a task may be"),
		cooldown:  s.Duration("cooldown", 5*time.Minute, "least time between two moves of a task"),
		contracts: map[*scheduler.Run]*contract{},
	}
}

// contractor moves a task that advances more slowly than its node promised, if
// that pays. A new leader begins every contract afresh.
type contractor struct {
	watcher
	limit     float64
	cooldown  time.Duration
	contracts map[*scheduler.Run]*contract
	slowed    []*contract // have been broken, and are looked at when room comes free
}

type contract struct {
	run     *scheduler.Run
	limit   float64
	last    *scheduler.Progress
	samples []float64 // predicted over actual progress, newest last
}

// sample takes in the run's progress, and reports whether there was news.
func (c *contract) sample() bool {
	before, now := c.last, c.run.Progress
	if c.last = now; before == nil || now == before {
		return false
	}
	predicted := c.run.Node.Speed * now.At.Sub(before.At).Seconds()
	c.samples = append(c.samples, predicted/max(workBetween(c.run, before, now), predicted/worstSample))
	c.samples = c.samples[max(len(c.samples)-samplesKept, 0):]
	return true
}

func (c *contract) mean() (mean float64) {
	for _, sample := range c.samples {
		mean += sample / float64(len(c.samples))
	}
	return mean
}

func (c *contract) exceeds(limit float64) bool {
	return len(c.samples) == samplesKept && c.samples[samplesKept-1] > limit && c.mean() > limit
}

func (c *contractor) Rebalance(r *scheduler.Round) {
	if c.due(r) {
		c.review(r)
	}
	if len(c.slowed) > 0 && slices.ContainsFunc(r.Changes(), freesRoom) {
		for _, slowed := range c.slowed {
			c.consider(r, slowed)
		}
	}
}

func freesRoom(record scheduler.Record) bool {
	switch record.Change.(type) {
	case *scheduler.Finished, *scheduler.Interrupted, *scheduler.Released, *scheduler.NodeJoined, *scheduler.NodeOpened:
		return true
	}
	return false
}

// review samples every running task, and then deals with the broken contracts.
func (c *contractor) review(r *scheduler.Round) {
	before := c.contracts
	c.contracts, c.slowed = make(map[*scheduler.Run]*contract, len(before)), c.slowed[:0]
	var broken []*contract
	for t := range c.running.tasks() {
		terms := before[t.Run]
		if terms == nil {
			terms = &contract{run: t.Run, limit: c.limit}
		}
		c.contracts[t.Run] = terms
		if terms.sample() && terms.exceeds(terms.limit) {
			broken = append(broken, terms)
		}
		if terms.exceeds(c.limit) {
			c.slowed = append(c.slowed, terms)
		}
	}
	for _, terms := range broken {
		if c.consider(r, terms) {
			terms.limit = limitMargin * terms.mean()
		}
	}
}

// consider moves a slowed task, with its gang, if that pays. It reports whether
// the task could have moved and stays.
func (c *contractor) consider(r *scheduler.Round, terms *contract) (stays bool) {
	run := terms.run
	tasks := lockstep(run.Task, r.Now())
	if tasks == nil || run.Task.Run != run || (run.Task.Moves > 0 && r.Now().Sub(run.AssignedAt) < c.cooldown) {
		return false
	}
	speed, work, cost := math.Inf(1), 0.0, 0.0
	for _, t := range tasks {
		if member := c.contracts[t.Run]; member != nil && len(member.samples) > 0 {
			speed = min(speed, t.Run.Node.Speed/member.mean())
		}
		work, cost = max(work, workLeft(t)), max(cost, c.moveCost(t))
	}
	room := fastestRoom(r, tasks, len(tasks))
	if len(room) < len(tasks) {
		return true
	}
	stay, move := work/speed, work/room[len(room)-1].ObservedSpeed()+cost
	if move >= moveMargin*stay-1e-6 {
		return true
	}
	why := fmt.Sprintf("it ran %.1f times slower than predicted, and should end in %s after a move instead of %s",
		terms.mean(), roughly(move), roughly(stay))
	for i, t := range tasks {
		r.Move(t, whole(room[i], t), why)
	}
	return false
}

func roughly(s float64) time.Duration { return seconds(s).Round(time.Second) }
