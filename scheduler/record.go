package scheduler

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
)

// Record is a change and its time: one line of a history.
type Record struct {
	At     Time
	Change Change
}

// changeKinds holds the stored name of every change. A name never changes.
var changeKinds = map[string]Change{
	"submitted":         (*Submitted)(nil),
	"assigned":          (*Assigned)(nil),
	"started":           (*Started)(nil),
	"interrupted":       (*Interrupted)(nil),
	"reclaimed":         (*Reclaimed)(nil),
	"gang-stopped":      (*GangStopped)(nil),
	"spare-held":        (*SpareHeld)(nil),
	"spare-freed":       (*SpareFreed)(nil),
	"share-lost":        (*ShareLost)(nil),
	"cancel-requested":  (*CancelRequested)(nil),
	"finished":          (*Finished)(nil),
	"forgotten":         (*Forgotten)(nil),
	"replanned":         (*Replanned)(nil),
	"booked":            (*Booked)(nil),
	"forwarded":         (*Forwarded)(nil),
	"handed-over":       (*HandedOver)(nil),
	"returned":          (*Returned)(nil),
	"move-granted":      (*MoveGranted)(nil),
	"move-recalled":     (*MoveRecalled)(nil),
	"move-committed":    (*MoveCommitted)(nil),
	"move-withdrawn":    (*MoveWithdrawn)(nil),
	"released":          (*Released)(nil),
	"park-ordered":      (*ParkOrdered)(nil),
	"park-abandoned":    (*ParkAbandoned)(nil),
	"keeper-chosen":     (*KeeperChosen)(nil),
	"checkpoint-stored": (*CheckpointStored)(nil),
	"node-joined":       (*NodeJoined)(nil),
	"node-lost":         (*NodeLost)(nil),
	"node-suspected":    (*NodeSuspected)(nil),
	"node-closed":       (*NodeClosed)(nil),
	"node-opened":       (*NodeOpened)(nil),
	"pool-defined":      (*PoolDefined)(nil),
	"vm-requested":      (*VMRequested)(nil),
	"vm-dismissed":      (*VMDismissed)(nil),
	"carried":           (*Carried)(nil),
	"vm-released":       (*VMReleased)(nil),
	"leader-elected":    (*LeaderElected)(nil),
	"recovered":         (*Recovered)(nil),
	"leases-extended":   (*LeasesExtended)(nil),
}

var kindOfType = func() map[reflect.Type]string {
	kinds := make(map[reflect.Type]string, len(changeKinds))
	for kind, change := range changeKinds {
		kinds[reflect.TypeOf(change)] = kind
	}
	return kinds
}()

// Kind returns the stored name of the record's change, such as "move-granted".
func (r Record) Kind() string { return kindOfType[reflect.TypeOf(r.Change)] }

// Task returns the task or array that the record is about, or 0.
func (r Record) Task() TaskID {
	switch c := r.Change.(type) {
	case *Submitted:
		return c.Task
	case *CancelRequested:
		return c.Task
	case *CheckpointStored:
		return c.ID.Task
	case interface{ run() RunID }:
		return c.run().Task
	}
	return 0
}

func (r RunID) run() RunID { return r }

// Node returns the node whose life the record is about, or "" if it is about something else.
func (r Record) Node() NodeID {
	switch c := r.Change.(type) {
	case *NodeJoined:
		return c.Node
	case *NodeLost:
		return c.Node
	case *NodeSuspected:
		return c.Node
	case *NodeClosed:
		return c.Node
	case *NodeOpened:
		return c.Node
	case *VMRequested:
		return c.Node
	case *VMDismissed:
		return c.Node
	case *VMReleased:
		return c.Node
	}
	return ""
}

type recordJSON[C any] struct {
	At     Time   `json:"at_ns"`
	Kind   string `json:"kind"`
	Change C      `json:"change"`
}

// MarshalJSON writes the time, the kind and the change.
func (r Record) MarshalJSON() ([]byte, error) {
	return json.Marshal(recordJSON[Change]{r.At, r.Kind(), r.Change})
}

// UnmarshalJSON refuses a kind of change that this release does not know.
func (r *Record) UnmarshalJSON(data []byte) error {
	if r.readAsWritten(data) {
		return nil
	}
	var raw recordJSON[json.RawMessage]
	if err := json.Unmarshal(data, &raw); err != nil {
		return err
	}
	if r.At, r.Change = raw.At, newChange(raw.Kind); r.Change == nil {
		return fmt.Errorf("unknown kind of change %q; if a newer drover wrote it, upgrade", raw.Kind)
	}
	return json.Unmarshal(raw.Change, r.Change)
}

// readAsWritten reads in one pass a record that is laid out as MarshalJSON does
// it, so that its kind can be seen beforehand. It reports whether it could.
func (r *Record) readAsWritten(data []byte) bool {
	head, _, found := bytes.Cut(data, []byte(`","change":{`))
	kind := string(head[bytes.LastIndexByte(head, '"')+1:])
	whole := recordJSON[Change]{Change: newChange(kind)}
	if !found || whole.Change == nil || json.Unmarshal(data, &whole) != nil || whole.Kind != kind || whole.Change == nil {
		return false
	}
	r.At, r.Change = whole.At, whole.Change
	return true
}

// newChange returns an empty change of a kind, or nil if there is no such kind.
func newChange(kind string) Change {
	zero, ok := changeKinds[kind]
	if !ok {
		return nil
	}
	return reflect.New(reflect.TypeOf(zero).Elem()).Interface().(Change)
}
