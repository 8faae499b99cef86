package trace

import (
	"fmt"
	"math"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"time"
)

// The fields of the Standard Workload Format that drover reads.
const (
	swfJob             = 0
	swfSubmit          = 1
	swfRuntime         = 3
	swfProcessors      = 4
	swfUsedMemory      = 6
	swfAskedProcessors = 7
	swfAskedTime       = 8
	swfAskedMemory     = 9
	swfFields          = 18
)

// swfPart is the least text that is worth a core of its own.
const swfPart = 128 << 10

// readSWF reads parts of the text on all cores, each into its own stretch of one slice.
func (t *Trace) readSWF(text string) error {
	t.Format = "swf"
	parts := splitLines(text, max(len(text)/runtime.GOMAXPROCS(0), swfPart))
	traces, bad := make([]*Trace, len(parts)), make([]*badLine, len(parts))
	// A job takes a line, and at least two bytes for each field.
	most := func(text string) int { return min(strings.Count(text, "\n"), len(text)/(2*swfFields)) + 1 }
	t.Tasks = make([]Task, 0, most(text)+len(parts))
	var readers sync.WaitGroup
	room, before := t.Tasks, 0
	for i, part := range parts {
		size, linesBefore := most(part), before
		traces[i] = newTrace()
		traces[i].Tasks, room, before = room[:0:size], room[size:size], before+strings.Count(part, "\n")
		readers.Go(func() { bad[i] = traces[i].readSWFLines(part, linesBefore) })
	}
	readers.Wait()
	for i, part := range traces {
		if bad[i] != nil {
			return bad[i].explain(t.Rows+part.Rows == 0)
		}
		t.Rows, t.Tasks = t.Rows+part.Rows, append(t.Tasks, part.Tasks...)
		for reason, count := range part.Dropped {
			t.Dropped[reason] += count
		}
	}
	return nil
}

// splitLines cuts a text at the first line end after each size bytes.
func splitLines(text string, size int) (parts []string) {
	for len(text) > size {
		rest := strings.IndexByte(text[size:], '\n')
		if rest < 0 {
			break
		}
		parts, text = append(parts, text[:size+rest+1]), text[size+rest+1:]
	}
	return append(parts, text)
}

// readSWFLines stops at the first line that is no job, and returns it.
func (t *Trace) readSWFLines(text string, linesBefore int) *badLine {
	number := linesBefore
	for line := range strings.Lines(text) {
		number++
		if line = strings.TrimSpace(line); line == "" || line[0] == ';' {
			continue
		}
		task, err := swfTask(line)
		if err != nil {
			return &badLine{number, line, err}
		}
		t.add(task)
	}
	return nil
}

type badLine struct {
	number int
	text   string
	err    error
}

// explain allows that a file whose first row is bad may be no SWF log at all.
func (l *badLine) explain(first bool) error {
	switch {
	case first && strings.Contains(l.text, "JobID"):
		return fmt.Errorf("line %d: sacct cuts long values short in this layout; %s", l.number, sacctRemedy)
	case first && (l.text[0] < '0' || l.text[0] > '9' || !strings.ContainsAny(l.text, " \t")):
		return fmt.Errorf("line %d: %.40q is neither an SWF job nor a header with the columns submit and runtime; %s", l.number, l.text, giveATrace)
	}
	return fmt.Errorf("line %d: %w; correct the line or begin it with ;", l.number, l.err)
}

func swfTask(line string) (Task, error) {
	var fields [swfFields]string
	count := 0
	for field := range strings.FieldsSeq(line) {
		if count < swfFields {
			fields[count] = field
		}
		count++
	}
	if count != swfFields {
		return Task{}, fmt.Errorf("an SWF job has %d fields and this has %d", swfFields, count)
	}
	var err error
	// read returns the first of the fields that is positive, or else the last.
	read := func(indexes ...int) (value float64) {
		for _, i := range indexes {
			var bad error
			if value, bad = parseNumber(fields[i]); bad != nil || !(math.Abs(value) < maxNumber) {
				err = fmt.Errorf("field %d is %.40q, which is not a number below 4e9", i+1, fields[i])
				return 0
			}
			if value > 0 {
				break
			}
		}
		return value
	}
	cores := math.Ceil(read(swfProcessors, swfAskedProcessors))
	task := Task{
		Name:     fields[swfJob],
		Submit:   seconds(read(swfSubmit)),
		Runtime:  seconds(read(swfRuntime)),
		Estimate: seconds(read(swfAskedTime)),
		Cores:    int(cores),
		Memory:   wholeBytes(read(swfAskedMemory, swfUsedMemory) * 1024 * cores),
	}
	return task, err
}

// parseNumber is strconv.ParseFloat, but quicker for the whole numbers that most fields hold.
func parseNumber(field string) (float64, error) {
	if whole, err := strconv.Atoi(field); err == nil {
		return float64(whole), nil
	}
	return strconv.ParseFloat(field, 64)
}

func seconds(s float64) time.Duration {
	if s < 0 {
		return unknown
	}
	whole, fraction := math.Modf(s)
	return time.Duration(whole)*time.Second + time.Duration(math.Round(fraction*1e6))*time.Microsecond
}
