package rundir

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/drover-sched/drover/scheduler"
)

// maxRecord bounds a line of the history. The longest is an array of a million tasks.
const maxRecord = 256 << 20

func writeHistory(w io.Writer, history []scheduler.Record) error {
	for _, record := range history {
		line, err := record.MarshalJSON()
		if err != nil {
			return err
		}
		if _, err := w.Write(append(line, '\n')); err != nil {
			return err
		}
	}
	return nil
}

// passage is some lines of a history, and what they turn out to hold.
type passage struct {
	records []scheduler.Record
	err     error
}

// readHistory decodes passages on all cores, and names the first bad line.
func readHistory(file io.Reader) ([]scheduler.Record, error) {
	const passageBytes = 256 << 10
	lines := bufio.NewScanner(file)
	lines.Buffer(nil, maxRecord)
	decoders, failed := errgroup.WithContext(context.Background())
	decoders.SetLimit(runtime.GOMAXPROCS(0))
	var passages []*passage
	for number, more := 0, true; more && failed.Err() == nil; {
		p, before := &passage{}, number
		var text []byte
		for len(text) < passageBytes {
			if more = lines.Scan(); !more {
				break
			}
			text, number = append(append(text, lines.Bytes()...), '\n'), number+1
		}
		passages = append(passages, p)
		decoders.Go(func() error {
			p.records, p.err = decode(text, before)
			return p.err
		})
	}
	_ = decoders.Wait() // its error may not be the first
	var history []scheduler.Record
	for _, p := range passages {
		if p.err != nil {
			return nil, p.err
		}
		history = append(history, p.records...)
	}
	return history, lines.Err()
}

func decode(text []byte, number int) (records []scheduler.Record, err error) {
	for line := range bytes.Lines(text) {
		if number++; len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		var record scheduler.Record
		if err := record.UnmarshalJSON(bytes.TrimPrefix(line, byteOrderMark)); err != nil {
			return nil, fmt.Errorf("line %d: %w", number, err)
		}
		records = append(records, record)
	}
	return records, nil
}
