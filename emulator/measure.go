package emulator

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/drover-sched/drover/actors/client"
	"github.com/drover-sched/drover/actors/config"
	"github.com/drover-sched/drover/emulator/account"
	"github.com/drover-sched/drover/emulator/check"
	"github.com/drover-sched/drover/emulator/fleet"
	"github.com/drover-sched/drover/emulator/fleet/link"
	"github.com/drover-sched/drover/emulator/rundir"
	"github.com/drover-sched/drover/scheduler"
)

// Condition is one point of a sweep. Zero sets no limit on a rate, and no delay.
type Condition struct {
	Mode       scheduler.Mode `json:"mode"`
	StateBytes int64          `json:"state_bytes"`
	HotBytes   int64          `json:"hot_bytes"`
	DirtyRate  int64          `json:"dirty_bytes_per_s"`
	LinkRate   float64        `json:"link_bytes_per_s"`
	RTT        time.Duration  `json:"rtt_ns"`
	// TouchBytes is how much of each hot page the worker rewrites.
	TouchBytes   int64 `json:"touch_bytes"`
	Scattered    bool  `json:"scattered"`
	Compressible bool  `json:"compressible"`
	// Files is how many files hold the state in the files mode.
	Files int `json:"files,omitempty"`
	// Tracker is left to the agents if empty.
	Tracker string `json:"-"`
	Moves   int    `json:"-"`
}

func (c Condition) link() link.Shape { return link.Shape{BytesPerSecond: c.LinkRate, RTT: c.RTT} }

// Timings describes a set of moves.
type Timings struct {
	Moves int `json:"moves"`
	// Tracker names those that were used, joined by commas.
	Tracker  string              `json:"tracker"`
	Downtime account.Percentiles `json:"downtime_ms"`
	Total    account.Percentiles `json:"total_ms"`
	// Stall is the worker's longest gap between steps outside the downtime.
	Stall account.Percentiles `json:"stall_ms"`
}

// Point is what was measured under one condition.
type Point struct {
	Condition
	Timings
	Baseline *Baseline `json:"baseline,omitempty"`
}

// Measurement is the summary of a sweep. Its own timings are over all points.
type Measurement struct {
	Timings
	Verdict
	Points []Point    `json:"points"`
	Run    rundir.Run `json:"-"`
}

// CheckConditions refuses conditions that this host cannot carry.
func CheckConditions(conditions []Condition) error {
	var largest int64
	for _, c := range conditions {
		largest = max(largest, c.StateBytes)
	}
	if pools, _, _ := pairsFor(conditions); 2*len(pools) > MaxNodes {
		return fmt.Errorf("the sweep needs %d nodes and the emulator's limit is %d; list fewer links, round trips or trackers", 2*len(pools), MaxNodes)
	}
	return checkMemory(2 * min(largest, 1<<61))
}

// pairsFor returns a pool of two nodes for each kind of node that the
// conditions need, and the pool of each condition.
func pairsFor(conditions []Condition) (pools []config.Pool, options map[scheduler.PoolID]fleet.PoolOptions, poolOf []scheduler.PoolID) {
	options = map[scheduler.PoolID]fleet.PoolOptions{}
	known := map[Condition]scheduler.PoolID{}
	for _, c := range conditions {
		kind := Condition{Mode: c.Mode, LinkRate: c.LinkRate, RTT: c.RTT, Tracker: c.Tracker}
		if known[kind] == "" {
			name := scheduler.PoolID(fmt.Sprint("pair", len(pools)+1))
			known[kind] = name
			pools = append(pools, config.Pool{Name: name, Owned: true, Min: 2, Max: 2, CRIU: c.Mode == scheduler.CRIU})
			options[name] = fleet.PoolOptions{AgentArgs: []string{"--tracker=" + c.Tracker}, Link: c.link()}
		}
		poolOf = append(poolOf, known[kind])
	}
	return pools, options, poolOf
}

// Measure moves a worker back and forth under each condition in turn, between
// nodes that it starts. With baseline, it times a bare copy after each.
func Measure(ctx context.Context, setting Setting, conditions []Condition, baseline bool) (m *Measurement, err error) {
	pools, options, poolOf := pairsFor(conditions)
	server := config.Default()
	server.Policy, server.Pools = "fcfs", pools
	err = setting.withCluster(ctx, server, options, func(ctx context.Context, c *cluster) error {
		s := &sweep{client: c.Client, program: c.fleet.Program(), progress: setting.Progress}
		for i, condition := range conditions {
			pool := scheduler.NodeID(poolOf[i])
			if err := s.shuttle(ctx, condition, [2]scheduler.NodeID{pool + "-1", pool + "-2"}); err != nil {
				return err
			}
			if baseline {
				setting.Progress("timing a bare copy")
				if s.trips[i].bareCopy, err = bareCopy(ctx, condition.StateBytes, condition.link()); err != nil {
					return fmt.Errorf("time a bare copy: %w", err)
				}
			}
		}
		m, err = s.summarize(ctx)
		return err
	})
	return m, err
}

// MeasureCluster is Measure between two nodes of a running cluster, on which
// program is drover. It makes one more move for each condition, to bring the
// worker to those nodes, and leaves that out of the timings.
func MeasureCluster(ctx context.Context, c *client.Client, program string, between [2]scheduler.NodeID, conditions []Condition, progress func(string)) (*Measurement, error) {
	s := &sweep{client: c, program: program, progress: progress, foreign: true}
	for _, condition := range conditions {
		if err := s.shuttle(ctx, condition, between); err != nil {
			return nil, err
		}
	}
	return s.summarize(ctx)
}

func (s *sweep) summarize(ctx context.Context) (*Measurement, error) {
	history, _, err := s.client.History(ctx, 0)
	if err != nil {
		return nil, err
	}
	var ids []scheduler.TaskID
	var tasks []workerTask
	for _, trip := range s.trips {
		ids, tasks = append(ids, trip.id), append(tasks, trip.workerTask)
	}
	history = slices.DeleteFunc(history, func(r scheduler.Record) bool { return r.Task() != 0 && !slices.Contains(ids, r.Task()) })
	first := slices.IndexFunc(history, func(r scheduler.Record) bool { return r.Task() != 0 })
	if first < 0 {
		return nil, errors.New("the cluster has already forgotten the moves; raise its retention")
	}
	m := &Measurement{Run: rundir.Run{
		Command: "measure", Evidence: check.Evidence{History: history, Complete: !s.foreign, Acknowledged: ids},
		Account: account.Of(history, account.Options{Origin: history[first].At}),
	}}
	if m.Verdict, err = judge(ctx, &m.Run, tasks, !s.foreign); err != nil {
		return nil, err
	}

	var allMoves []account.Move
	var allStalls []float64
	for _, trip := range s.trips {
		moves, stalls := trip.figures(m.Run.Account)
		point := Point{Condition: trip.condition, Timings: timingsOf(moves, stalls)}
		if trip.bareCopy > 0 {
			point.Baseline = compare(point.Timings, trip.bareCopy)
		}
		m.Points, allMoves, allStalls = append(m.Points, point), append(allMoves, moves...), append(allStalls, stalls...)
	}
	m.Timings = timingsOf(allMoves, allStalls)
	return m, nil
}

func timingsOf(moves []account.Move, stalls []float64) Timings {
	var trackers []string
	for _, move := range moves {
		if move.Tracker != "" && !slices.Contains(trackers, move.Tracker) {
			trackers = append(trackers, move.Tracker)
		}
	}
	return Timings{
		Moves: len(moves), Tracker: strings.Join(trackers, ","), Stall: account.NearestRank(stalls),
		Downtime: account.PercentilesOf(moves, downtimeOf), Total: account.PercentilesOf(moves, totalOf),
	}
}

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
