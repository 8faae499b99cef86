package rundir

import (
	"encoding/csv"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/drover-sched/drover/emulator/account"
)

const (
	taskColumns = "id,submit_s,start_s,finish_s,outcome,moves,name,cores,state_bytes,queued_s,runtime_s,parks"
	moveColumns = "task,from,to,mode,tracker,state_bytes,dirty_bytes_per_s,link_bytes_per_s,sent_bytes,rounds," +
		"decide_ms,prepare_ms,precopy_ms,pause_ms,transfer_ms,resume_ms,release_ms,downtime_ms,total_ms,outcome," +
		"epoch,granted_s,ended_s,measured"
)

func writeTasks(w io.Writer, tasks []account.Task) error {
	return writeTable(w, taskColumns, tasks, func(t account.Task) []string {
		runtime := ""
		if t.Runtime > 0 {
			runtime = decimal(t.Runtime)
		}
		return []string{
			whole(t.ID), decimal(t.Submit), moment(t.Start), moment(t.Finish), text(t.Outcome), whole(t.Moves),
			text(t.Name), whole(t.Cores), whole(t.StateBytes), decimal(t.Queued), runtime, whole(t.Parks),
		}
	})
}

func writeMoves(w io.Writer, moves []account.Move) error {
	return writeTable(w, moveColumns, moves, func(m account.Move) []string {
		return []string{
			whole(m.Task), text(m.From), text(m.To), text(m.Mode), text(m.Tracker),
			whole(m.StateBytes), decimal(math.Round(m.DirtyRate)), decimal(math.Round(m.LinkRate)), whole(m.SentBytes), whole(m.Rounds),
			decimal(m.Decide), decimal(m.Prepare), decimal(m.Precopy), decimal(m.Pause), decimal(m.Transfer), decimal(m.Resume),
			decimal(m.Release), decimal(m.Downtime), decimal(m.Total), m.Outcome,
			whole(m.Epoch), decimal(m.Granted), moment(m.Ended), strconv.FormatBool(m.Measured),
		}
	})
}

func writeTable[T any](w io.Writer, columns string, rows []T, cells func(T) []string) error {
	table := csv.NewWriter(w)
	// A failed write sticks, and Error returns it.
	_ = table.Write(strings.Split(columns, ","))
	for _, row := range rows {
		_ = table.Write(cells(row))
	}
	table.Flush()
	return table.Error()
}

func whole[T ~int | ~int64 | ~uint64](n T) string { return strconv.FormatInt(int64(n), 10) }

func decimal(x float64) string { return strconv.FormatFloat(math.Round(x*1e6)/1e6, 'f', -1, 64) }

// moment is empty for what has not happened.
func moment(seconds float64) string {
	if seconds == account.Never {
		return ""
	}
	return decimal(seconds)
}

// text puts an apostrophe before a name that a spreadsheet would run as a formula.
func text[T ~string](name T) string {
	if trimmed := strings.TrimSpace(string(name)); trimmed != "" && strings.IndexByte("=+-@", trimmed[0]) >= 0 {
		return "'" + string(name)
	}
	return string(name)
}
