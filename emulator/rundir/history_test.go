package rundir

import (
	"bytes"
	"reflect"
	"strings"
	"testing"

	"github.com/drover-sched/drover/scheduler"
)

func TestALongHistoryKeepsItsOrderAndNamesItsFirstBadLine(t *testing.T) {
	var history []scheduler.Record
	for i := range 20_000 {
		history = append(history, scheduler.Record{At: scheduler.Time(i), Change: &scheduler.LeaderElected{Term: uint64(i)}})
	}
	var text bytes.Buffer
	if err := writeHistory(&text, history); err != nil {
		t.Fatal(err)
	}
	lines := strings.SplitAfter(text.String(), "\n")
	if got, err := readHistory(&text); err != nil || !reflect.DeepEqual(got, history) {
		t.Errorf("read %d of %d records, or others: %v", len(got), len(history), err)
	}
	for i := 12_344; i < len(lines); i += 500 {
		lines[i] = "torn\n"
	}
	if _, err := readHistory(strings.NewReader(strings.Join(lines, ""))); err == nil || !strings.HasPrefix(err.Error(), "line 12345: ") {
		t.Errorf("got %v, want an error for line 12345", err)
	}
}
