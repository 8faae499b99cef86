package scenario

import (
	"encoding"
	"fmt"
	"math"
	"math/bits"
	"math/rand/v2"
	"strconv"
	"strings"

	"github.com/drover-sched/drover/internal/units"
)

// Count is a whole number that is not negative.
type Count int64

// UnmarshalText parses a count.
func (c *Count) UnmarshalText(text []byte) error {
	n, err := strconv.ParseUint(string(text), 10, 31)
	if err != nil {
		return fmt.Errorf("%q is not a count; write one like 20", text)
	}
	*c = Count(n)
	return nil
}

// Factor is a number from a millionth to a million, kept in billionths so that
// it is drawn like the other quantities. Zero means that none was given.
type Factor int64

const billion = 1e9

// UnmarshalText parses a factor.
func (f *Factor) UnmarshalText(text []byte) error {
	x, err := strconv.ParseFloat(string(text), 64)
	if err != nil || !(x >= 1e-6 && x <= 1e6) {
		return fmt.Errorf("%q is not a factor from 1e-6 to 1e6; write one like 1.5", text)
	}
	*f = Factor(math.Round(x * billion))
	return nil
}

// Float returns the factor as a number.
func (f Factor) Float() float64 { return float64(f) / billion }

func (f Factor) String() string { return strconv.FormatFloat(f.Float(), 'g', -1, 64) }

// Quantity is what a Range can hold.
type Quantity interface {
	Count | Factor | units.Size | units.Duration
}

// Shape is how the draws from a Range are spread.
type Shape string

// The shapes.
const (
	// Logarithmic draws values whose logarithm is uniform, since the sizes and
	// runtimes of real jobs spread over orders of magnitude.
	Logarithmic Shape = ""
	Uniform     Shape = "uniform"
	// Doubling draws Low times a power of two, each as often.
	Doubling Shape = "doubling"
	// Exponential has its mean in both Low and High.
	Exponential Shape = "exponential"
)

// Range is one value or a distribution, written like 10m, 1m..2h, "uniform
// 10s..400s step 1s", "doubling 1..32" or "exponential 10m". It serves as a flag
// and as a YAML value.
type Range[T Quantity] struct {
	Low, High T
	Shape     Shape
	// Step, if not 0, is the distance between the values of a uniform range.
	Step T
}

// Exactly returns the range that holds only value.
func Exactly[T Quantity](value T) Range[T] { return Range[T]{Low: value, High: value} }

// Set parses a range.
func (r *Range[T]) Set(text string) error {
	*r = Range[T]{}
	ends := strings.TrimSpace(text)
	if word, rest, _ := strings.Cut(ends, " "); Shape(word) == Uniform || Shape(word) == Doubling || Shape(word) == Exponential {
		r.Shape, ends = Shape(word), rest
	}
	ends, step, stepped := strings.Cut(ends, " step ")
	low, high, isRange := strings.Cut(ends, "..")
	if !isRange {
		high = low
	}
	if !stepped {
		step = low
	}
	for i, into := range []*T{&r.Low, &r.High, &r.Step} {
		if err := any(into).(encoding.TextUnmarshaler).UnmarshalText([]byte(strings.TrimSpace([]string{low, high, step}[i]))); err != nil {
			return err
		}
	}
	if !stepped {
		r.Step = 0
	}
	switch {
	case r.Low > r.High:
		return fmt.Errorf("the range %q runs backwards; put its lower end first", text)
	case stepped && (r.Shape != Uniform || r.Step == 0):
		return fmt.Errorf("%q cannot have that step; write one like uniform 10s..400s step 1s", text)
	case r.Shape == Exponential && isRange:
		return fmt.Errorf("%q takes one value, the mean; write one like exponential 10m", text)
	case r.Shape == Doubling && r.Low == 0:
		return fmt.Errorf("%q cannot double from 0; write one like doubling 1..32", text)
	}
	return nil
}

// UnmarshalText is Set.
func (r *Range[T]) UnmarshalText(text []byte) error { return r.Set(string(text)) }

func (r Range[T]) String() string {
	text := fmt.Sprint(r.Shape, " ", r.Low)
	if r.Low != r.High {
		text += fmt.Sprint("..", r.High)
	}
	if r.Step != 0 {
		text += fmt.Sprint(" step ", r.Step)
	}
	return strings.TrimSpace(text)
}

// Type names the value in a flag's help.
func (Range[T]) Type() string { return "RANGE" }

// tailCut is where an exponential's tail ends, in means. One draw in 10^17 would lie beyond.
const tailCut = 40

// most returns the largest value that can be drawn.
func (r Range[T]) most() T {
	if r.Shape == Exponential {
		return min(r.High, 1<<62/tailCut) * tailCut
	}
	return r.High
}

func (r Range[T]) draw(random *rand.Rand) T {
	switch {
	case r.Shape == Exponential:
		return max(T(math.Round(min(random.ExpFloat64()*float64(r.Low), float64(r.most())))), min(r.Low, 1))
	case r.Low == r.High:
		return r.Low
	case r.Shape == Uniform:
		step := max(r.Step, 1)
		return r.Low + step*T(random.Uint64N(uint64((r.High-r.Low)/step)+1))
	case r.Shape == Doubling:
		return r.Low << random.IntN(bits.Len64(uint64(r.High/r.Low)))
	}
	low, beyond := float64(max(r.Low, 1)), float64(r.High)+1
	return min(max(T(low*math.Pow(beyond/low, random.Float64())), r.Low), r.High)
}
