package trace

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
)

// A header is looked for this far into a file, below any titles.
const (
	maxTitleLines  = 100
	maxHeaderBytes = 16 << 10
)

// findHeader returns the line that names a table's columns and the text below
// it. Failing a valid one it returns the best attempt, or nil.
func findHeader(text string) (best *header, body string) {
	number, offset := 0, 0
	for line := range strings.Lines(text) {
		if number, offset = number+1, offset+len(line); number > maxTitleLines || len(line) > maxHeaderBytes {
			break
		}
		for _, separator := range ",;\t|" {
			if line[0] == ';' && separator != ';' || !strings.ContainsRune(line, separator) {
				continue // an SWF comment may well list column names
			}
			reader := newCSVReader(line, separator)
			cells, _ := reader.Read()
			h := newHeader(cells)
			h.line, h.separator, h.quoted = number, separator, strings.Contains(line, `"`)
			h.sacct = h.sacct || separator == '|' && slices.Contains(cells, "JobID")
			if h.validate() == nil {
				return h, text[offset:]
			}
			if h.known > 1 && (best == nil || h.known > best.known) {
				best = h
			}
		}
	}
	return best, ""
}

func newCSVReader(text string, separator rune) *csv.Reader {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.FieldsPerRecord, reader.TrimLeadingSpace = separator, -1, separator != '\t'
	return reader
}

// table reads the rows below a header.
type table struct {
	*header
	trace *Trace
	cellReader
}

func (t *Trace) readTable(h *header, body string) error {
	if err := h.validate(); err != nil {
		return err
	}
	err := t.readRows(h, body, false)
	if errors.Is(err, errDayFirst) {
		*t = *newTrace()
		err = t.readRows(h, body, true)
	}
	if h.columns[roleCores] == nil && h.columns[roleTRES] == nil {
		t.Notes = append(t.Notes, "no column is named cores, so every task takes one")
	}
	return err
}

func (t *Trace) readRows(h *header, body string, dayFirst bool) error {
	tb := &table{header: h, trace: t, cellReader: cellReader{slurm: h.sacct, semicolons: h.separator == ';', dayFirst: dayFirst}}
	read := tb.readCSV
	if t.Format = "csv"; h.sacct {
		t.Format = "sacct"
		if h.separator == '|' && !h.quoted {
			read = tb.readParsable
		}
	}
	if err := read(body); err != nil {
		return err
	}
	return tb.unsettled()
}

func (tb *table) readCSV(body string) error {
	reader := newCSVReader(body, tb.separator)
	reader.ReuseRecord = true
	for {
		cells, err := reader.Read()
		if err == io.EOF {
			return nil
		}
		if bad, ok := errors.AsType[*csv.ParseError](err); ok {
			return fmt.Errorf(`line %d: %w; put the field in quotes, and write each " in it twice`, tb.line+bad.StartLine, bad.Err)
		}
		line, _ := reader.FieldPos(0)
		if tb.at = tb.line + line; tb.isFiller(cells) {
			continue
		}
		if len(cells) < len(tb.cells) && !isBlank(tb.cells[len(cells):]) || len(cells) > len(tb.cells) && !isBlank(cells[len(tb.cells):]) {
			return tb.wrongWidth(len(cells), fmt.Sprintf("delete the line, or put fields that hold %q in quotes", tb.separator))
		}
		row, err := tb.row(cells)
		if err != nil {
			return err
		}
		tb.keep(row)
	}
}

func (tb *table) wrongWidth(width int, remedy string) error {
	return fmt.Errorf("line %d: the header has %d fields and this has %d; %s", tb.at, len(tb.cells), width, remedy)
}

func isBlank(cells []string) bool {
	return !slices.ContainsFunc(cells, func(cell string) bool { return strings.TrimSpace(cell) != "" })
}

// isFiller reports whether a line is empty or repeats the header, as where files were joined.
func (tb *table) isFiller(cells []string) bool {
	return isBlank(cells) || slices.EqualFunc(cells, tb.folded, func(cell, name string) bool { return fold(cell) == name })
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
	r := row{Task: Task{Name: get(roleName).text, Cores: 1}}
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
	return r, tb.err
}

// wholeBytes keeps an absurd size from wrapping around.
func wholeBytes(size float64) int64 { return int64(math.Round(max(min(size, 1<<62), 0))) }
