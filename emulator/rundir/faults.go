package rundir

import (
	"io"
	"time"

	"github.com/drover-sched/drover/emulator/check"
	"github.com/drover-sched/drover/scheduler"
)

// FaultsFile has a row for each fault that was injected.
const FaultsFile = "faults.csv"

const faultColumns = "kind,node,task,during,at_s,until_s,runs_lost,detect_ms,recover_ms,lost_work_ms,detail"

func writeFaults(w io.Writer, run Run) error {
	options, impacts := run.Account.Options(), check.Impacts(run.History, run.Faults)
	clock := func(t scheduler.Time) string { return decimal(t.Sub(options.Origin).Seconds() * options.Speedup) }
	milliseconds := func(d time.Duration) string { return decimal(d.Seconds() * 1000) }
	when := func(known bool, cell string) string {
		if !known {
			return ""
		}
		return cell
	}
	return writeTable(w, faultColumns, run.Faults, func(f check.Fault) []string {
		hit := impacts[0]
		impacts = impacts[1:]
		recovered := hit.Runs > 0 && hit.Recovered == hit.Runs
		return []string{
			text(f.Kind), text(f.Node), when(f.Task != 0, whole(f.Task)), text(f.During), clock(f.At), when(f.Until != 0, clock(f.Until)), whole(hit.Runs),
			when(hit.Runs > 0, milliseconds(hit.Detect)), when(recovered, milliseconds(hit.Recover)), when(recovered, milliseconds(hit.Lost)), text(f.Detail),
		}
	})
}
