package trace

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/drover-sched/drover/internal/sheet"
)

// role is what a column of a table says about a job.
type role int

const (
	roleName role = iota
	roleSubmit
	roleRuntime
	roleStart
	roleEnd
	roleEstimate
	roleCores
	roleMemory
	roleGPUs
	roleQoS
	roleNodes
	roleState
	roleTRES
	roles
)

// unit is a suffix of a column's name, and what it multiplies the numbers by.
type unit struct {
	suffix string
	scale  float64
}

var (
	plain     = []unit{{"", 1}}
	timeUnits = []unit{{"", 1}, {"s", 1}, {"sec", 1}, {"secs", 1}, {"seconds", 1}, {"ms", 1e-3}, {"min", 60}, {"minutes", 60}, {"h", 3600}, {"hours", 3600}}
	// Memory has no obvious unit, so that without a suffix each cell must name one.
	sizeUnits = []unit{{"", 0}, {"bytes", 1}, {"kib", 1 << 10}, {"mib", 1 << 20}, {"gib", 1 << 30}, {"kb", 1e3}, {"mb", 1e6}, {"gb", 1e9}}
)

// headings lists the names of columns as fold leaves them. Where a table has
// several for one role, the first here is read.
var headings = []struct {
	role  role
	names string
	units []unit
}{
	{roleName, "jobid jobidraw name id job task jobname", plain},
	{roleSubmit, "submit submittime submitted submissiontime arrival arrivaltime creationtime", timeUnits},
	{roleRuntime, "runtime elapsedraw elapsed duration executiontime", timeUnits},
	{roleStart, "start starttime startingtime scheduledtime", timeUnits},
	{roleEnd, "end endtime finish finishtime deletiontime", timeUnits},
	{roleEstimate, "estimate timelimit requestedtime walltime", timeUnits},
	{roleEstimate, "timelimitraw", []unit{{"", 60}}},
	{roleCores, "cores alloccpus ncpus reqcpus cpus cpu processors procs requestednumberofresources", []unit{{"", 1}, {"milli", 1e-3}}},
	{roleMemory, "memory mem reqmem", sizeUnits},
	{roleGPUs, "gpus gpu numgpu numgpus", plain},
	{roleQoS, "qos", plain},
	{roleNodes, "nnodes allocnodes", plain},
	{roleState, "state", plain},
	{roleTRES, "alloctres reqtres", plain},
}

// fold keeps only the letters and digits of a heading, in lower case.
func fold(heading string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, heading)
}

type column struct {
	index   int
	heading string
	scale   float64
	// explicit says that the heading names its unit.
	explicit bool
}

// header is the line of a table that names its columns.
type header struct {
	sheet.Header
	folded  []string
	columns [roles]*column
	known   int
	sacct   bool
}

func newHeader(line sheet.Header) *header {
	h := &header{Header: line}
	for _, cell := range h.Cells {
		h.folded = append(h.folded, fold(cell))
	}
	for _, heading := range headings {
		for name := range strings.FieldsSeq(heading.names) {
			for _, unit := range heading.units {
				if i := slices.Index(h.folded, name+unit.suffix); i >= 0 && h.columns[heading.role] == nil {
					h.columns[heading.role] = &column{i, strings.TrimSpace(h.Cells[i]), unit.scale, unit.suffix != ""}
					h.known++
				}
			}
		}
	}
	h.sacct = h.has("jobid", "jobidraw") && h.has("jobidraw", "elapsedraw", "alloccpus", "ncpus", "reqcpus", "alloctres") ||
		h.Separator == '|' && slices.Contains(h.Cells, "JobID")
	return h
}

func (h *header) has(names ...string) bool {
	return slices.ContainsFunc(h.folded, func(name string) bool { return slices.Contains(names, name) })
}

// validate refuses a header that lacks a column or leaves in doubt which to read.
func (h *header) validate() error {
	remedy := "name the columns submit and runtime, and cores if jobs take several"
	if h.sacct {
		remedy = sacctRemedy
	}
	switch c := h.columns; {
	case c[roleSubmit] == nil:
		return fmt.Errorf("line %d: no column gives the submit time; %s", h.Line, remedy)
	case c[roleRuntime] == nil && (c[roleStart] == nil || c[roleEnd] == nil):
		return fmt.Errorf("line %d: no column gives the runtime, or the start and end; %s", h.Line, remedy)
	}
	for _, c := range h.columns {
		// sacct repeats a column as often as it is asked to, with the same values.
		if c != nil && !h.sacct && slices.Contains(h.folded[c.index+1:], h.folded[c.index]) {
			return fmt.Errorf("line %d: two columns are named %.40q; rename one", h.Line, c.heading)
		}
	}
	return nil
}
