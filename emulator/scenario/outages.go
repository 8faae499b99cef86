package scenario

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// outage is the failure of one node in a recorded trace.
type outage struct {
	// Lasts is 0 if the node never came back.
	At, Lasts time.Duration
	// Slot numbers the nodes from 0. A VM takes over the slot of one that has gone.
	Slot int
}

func loadOutages(path string) ([]outage, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("%w; check the path", err)
	}
	outages, err := parseOutages(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return outages, nil
}

// parseOutages returns a trace's failures in order of time.
func parseOutages(text []byte) (outages []outage, err error) {
	if text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text); err != nil {
		return nil, err
	}
	if start := bytes.TrimSpace(text); bytes.HasPrefix(start, []byte("[")) || bytes.HasPrefix(start, []byte("{")) {
		outages, err = parseRepairs(text)
	} else {
		outages, err = parsePreemptions(text)
	}
	if err == nil && len(outages) == 0 {
		err = errors.New("no node fails in it; is it the right file?")
	}
	return outages, err
}

// nodeEvent is a node going down or coming up.
type nodeEvent struct {
	at   time.Duration
	node string
	down bool
}

func newNodeEvent(amount float64, unit time.Duration, node string, down bool) (nodeEvent, error) {
	if !(amount >= 0 && amount*float64(unit) <= float64(maxTime)) {
		return nodeEvent{}, fmt.Errorf("the time %g is not within 50 years of the trace's start; check its unit", amount)
	}
	if node == "" {
		return nodeEvent{}, errors.New("it names no node")
	}
	return nodeEvent{time.Duration(amount * float64(unit)), node, down}, nil
}

func sortEvents(events []nodeEvent) {
	slices.SortStableFunc(events, func(a, b nodeEvent) int { return cmp.Compare(a.at, b.at) })
}

// parsePreemptions reads a spot pool's history: lines of milliseconds, add or remove, and a node.
func parsePreemptions(text []byte) (outages []outage, err error) {
	events, err := readPreemptions(text)
	sortEvents(events)
	var slots []string
	for _, event := range events {
		slot := slices.Index(slots, event.node)
		if slot < 0 { // a node that is removed unannounced was there from the start
			if slot = slices.Index(slots, ""); slot < 0 {
				slot, slots = len(slots), append(slots, "")
			}
		}
		if slots[slot] = event.node; event.down {
			slots[slot], outages = "", append(outages, outage{At: event.at, Slot: slot})
		}
	}
	return outages, err
}

func readPreemptions(text []byte) (events []nodeEvent, err error) {
	rows := csv.NewReader(bytes.NewReader(text))
	rows.FieldsPerRecord = -1
	for _, comma := range ";\t" {
		if bytes.Count(text, []byte{byte(comma)}) > bytes.Count(text, []byte{byte(rows.Comma)}) {
			rows.Comma = comma
		}
	}
	for {
		row, err := rows.Read()
		if errors.Is(err, io.EOF) {
			return events, nil
		} else if err != nil {
			return nil, err
		}
		line, _ := rows.FieldPos(0)
		cells := append(row, "", "")
		for i := range cells {
			cells[i] = strings.TrimSpace(cells[i])
		}
		milliseconds, notNumber := strconv.ParseFloat(cells[0], 64)
		verb := strings.ToLower(cells[1])
		known := verb == "add" || verb == "remove"
		if strings.Join(cells, "") == "" || (len(events) == 0 && notNumber != nil && !known) {
			continue // an empty row, a title or a header
		}
		if notNumber != nil || !known {
			return nil, fmt.Errorf("line %d: %.60q is no event; write milliseconds,add or remove,node", line, strings.Join(row, string(rows.Comma)))
		}
		event, err := newNodeEvent(milliseconds, time.Millisecond, cells[2], verb == "remove")
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", line, err)
		}
		events = append(events, event)
	}
}

// parseRepairs reads a JSON list of the starts and ends of hosts' faults, timed in
// days. Faults of one host that overlap are one outage.
func parseRepairs(text []byte) (outages []outage, err error) {
	var entries []struct {
		Node string   `json:"node_id"`
		Days *float64 `json:"event_time"`
		Type string   `json:"event_type"`
	}
	if err := json.Unmarshal(text, &entries); err != nil {
		return nil, fmt.Errorf("%w; write a list of objects with node_id, event_time and event_type", err)
	}
	events := make([]nodeEvent, len(entries))
	for i, entry := range entries {
		if entry.Days == nil || (entry.Type != "fault_start" && entry.Type != "fault_end") {
			return nil, fmt.Errorf("event %d needs an event_time in days, and an event_type of fault_start or fault_end", i+1)
		}
		if events[i], err = newNodeEvent(*entry.Days, 24*time.Hour, entry.Node, entry.Type == "fault_start"); err != nil {
			return nil, fmt.Errorf("event %d: %w", i+1, err)
		}
	}
	sortEvents(events)
	type host struct{ slot, faults, outage int }
	hosts := map[string]*host{}
	for _, event := range events {
		if hosts[event.node] == nil {
			hosts[event.node] = &host{slot: len(hosts)}
		}
		switch h := hosts[event.node]; {
		case event.down:
			if h.faults++; h.faults == 1 {
				h.outage, outages = len(outages), append(outages, outage{At: event.at, Slot: h.slot})
			}
		case h.faults > 0:
			if h.faults--; h.faults == 0 {
				outages[h.outage].Lasts = max(event.at-outages[h.outage].At, 1)
			}
		}
	}
	return outages, nil
}
