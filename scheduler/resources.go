package scheduler

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
)

// Resources is what a node has or a task needs.
type Resources struct {
	Cores  int   `json:"cores"`
	Memory int64 `json:"memory_bytes,omitempty"`
	GPUs   int   `json:"gpus,omitempty"`
}

// Covers reports whether r has at least need of everything.
func (r Resources) Covers(need Resources) bool {
	return r.Cores >= need.Cores && r.Memory >= need.Memory && r.GPUs >= need.GPUs
}

// Plus returns the sum of r and o.
func (r Resources) Plus(o Resources) Resources {
	return Resources{r.Cores + o.Cores, r.Memory + o.Memory, r.GPUs + o.GPUs}
}

// Minus returns what is left of r without o.
func (r Resources) Minus(o Resources) Resources {
	return Resources{r.Cores - o.Cores, r.Memory - o.Memory, r.GPUs - o.GPUs}
}

// Times returns n times r.
func (r Resources) Times(n int) Resources {
	return Resources{r.Cores * n, r.Memory * int64(n), r.GPUs * n}
}

func (r Resources) String() string {
	parts := []string{english.Plural(r.Cores, "core", "")}
	if r.Memory > 0 {
		parts = append(parts, humanize.IBytes(uint64(r.Memory)))
	}
	if r.GPUs > 0 {
		parts = append(parts, english.Plural(r.GPUs, "GPU", "GPUs"))
	}
	return strings.Join(parts, ", ")
}

// Host describes a machine.
type Host struct {
	Capacity Resources `json:"capacity"`
	// Speed is the work done per second, where a trace's own machine does 1.
	Speed  float64           `json:"speed"`
	Labels map[string]string `json:"labels,omitempty"`
	// CRIU says that the host can checkpoint whole processes.
	CRIU bool `json:"criu,omitempty"`
}

// lacks names what keeps the host from ever running spec, size aside, or is empty.
func (h *Host) lacks(spec *Spec) string {
	if spec.Mode == CRIU && !h.CRIU {
		return "a working criu"
	}
	if len(spec.Labels) == 0 {
		return ""
	}
	var missing []string
	for key, value := range spec.Labels {
		if have, ok := h.Labels[key]; !ok || have != value {
			missing = append(missing, fmt.Sprintf("the label %s=%s", key, value))
		}
	}
	slices.Sort(missing)
	return strings.Join(missing, " and ")
}

// Share is the part of one node that a run holds.
type Share struct {
	Node NodeID `json:"node"`
	Resources
}

// Placement is where a run is. Its process runs on the first node; a task that
// spans nodes holds the others too.
type Placement []Share

// Lead returns the node that runs the process.
func (p Placement) Lead() NodeID { return p[0].Node }
