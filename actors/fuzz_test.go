package actors

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"testing"

	"github.com/drover-sched/drover/scheduler"
)

func FuzzGreeting(f *testing.F) {
	f.Add(pass{forMove, "ticket"}.greeting())
	f.Add([]byte{gateVersion, 's', 200, 1})
	f.Fuzz(func(t *testing.T, data []byte) {
		if p, err := readGreeting(bytes.NewReader(data)); err == nil && !bytes.HasPrefix(data, p.greeting()) {
			t.Errorf("%x is written back as %x", data, p.greeting())
		}
	})
}

func FuzzParseEndpoint(f *testing.F) {
	f.Add("0.0.0.0:7420", "")
	f.Add("[::1]:65532", "lab1")
	f.Add(":0", "lab1:7420")
	f.Fuzz(func(t *testing.T, bind, advertise string) {
		at, err := parseEndpoint(bind, advertise)
		if err != nil {
			return
		}
		if again, err := parseEndpoint(at.bind(portStreams), advertise); err != nil || again != at || at.ports[portCount-1] > 65535 {
			t.Errorf("%q gives %+v, and that gives %+v, %v", bind, at, again, err)
		}
	})
}

// A snapshot comes from the disk or from another server.
func FuzzRestore(f *testing.F) {
	f.Add([]byte(`{"index":3,"servers":[{"id":"a"}],"history":[],"positions":[],"next":0}`))
	f.Add(fmt.Appendf(nil, `{"index":3,"history":[%s],"positions":[4],"next":5}`, got(json.Marshal(scheduler.Record{Change: &scheduler.PoolDefined{}}))))
	f.Add([]byte(`{"positions":[4],"next":5}`))
	f.Fuzz(func(t *testing.T, snapshot []byte) {
		l := newLedger()
		if l.Restore(bytes.NewReader(snapshot)) != nil {
			return
		}
		l.historyFrom(l.Next)
		l.prune()
		var again bytes.Buffer
		if err := errors.Join(l.Snapshot()(&again), newLedger().Restore(&again)); err != nil {
			t.Errorf("its next snapshot is refused: %v", err)
		}
	})
}
