package archive

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/drover-sched/drover/scheduler"
)

// Item names one thing in an archive, and is its file's name.
type Item string

const (
	inputsSuffix  = ".inputs"
	logSuffix     = ".log"
	resultsSuffix = ".results"
)

var itemForm = regexp.MustCompile(`^([0-9a-f]{64}\.inputs|[0-9]{1,20}\.[0-9]{1,20}\.(log|results))$`)

// ParseItem checks a name that came from outside.
func ParseItem(name string) (Item, error) {
	if !itemForm.MatchString(name) {
		return "", fmt.Errorf("%.100q names no inputs, log or results", name)
	}
	return Item(name), nil
}

// Inputs names the files whose stream has the given SHA-256, in hexadecimal.
func Inputs(digest string) (Item, error) { return ParseItem(digest + inputsSuffix) }

// Log names what a run wrote to its task's log.
func Log(run scheduler.RunID) Item { return Item(run.String() + logSuffix) }

// Results names the files that a run left.
func Results(run scheduler.RunID) Item { return Item(run.String() + resultsSuffix) }

// digest returns the digest of inputs, and false for the items of a run.
func (i Item) digest() (string, bool) { return strings.CutSuffix(string(i), inputsSuffix) }

// task returns the task that a log or results belong to.
func (i Item) task() scheduler.TaskID {
	number, _, _ := strings.Cut(string(i), ".")
	id, _ := strconv.ParseUint(number, 10, 64) // too large to be any task's
	return scheduler.TaskID(id)
}
