package worker

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"time"
)

// NextRank parts the arguments of a gang's members, which share one command.
const NextRank = "--next-rank"

// ownArgs returns the arguments that are meant for this member.
func ownArgs(args []string) []string {
	rank, _ := strconv.Atoi(os.Getenv("DROVER_RANK"))
	for {
		end := slices.Index(args, NextRank)
		if end < 0 {
			return args
		}
		if rank <= 0 {
			return args[:end]
		}
		args, rank = args[end+1:], rank-1
	}
}

// tellEvery keeps the reports of progress from costing anything.
const tellEvery = 50 * time.Millisecond

// tellProgress says how far the worker has come. It mostly sleeps, so its processor time would not.
func (l *life) tellProgress(now time.Time) {
	if l.Progress && now.Sub(l.told) >= tellEvery {
		l.told = now
		_ = os.WriteFile(os.Getenv("DROVER_PROGRESS"), fmt.Appendf(nil, "%d/%d\n", l.done, l.steps), 0o600) // there is none outside drover
	}
}
