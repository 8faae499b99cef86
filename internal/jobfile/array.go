package jobfile

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/drover-sched/drover/actors/api"
	"github.com/drover-sched/drover/scheduler"
)

var errTooMany = fmt.Errorf("an array has at most %d tasks; submit several", scheduler.MaxArraySize)

// Indexes are those of an array's tasks, written like 1-100, 0-90:10 or 3,7,20-25.
type Indexes []int

var indexRange = regexp.MustCompile(`^\s*(\d{1,9})(?:\s*-\s*(\d{1,9})(?::(\d{1,9}))?)?\s*$`)

// Set adds the indexes of ranges that commas separate.
func (x *Indexes) Set(text string) error {
	for part := range strings.SplitSeq(text, ",") {
		match := indexRange.FindStringSubmatch(part)
		if match == nil {
			return fmt.Errorf("%.40q is not a range of indexes; write one like 1-100, 0-90:10 or 3,7,20-25", text)
		}
		first, _ := strconv.Atoi(match[1]) // nine digits at most
		last, _ := strconv.Atoi(cmp.Or(match[2], match[1]))
		step, _ := strconv.Atoi(cmp.Or(match[3], "1"))
		if last < first || step == 0 {
			return fmt.Errorf("the range %s is empty; count upwards, in steps of at least 1", part)
		}
		if len(*x)+(last-first)/step >= scheduler.MaxArraySize {
			return errTooMany
		}
		for index := first; index <= last; index += step {
			*x = append(*x, index)
		}
	}
	return nil
}

// UnmarshalYAML takes ranges, or a list of them.
func (x *Indexes) UnmarshalYAML(node *yaml.Node) error { return setEach(node, x.Set) }

func (x Indexes) String() string { return Numbers(x).String() }

// Type names the value in a flag's help.
func (Indexes) Type() string { return "RANGE" }

func (j *Job) arraySpec() (*scheduler.ArraySpec, error) {
	array := &scheduler.ArraySpec{MaxFailures: int(j.MaxFailures)}
	switch {
	case j.Array != nil && j.EachLine != "":
		return nil, errors.New("an array comes from a range or from the lines of a file; drop one of the two")
	case j.Array != nil:
		for _, index := range slices.Compact(slices.Sorted(slices.Values(j.Array))) {
			array.Members = append(array.Members, scheduler.Member{Index: index})
		}
		return array, nil
	case j.EachLine != "":
		file, err := os.Open(j.EachLine)
		if err != nil {
			return nil, fmt.Errorf("%w; check the path", err)
		}
		defer file.Close()
		if array.Members, err = readLines(file); err != nil {
			return nil, fmt.Errorf("%s: %w", j.EachLine, err)
		}
		return array, nil
	case j.MaxFailures != 0:
		return nil, errors.New("a limit on failures needs an array; for one task, use retries")
	}
	return nil, nil
}

// readLines makes a task of each line that is not blank. Its index is the line's number.
func readLines(r io.Reader) (members []scheduler.Member, err error) {
	lines := bufio.NewScanner(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(nil, scheduler.MaxSpecText)
	number, total := 1, 0
	for ; lines.Scan(); number++ {
		item := strings.TrimSpace(lines.Text())
		switch total += len(lines.Bytes()) + 1; {
		case total > api.MaxSubmissionBytes:
			return nil, fmt.Errorf("it is larger than the limit of %d MiB; submit several arrays", api.MaxSubmissionBytes>>20)
		case item == "":
			continue
		case !utf8.ValidString(item) || strings.ContainsAny(item, "\x00\r"):
			return nil, fmt.Errorf("line %d is not plain text; save the file as UTF-8, with Unix or Windows line ends", number)
		case len(members) == scheduler.MaxArraySize:
			return nil, errTooMany
		}
		members = append(members, scheduler.Member{Index: number, Item: item})
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return nil, fmt.Errorf("line %d is longer than the limit of %d KiB; pass long text as an input file", number, scheduler.MaxSpecText>>10)
	case err != nil:
		return nil, err
	case members == nil:
		return nil, errors.New("it is empty; write one line for each task")
	}
	return members, nil
}
