package trace

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"
)

// errDayFirst asks for a table to be read again, with 01/02 as the first of February.
var errDayFirst = errors.New("the day comes first")

var (
	dateLayouts = withTimes("2006-1-2", "2006/1/2", "2.1.2006", "2.1.06", "2 Jan 2006", "2 January 2006", "2-Jan-2006", "2-Jan-06", "Jan 2, 2006", "January 2, 2006", "Jan 2 2006")
	monthFirst  = withTimes("1/2/2006", "1/2/06", "1-2-2006")
	dayFirst    = withTimes("2/1/2006", "2/1/06", "2-1-2006")
)

func withTimes(dates ...string) (layouts []string) {
	for _, date := range dates {
		for _, clock := range []string{"T15:04:05", " 15:04:05", ", 15:04:05", "T15:04", " 15:04", " 3:04:05 PM", ", 3:04:05 PM", " 3:04 PM", ""} {
			for _, zone := range []string{"", "Z07:00", "Z0700", "Z07", " Z07:00", " Z0700", " UTC"} {
				layouts = append(layouts, date+clock+zone)
			}
		}
	}
	return layouts
}

// parseDate tries the layout of the latest date first, since a file seldom has two.
func (r *cellReader) parseDate(text string, layouts []string) (time.Time, bool) {
	if slices.Contains(layouts, r.layout) {
		if date, err := time.Parse(r.layout, text); err == nil {
			return date, true
		}
	}
	for _, layout := range layouts {
		if date, err := time.Parse(layout, text); err == nil {
			r.layout = layout
			return date, true
		}
	}
	return time.Time{}, false
}

func (r *cellReader) date(c cell) time.Duration {
	text := strings.Join(strings.Fields(strings.ToUpper(c.text)), " ")
	layouts := dateLayouts
	unordered := eitherOrder.MatchString(text)
	if unordered {
		if layouts = monthFirst; r.dayFirst {
			layouts = dayFirst
		}
	}
	date, ok := r.parseDate(text, layouts)
	if !ok && unordered && !r.dayFirst && !r.dateOrder.settled {
		if _, ok := r.parseDate(text, dayFirst); ok {
			r.err = errDayFirst
		}
	}
	if !ok || date.Unix() < 0 || date.Unix() >= maxNumber {
		r.fail(c, "is neither seconds nor a date; write one like 2024-03-31T14:05:00")
		return unknown
	}
	if unordered && date.Day() != int(date.Month()) {
		r.weigh(&r.dateOrder, date.Day() <= 12, c, "may have the day or the month first; write dates like 2024-03-31")
	}
	return time.Duration(date.UnixNano())
}

var eitherOrder = regexp.MustCompile(`^\d\d?[/-]\d\d?[/-]\d\d`)
