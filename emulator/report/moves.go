package report

import (
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/drover-sched/drover/emulator/account"
)

// Phase is a bar of the chart of a move. Left and Width are percentages.
type Phase struct {
	Name, Meaning, Median, P99 string
	Paused                     bool
	Left, Width                float64
}

func downtime(m account.Move) float64 { return m.Downtime }

// Phases lays the median phases end to end. It returns nil if no move was measured.
func Phases(moves []account.Move) []Phase {
	steps := []struct {
		name, meaning string
		paused        bool
		of            func(account.Move) float64
	}{
		{"Decide", "from free room to the order", false, func(m account.Move) float64 { return m.Decide }},
		{"Prepare", "the destination gets ready", false, func(m account.Move) float64 { return m.Prepare }},
		{"Pre-copy", "state is sent while the task runs", false, func(m account.Move) float64 { return m.Precopy }},
		{"Pause", "it stops at a safe point", true, func(m account.Move) float64 { return m.Pause }},
		{"Transfer", "the last changes are sent", true, func(m account.Move) float64 { return m.Transfer }},
		{"Resume", "it runs on the destination", true, func(m account.Move) float64 { return m.Resume }},
		{"Release", "the source is freed", false, func(m account.Move) float64 { return m.Release }},
	}
	var bars []Phase
	total := 0.0
	for _, step := range steps {
		timing := account.PercentilesOf(moves, step.of)
		bars = append(bars, Phase{step.name, step.meaning, milliseconds(timing.P50), milliseconds(timing.P99), step.paused, total, timing.P50})
		total += timing.P50
	}
	if total <= 0 {
		return nil
	}
	for i := range bars {
		bars[i].Left, bars[i].Width = 100*bars[i].Left/total, 100*bars[i].Width/total
	}
	return bars
}

// moveTable has a row for each kind of move, so that a sweep can be read from it.
func moveTable(moves []account.Move) *table {
	type kind struct{ mode, tracker, state string }
	var kinds []kind
	groups := map[kind][]account.Move{}
	for _, m := range moves {
		if k := (kind{string(m.Mode), m.Tracker, bytes(float64(m.StateBytes))}); m.Measured {
			if groups[k] = append(groups[k], m); !slices.Contains(kinds, k) {
				kinds = append(kinds, k)
			}
		}
	}
	t := &table{Names: 2, Head: []string{"Mode", "Tracker", "State", "Moves", "Sent", "Downtime", "99th percentile", "Whole move"}}
	for _, k := range kinds {
		group := groups[k]
		down := account.PercentilesOf(group, downtime)
		sent := account.PercentilesOf(group, func(m account.Move) float64 { return float64(m.SentBytes) })
		total := account.PercentilesOf(group, func(m account.Move) float64 { return m.Total })
		t.add(k.mode, k.tracker, k.state, count(len(group)), bytes(sent.P50), milliseconds(down.P50), milliseconds(down.P99), milliseconds(total.P50))
	}
	return t
}

func bytes(n float64) string { return humanize.IBytes(uint64(max(n, 0))) }
