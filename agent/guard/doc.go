// Package guard runs tasks under guard processes, which outlive their agent.
//
// A guard is this executable run as "drover guard". It is the parent of one task
// at a time and a subreaper, so every process of the task stays its descendant.
// It copies the task's output to its log, freezes it when the lease runs out,
// enforces its limits, writes down how it ended, and kills it once no agent has
// been attached for ten leases.
//
// An agent holds a [Pool] of guards, and a [Process] for each task.
package guard
