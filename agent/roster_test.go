//go:build linux

package agent

import (
	"testing"
	"time"

	"github.com/drover-sched/drover/scheduler"
)

func TestAMemberFollowsItsPeers(t *testing.T) {
	order := shell(`until grep -q moved $DROVER_PEERS_FILE; do sleep 0.01; done; echo $DROVER_RANK/$DROVER_SIZE $DROVER_PEERS $(cat $DROVER_PEERS_FILE)`)
	order.Member, order.Roster = &scheduler.Member{Index: 1}, &scheduler.Roster{Hosts: []string{"a", "b"}}
	r := start(t, newAgent(t), order)
	check(t, r.SetRoster(&scheduler.Roster{Hosts: []string{"moved", "b"}}))
	wantEnd(t, r, Exited, 0)
	if log := read(r.LogPath()); log != "1/2 a,b moved b\n" {
		t.Errorf("log = %q", log)
	}
}

func TestMeasureCountsChildrenAndReadsProgress(t *testing.T) {
	a := newAgent(t)
	r := start(t, a, shell(`echo 1/4 > $DROVER_PROGRESS; (while :; do :; done) & wait`))
	eventually(t, "the child's time and the progress show", func() bool {
		m := a.Measure([]*Run{r})
		return m.Pace > 0 && len(m.Runs) == 1 && m.Runs[0].CPU >= 50*time.Millisecond && m.Runs[0].Done != nil && *m.Runs[0].Done == 0.25
	})
	check(t, r.Kill(bounded(t)))
}
