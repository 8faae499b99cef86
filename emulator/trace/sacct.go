package trace

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	jobStep      = "job step"
	stillRunning = "still running"

	sacctRemedy = "export with sacct --parsable2 --format=JobID,Submit,Elapsed,Timelimit,State,AllocCPUS,AllocTRES"
)

var (
	slurmID     = regexp.MustCompile(`^\d+([_+](\d+|\[[^|]*))?(\.[\w+]+)?$`)
	slurmAmount = regexp.MustCompile(`(?i)^(\d+(?:\.\d+)?)([KMGTP]?)([cn]?)\??$`)
	// slurmText lists the columns that hold what a user typed.
	slurmText = []string{"jobname", "submitline", "comment", "admincomment", "systemcomment", "constraints", "extra", "workdir", "stdin", "stdout", "stderr"}
)

func isStep(id string) bool { return strings.Contains(id, ".") && slurmID.MatchString(id) }

// readParsable reads the output of sacct --parsable2, which quotes nothing: a
// user's text may hold separators and line breaks.
func (tb *table) readParsable() error {
	var free []int
	for i, name := range tb.folded {
		if slices.Contains(slurmText, name) {
			free = append(free, i)
		}
	}
	var record []string
	flush := func() error {
		if record == nil {
			return nil
		}
		r, err := tb.parsableRow(record, free)
		if err == nil {
			tb.keep(r)
		}
		return err
	}
	number, firstJoined, joined := tb.Line, 0, 0
	for line := range strings.Lines(tb.Body) {
		number++
		cells := strings.Split(strings.TrimRight(line, "\r\n"), "|")
		switch {
		case tb.isFiller(cells):
		case record != nil && tb.continues(cells, free):
			record = append(record, cells[1:]...)
			if joined++; joined == 1 {
				firstJoined = number
			}
		default:
			if err := flush(); err != nil {
				return err
			}
			record, tb.at = cells, number
		}
	}
	if joined > 0 {
		tb.trace.Notes = append(tb.trace.Notes, fmt.Sprintf("lines read as more text of the job above them: %d, the first is line %d", joined, firstJoined))
	}
	return flush()
}

// continues reports whether a line is the rest of a text that held a line break.
func (tb *table) continues(cells []string, free []int) bool {
	id := tb.columns[roleName].index
	return len(free) > 0 && id < free[0] && len(cells) < len(tb.Cells) &&
		(id >= len(cells)-1 || !slurmID.MatchString(strings.TrimSpace(cells[id])))
}

// parsableRow reads a record. If it has too many fields, each column of free
// text is tried as the one that held the separators, and all readings that make
// sense must agree.
func (tb *table) parsableRow(cells []string, free []int) (row, error) {
	extra := len(cells) - len(tb.Cells)
	if extra == 0 {
		return tb.row(cells)
	}
	var readings []row
	for _, i := range free {
		if extra > 0 {
			trial := *tb // a wrong guess must not settle how dates are read
			if r, err := trial.row(slices.Concat(cells[:i], cells[i+extra:])); err == nil {
				readings = append(readings, r)
			}
		}
	}
	if readings = slices.Compact(readings); len(readings) != 1 {
		return row{}, tb.wrongWidth(len(cells), "delete the line, or "+sacctRemedy)
	}
	return readings[0], nil
}

// addSlurm fills in what sacct spells in its own way.
func (tb *table) addSlurm(r *row, get func(role) cell) {
	if state := strings.ToUpper(get(roleState).text); state == "RUNNING" || state == "SUSPENDED" {
		r.dropped = stillRunning
	}
	memory, tres := get(roleMemory), get(roleTRES)
	for resource := range strings.SplitSeq(tres.text, ",") {
		switch name, amount, _ := strings.Cut(strings.ToLower(resource), "="); {
		case name == "gres/gpu":
			r.GPUs = tb.count(cell{amount, tres.column})
		case name == "mem":
			memory = cell{amount, tres.column}
		case name == "cpu" && tb.columns[roleCores] == nil:
			r.Cores = tb.count(cell{amount, tres.column})
		}
	}
	if memory.isUnknown() {
		return
	}
	size, prefix, per, ok := slurmNumber(memory.text)
	switch {
	case !ok:
		tb.fail(memory, "is not a size; write one like 4000M")
	case per == "c":
		size *= float64(r.Cores)
	case per == "n":
		size *= float64(max(tb.count(get(roleNodes)), 1))
	}
	if prefix == "" {
		size *= 1 << 20
	}
	r.Memory = wholeBytes(size)
}

// slurmNumber reads an amount like 1.50K or 4Gn, whose last letter says "per
// core" or "per node". Slurm's prefixes are powers of 1024, for counts too.
func slurmNumber(text string) (value float64, prefix, per string, ok bool) {
	match := slurmAmount.FindStringSubmatch(text)
	if match == nil {
		return 0, "", "", false
	}
	value, err := strconv.ParseFloat(match[1], 64)
	if prefix = strings.ToUpper(match[2]); prefix != "" {
		value *= float64(int64(1) << (10 * (1 + strings.Index("KMGTP", prefix))))
	}
	return value, prefix, strings.ToLower(match[3]), err == nil
}
