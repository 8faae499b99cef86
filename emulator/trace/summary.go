package trace

import (
	"cmp"
	"slices"
)

// Summary describes a trace. Its sums are over the tasks kept.
type Summary struct {
	Format   string         `json:"format"`
	Rows     int            `json:"rows"`
	Tasks    int            `json:"tasks"`
	Dropped  map[string]int `json:"dropped"`
	Runtime  float64        `json:"runtime_s"`
	CoreTime float64        `json:"core_s"`
	MaxCores int            `json:"max_cores"`
	// Span and PeakCores are those of a cluster in which no task waits.
	Span      float64  `json:"span_s"`
	PeakCores int      `json:"peak_cores"`
	Notes     []string `json:"notes,omitempty"`
}

// Summary adds the trace up.
func (t *Trace) Summary() Summary {
	s := Summary{Format: t.Format, Rows: t.Rows, Tasks: len(t.Tasks), Dropped: t.Dropped, Notes: t.Notes}
	for _, task := range t.Tasks {
		s.Runtime += task.Runtime.Seconds()
		s.CoreTime += task.Runtime.Seconds() * float64(task.Cores)
		s.MaxCores = max(s.MaxCores, task.Cores)
		s.Span = max(s.Span, (task.Submit + task.Runtime).Seconds())
	}
	byEnd := slices.Clone(t.Tasks)
	slices.SortFunc(byEnd, func(a, b Task) int { return cmp.Compare(a.Submit+a.Runtime, b.Submit+b.Runtime) })
	busy := 0
	for _, task := range t.Tasks {
		for ; len(byEnd) > 0 && byEnd[0].Submit+byEnd[0].Runtime <= task.Submit; byEnd = byEnd[1:] {
			busy -= byEnd[0].Cores
		}
		busy += task.Cores
		s.PeakCores = max(s.PeakCores, busy)
	}
	return s
}
