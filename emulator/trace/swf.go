package trace

import (
	"fmt"
	"math"
	"strconv"
	"strings"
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

func (t *Trace) readSWF(text string) error {
	t.Format = "swf"
	// A job takes a line, and at least two bytes for each field.
	t.Tasks = make([]Task, 0, min(strings.Count(text, "\n"), len(text)/(2*swfFields))+1)
	number := 0
	for line := range strings.Lines(text) {
		number++
		if line = strings.TrimSpace(line); line == "" || line[0] == ';' {
			continue
		}
		task, err := swfTask(line)
		switch {
		case err == nil:
		case t.Rows == 0 && strings.Contains(line, "JobID"):
			return fmt.Errorf("line %d: sacct cuts long values short in this layout; %s", number, sacctRemedy)
		case t.Rows == 0 && (line[0] < '0' || line[0] > '9' || !strings.ContainsAny(line, " \t")):
			return fmt.Errorf("line %d: %.40q is neither an SWF job nor a header with the columns submit and runtime; %s", number, line, giveATrace)
		default:
			return fmt.Errorf("line %d: %w; correct the line or begin it with ;", number, err)
		}
		t.add(task)
	}
	return nil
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
