package actors

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/drover-sched/drover/actors/journal"
	"github.com/drover-sched/drover/scheduler"
)

// Recovery says what [Recover] saved.
type Recovery struct {
	// Damaged is false if the journal passed every check.
	Damaged bool `json:"damaged"`
	// Until is the time of the last change that was saved, or 0 if none was.
	Until scheduler.Time `json:"until_ns"`
	// LostEntries counts the journal's writes after that, as far as they left a trace.
	LostEntries uint64 `json:"lost_entries"`
	Tasks       int    `json:"tasks"`
	Unfinished  int    `json:"unfinished"`
	// NextID is the id that the next task gets.
	NextID scheduler.TaskID `json:"next_id"`
	// OldJournal is where the journal as it was found is kept.
	OldJournal string `json:"old_journal"`
}

// Recover makes the stopped server in dir the only one of its cluster, with all
// that can be read of its journal.
func Recover(dir string) (r Recovery, err error) {
	if _, err := os.Stat(filepath.Join(dir, homeFile)); err != nil {
		return r, ConfigError{fmt.Errorf("%w; give the --dir of a server", err)}
	}
	s := &server{ServerOptions: ServerOptions{Dir: dir}, ledger: newLedger()}
	home, err := s.openHome()
	if err != nil {
		return r, err
	}
	// The server corrects its address when it next leads.
	address := net.JoinHostPort("localhost", strconv.Itoa(home.Ports[portJournal]))
	salvaged, err := journal.Recover(journal.Config{Dir: s.journalDir(), ID: home.ID, Advertise: address, Key: s.key}, s.ledger, func() error {
		r = s.ledger.describeRecovery()
		s.ledger.Servers = nil
		data, err := json.Marshal(entry{Records: []scheduler.Record{{At: scheduler.At(time.Now()), Change: s.ledger.state.Recovery()}}})
		if err != nil {
			return err
		}
		return s.ledger.Apply(s.ledger.Index, data)
	})
	r.Damaged, r.LostEntries, r.OldJournal = salvaged.Damaged, salvaged.Lost, salvaged.Old
	return r, err
}

func (l *ledger) describeRecovery() Recovery {
	r := Recovery{NextID: l.state.Recovery().Last + 1}
	if n := len(l.History); n > 0 {
		r.Until = l.History[n-1].At
	}
	for _, t := range l.state.Tasks() {
		if r.Tasks++; t.End == nil {
			r.Unfinished++
		}
	}
	return r
}
