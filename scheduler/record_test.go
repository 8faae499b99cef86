package scheduler

import (
	"bytes"
	"fmt"
	"testing"
)

// FuzzRecord checks that a record that can be read is written in a form that
// reads back the same, and that replaying it does not panic.
func FuzzRecord(f *testing.F) {
	for kind := range changeKinds {
		f.Add(fmt.Appendf(nil, `{"at_ns":5,"kind":%q,"change":{"task":1,"epoch":2,"node":"a","why":"<é>"}}`, kind))
	}
	f.Add([]byte(`{"change":{"task":18446744073709551615,"spec":{"needs":{"cores":1}}},"kind":"submitted"}`))
	f.Add([]byte(`{"at_ns":1,"kind":"started","change":null}`))
	f.Add([]byte(`{"at_ns":1,"kind":"started"}`))
	f.Fuzz(func(t *testing.T, line []byte) {
		var record, again Record
		if record.UnmarshalJSON(line) != nil {
			return
		}
		written, err := record.MarshalJSON()
		if err == nil {
			err = again.UnmarshalJSON(written)
		}
		if err != nil {
			t.Fatalf("%s was read and does not come back: %v", line, err)
		}
		if rewritten, _ := again.MarshalJSON(); !bytes.Equal(written, rewritten) {
			t.Errorf("%s comes back as %s", written, rewritten)
		}
		if state, err := Replay([]Record{record}); (state == nil) == (err == nil) {
			t.Errorf("replaying %s gives %v and %v", written, state, err)
		}
	})
}
