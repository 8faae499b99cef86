package scheduler

import (
	"fmt"
	"time"
)

// Time is an instant in nanoseconds: since 1970 on a cluster, since the start of
// the trace in the simulator.
type Time int64

// At converts a reading of the wall clock.
func At(t time.Time) Time { return Time(t.UnixNano()) }

// Add returns the instant d after t.
func (t Time) Add(d time.Duration) Time { return t + Time(d) }

// Sub returns how long after u the instant t is.
func (t Time) Sub(u Time) time.Duration { return time.Duration(t - u) }

// TaskID names a task or an array. Ids count up from 1 and are never reused.
type TaskID uint64

// Epoch numbers the runs of one task from 1. None is used twice, not even that
// of a move that failed.
type Epoch uint64

// RunID names one stay of a task on one node.
type RunID struct {
	Task  TaskID `json:"task"`
	Epoch Epoch  `json:"epoch"`
}

func (r RunID) String() string { return fmt.Sprintf("%d.%d", r.Task, r.Epoch) }

// NodeID is a node's name.
type NodeID string

// PoolID is a pool's name.
type PoolID string

// Private is the pool of agents that name none: the lab's own hosts.
const Private PoolID = "private"

// Boot names one life of an agent.
type Boot struct {
	// Disk is drawn at random when the agent's directory is made. Only an agent
	// on the same disk can vouch for what became of an earlier one's tasks.
	Disk string `json:"disk"`
	// Life counts the agent's starts on that disk.
	Life uint64 `json:"life"`
}

// GenerationID names a checkpoint. Numbers rise within a run.
type GenerationID struct {
	RunID
	Number uint64 `json:"number"`
}

func (g GenerationID) String() string { return fmt.Sprintf("%s.%d", g.RunID, g.Number) }

// Generation is a checkpoint that is complete and synced on its keeper.
type Generation struct {
	ID     GenerationID `json:"id"`
	Keeper NodeID       `json:"keeper"`
	// LogBytes is the length of the run's log at the safe point.
	LogBytes  int64         `json:"log_bytes"`
	SentBytes int64         `json:"sent_bytes"`
	Pause     time.Duration `json:"pause_ns"`
	Total     time.Duration `json:"total_ns"`
}
