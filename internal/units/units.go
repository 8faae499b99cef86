// Package units reads the sizes, rates and durations that users type. Each type
// serves as a flag and as a YAML value.
package units

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// Size is a number of bytes, written like 64MiB or 2GB.
type Size int64

// Set parses a size.
func (s *Size) Set(text string) error {
	bytes, err := humanize.ParseBytes(text)
	// humanize drops commas, which would read a decimal 1,5GiB as 15GiB.
	if err != nil || bytes > math.MaxInt64 || strings.Contains(text, ",") {
		return fmt.Errorf("%q is not a size; write one like 64MiB or 1.5GB", text)
	}
	*s = Size(bytes)
	return nil
}

// UnmarshalText is Set.
func (s *Size) UnmarshalText(text []byte) error { return s.Set(string(text)) }

// MarshalText writes the exact number of bytes.
func (s Size) MarshalText() ([]byte, error) { return fmt.Appendf(nil, "%dB", int64(s)), nil }

func (s Size) String() string {
	if s == 0 {
		return "0"
	}
	return humanize.IBytes(uint64(s))
}

// Type names the value in a flag's help.
func (Size) Type() string { return "SIZE" }

// Rate is the speed of a link in bytes per second, written in bits like 1Gbit.
type Rate float64

// Set parses a rate.
func (r *Rate) Set(text string) error {
	number, isBits := strings.CutSuffix(strings.TrimSuffix(strings.ToLower(text), "/s"), "bit")
	var bits Size
	if !isBits || bits.Set(number) != nil {
		return fmt.Errorf("%q is not a rate; write one like 100Mbit or 1Gbit", text)
	}
	*r = Rate(bits) / 8
	return nil
}

// UnmarshalText is Set.
func (r *Rate) UnmarshalText(text []byte) error { return r.Set(string(text)) }

// MarshalText writes the exact number of bits per second.
func (r Rate) MarshalText() ([]byte, error) { return fmt.Appendf(nil, "%.0fbit", float64(r)*8), nil }

func (r Rate) String() string {
	if r == 0 {
		return "0"
	}
	return humanize.SIWithDigits(float64(r)*8, 2, "bit")
}

// Type names the value in a flag's help.
func (Rate) Type() string { return "RATE" }

// Duration is a length of time that is not negative, written like 300s, 1h30m or 2d12h.
type Duration time.Duration

var leadingDays = regexp.MustCompile(`^(\d{1,5})d(.*)$`)

// Set parses a duration.
func (d *Duration) Set(text string) error {
	days, rest := 0, text
	if match := leadingDays.FindStringSubmatch(text); match != nil {
		days, _ = strconv.Atoi(match[1]) // five digits at most
		rest = cmp.Or(match[2], "0")
	}
	parsed, err := time.ParseDuration(rest)
	total := time.Duration(days)*24*time.Hour + parsed
	if err != nil || parsed < 0 || total < 0 {
		return fmt.Errorf("%q is not a duration; write one like 300s, 30m or 48h", text)
	}
	*d = Duration(total)
	return nil
}

// UnmarshalText is Set.
func (d *Duration) UnmarshalText(text []byte) error { return d.Set(string(text)) }

// MarshalText writes what Set reads.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

func (d Duration) String() string { return d.Std().String() }

// Type names the value in a flag's help.
func (Duration) Type() string { return "DURATION" }

// Std returns the standard library's form.
func (d Duration) Std() time.Duration { return time.Duration(d) }
