package trace

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/drover-sched/drover/internal/sheet"
)

// findHeader returns the line that names a table's columns. Failing a valid one
// it returns the best attempt, or nil.
func findHeader(text string) (best *header) {
	for line := range sheet.Headers(text) {
		if line.Text[0] == ';' && line.Separator != ';' {
			continue // an SWF comment may well list column names
		}
		h := newHeader(line)
		if h.validate() == nil {
			return h
		}
		if h.known > 1 && (best == nil || h.known > best.known) {
			best = h
		}
	}
	return best
}

// table reads the rows below a header.
type table struct {
	*header
	trace *Trace
	cellReader
	// runtimes sums those of the tasks so far.
	runtimes time.Duration
}

func (t *Trace) readTable(h *header) error {
	if err := h.validate(); err != nil {
		return err
	}
	err := t.readRows(h, false)
	if errors.Is(err, errDayFirst) {
		*t = *newTrace()
		err = t.readRows(h, true)
	}
	if h.columns[roleCores] == nil && h.columns[roleTRES] == nil {
		t.Notes = append(t.Notes, "no column is named cores, so every task takes one")
	}
	return err
}

func (t *Trace) readRows(h *header, dayFirst bool) error {
	tb := &table{header: h, trace: t, cellReader: cellReader{slurm: h.sacct, semicolons: h.Separator == ';', dayFirst: dayFirst}}
	read := tb.readCSV
	if t.Format = "csv"; h.sacct {
		t.Format = "sacct"
		if h.Separator == '|' && !strings.Contains(h.Text, `"`) {
			read = tb.readParsable
		}
	}
	if err := read(); err != nil {
		return err
	}
	return tb.unsettled()
}

func (tb *table) readCSV() error {
	reader := tb.Rows()
	reader.ReuseRecord = true
	for {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return tb.Locate(err)
		}
		line, _ := reader.FieldPos(0)
		if tb.at = tb.Line + line; tb.isFiller(cells) {
			continue
		}
		if !tb.Fits(cells) {
			return tb.wrongWidth(len(cells), fmt.Sprintf("delete the line, or put fields that hold %q in quotes", tb.Separator))
		}
		row, err := tb.row(cells)
		if err != nil {
			return err
		}
		tb.keep(row)
	}
}

func (tb *table) wrongWidth(width int, remedy string) error {
	return fmt.Errorf("line %d: the header has %d fields and this has %d; %s", tb.at, len(tb.Cells), width, remedy)
}

// isFiller reports whether a line is empty or repeats the header, as where files were joined.
func (tb *table) isFiller(cells []string) bool {
	return sheet.IsBlank(cells) || slices.EqualFunc(cells, tb.folded, func(cell, name string) bool { return fold(cell) == name })
}

// row is a task, or the reason why a line of a table is none.
type row struct {
	Task
	dropped string
}

func (tb *table) keep(r row) {
	if r.dropped != "" {
		tb.trace.drop(r.dropped)
		return
	}
	tb.runtimes += max(r.Runtime, 0)
	if r.Name == "" {
		r.Name = strconv.Itoa(tb.trace.Rows + 1)
	}
	tb.trace.add(r.Task)
}

func (tb *table) row(cells []string) (row, error) {
	tb.err = nil
	get := func(r role) cell {
		if c := tb.columns[r]; c != nil {
			return cell{strings.TrimSpace(cells[c.index]), c}
		}
		return cell{}
	}
	r := row{Task: Task{Name: get(roleName).text, QoS: get(roleQoS).text, Cores: 1}}
	if tb.sacct && isStep(r.Name) {
		return row{dropped: jobStep}, nil
	}
	r.Submit, r.Estimate = tb.instant(get(roleSubmit)), tb.duration(get(roleEstimate))
	if tb.columns[roleRuntime] != nil {
		r.Runtime = tb.duration(get(roleRuntime))
	} else if start, end := tb.instant(get(roleStart)), tb.instant(get(roleEnd)); min(start, end) < 0 {
		r.Runtime = unknown
	} else if r.Runtime = end - start; end < start {
		r.dropped = endsEarly
	}
	if tb.columns[roleCores] != nil {
		r.Cores = tb.count(get(roleCores))
	}
	r.GPUs = tb.count(get(roleGPUs))
	if tb.sacct {
		tb.addSlurm(&r, get)
	} else {
		r.Memory = tb.size(get(roleMemory))
	}
	if tb.isTotal(cells[0], r.Runtime) {
		r.dropped = totals
	}
	return r, tb.err
}

// isTotal tells a spreadsheet's last row from a job that happens to have its name.
func (tb *table) isTotal(label string, runtime time.Duration) bool {
	return len(tb.trace.Tasks) > 1 && (runtime == unknown || runtime+time.Second >= tb.runtimes) &&
		slices.Contains([]string{"total", "totals", "grandtotal", "sum"}, fold(label))
}

// wholeBytes keeps an absurd size from wrapping around.
func wholeBytes(size float64) int64 { return int64(math.Round(max(min(size, 1<<62), 0))) }
