package trace

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/drover-sched/drover/internal/sheet"
	"github.com/drover-sched/drover/internal/units"
)

// maxNumber bounds times in seconds, at 126 years, and counts.
const maxNumber = 4e9

// cell is a field of a table. The zero value is that of a missing column.
type cell struct {
	text string
	*column
}

var unknownWords = []string{"", "-", "na", "n/a", "#n/a", "nan", "null", "none", "unknown", "unlimited", "invalid", "partition_limit"}

func (c cell) isUnknown() bool { return slices.Contains(unknownWords, strings.ToLower(c.text)) }

// doubt is a spelling that can be read in two ways, until another cell of the
// file shows which one its author meant.
type doubt struct {
	first   error
	settled bool
}

// cellReader turns cells into values. It keeps the first error of a row.
type cellReader struct {
	slurm, semicolons, dayFirst bool

	at  int // the line being read
	err error

	dateOrder, decimalComma, decimalPoint, serialDates doubt
	sawDate, sawOffset                                 bool
	layout                                             string // of the latest date
}

func (r *cellReader) describe(c cell, problem string) error {
	return fmt.Errorf("line %d: %.40s is %.40q, which %s", r.at, c.heading, c.text, problem)
}

func (r *cellReader) fail(c cell, problem string) { r.err = cmp.Or(r.err, r.describe(c, problem)) }

func (r *cellReader) weigh(d *doubt, ambiguous bool, c cell, problem string) {
	if d.settled = d.settled || !ambiguous; !d.settled && d.first == nil {
		d.first = r.describe(c, problem)
	}
}

// unsettled returns the first doubt that the file has left open.
func (r *cellReader) unsettled() error {
	for _, d := range []doubt{r.dateOrder, r.decimalComma, r.decimalPoint, r.serialDates} {
		if !d.settled && d.first != nil {
			return d.first
		}
	}
	return nil
}

var grouped = regexp.MustCompile(`^\d{1,3}([.,'\pZ]\d{3})+([.,]\d+)?$`)

// number reads a decimal number, with a point or a comma.
func (r *cellReader) number(c cell) (float64, bool) {
	value, err := strconv.ParseFloat(strings.Replace(c.text, ",", ".", 1), 64)
	if err != nil || math.IsNaN(value) {
		if grouped.MatchString(c.text) {
			r.fail(c, "has separators for thousands; save the numbers without them")
		}
		return 0, false
	}
	const problem = "may have decimals or thousands; save numbers without separators for thousands, and with a comma between fields"
	if strings.Contains(c.text, ",") {
		r.weigh(&r.decimalComma, sheet.MayBeThousands(c.text), c, problem)
	} else if r.semicolons && strings.Contains(c.text, ".") {
		r.weigh(&r.decimalPoint, sheet.MayBeThousands(c.text), c, problem)
	}
	return value, true
}

func (r *cellReader) bounded(c cell, value float64) float64 {
	if math.Abs(value) >= maxNumber {
		r.fail(c, "is too large; correct it, or end the column's name in its unit, such as _ms")
		return 0
	}
	return value
}

// count reads a number of cores, GPUs or nodes, and rounds a share of one up.
func (r *cellReader) count(c cell) int {
	if c.isUnknown() {
		return 0
	}
	value, ok := r.number(c)
	if !ok && r.slurm {
		value, _, _, ok = slurmNumber(c.text)
	}
	if !ok {
		r.fail(c, "is not a number; write one like 4")
	}
	return int(math.Ceil(r.bounded(c, value*c.scale) - 1e-9))
}

func (r *cellReader) size(c cell) int64 {
	if c.isUnknown() {
		return 0
	}
	if value, ok := r.number(c); ok {
		if c.scale == 0 && value > 0 {
			r.fail(c, "has no unit; write sizes like 4GiB, or name the column memory_mib")
		}
		return wholeBytes(min(max(value, 0), 1<<62) * c.scale)
	}
	var size units.Size
	if size.Set(c.text) != nil {
		r.fail(c, "is not a size; write one like 4GiB")
	}
	return int64(size)
}

// clock matches [days-][hours:]minutes:seconds.
var clock = regexp.MustCompile(`^(?:(\d+)-)?(?:(\d+):)?(\d+):([0-5]\d(?:[.,]\d+)?)$`)

func (r *cellReader) duration(c cell) time.Duration {
	if c.isUnknown() {
		return unknown
	}
	value, ok := r.span(c)
	if !ok {
		r.fail(c, "is not a length of time; write one like 5400, 1:30:00 or 90m")
	}
	return value
}

func (r *cellReader) span(c cell) (time.Duration, bool) {
	if value, ok := r.number(c); ok {
		return seconds(r.bounded(c, value*c.scale)), true
	}
	if match := clock.FindStringSubmatch(c.text); match != nil {
		if match[2] == "" && (!r.slurm || match[1] != "") {
			r.fail(c, "may be hours and minutes or minutes and seconds; write it like 1:30:00")
		}
		total := 0.0
		for i, scale := range []float64{86400, 3600, 60, 1} {
			part, _ := strconv.ParseFloat(strings.Replace(match[i+1], ",", ".", 1), 64) // an absent part is 0
			total += part * scale
		}
		return seconds(r.bounded(c, total)), true
	}
	value, err := time.ParseDuration(strings.ReplaceAll(c.text, " ", ""))
	return seconds(r.bounded(c, value.Seconds())), err == nil
}

// instant reads a date, or a time since any origin that the whole file shares.
func (r *cellReader) instant(c cell) time.Duration {
	if c.isUnknown() {
		return unknown
	}
	value, ok := r.span(c)
	switch {
	case !ok:
		value, r.sawDate = r.date(c), true
	case r.slurm && (value%time.Second != 0 || strings.Contains(c.text, ":")):
		r.fail(c, "is not a date; export again with SLURM_TIME_FORMAT=standard")
	case value >= 0:
		r.sawOffset = true
		// A spreadsheet keeps a date as days since 1900, and its time as the fraction.
		days := value.Seconds()
		if serial := days > 30_000 && days < 60_000 && !c.explicit; !serial || value%time.Second != 0 {
			r.weigh(&r.serialDates, serial, c, "may be a spreadsheet's number for a date; format the column as dates, or end its name in _s")
		}
	}
	if r.sawDate && r.sawOffset {
		r.fail(c, "mixes dates and numbers of seconds; use one of them throughout")
	}
	return value
}
