package api

import (
	"bufio"
	"cmp"
	"net/http"
	"strconv"

	"github.com/drover-sched/drover/scheduler"
)

// history writes one record a line. With ?follow it first waits until there is one.
func (s *service) history(w http.ResponseWriter, r *http.Request) error {
	query := r.URL.Query()
	from, err := number("a position in the history", cmp.Or(query.Get("from"), "0"))
	if err != nil {
		return err
	}
	var records []scheduler.Record
	var next uint64
	err = s.await(r.Context(), nil, func() (bool, error) {
		records, next = s.Cluster.History(from)
		return len(records) > 0 || !query.Has("follow"), nil
	})
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/jsonl")
	w.Header().Set(NextHeader, strconv.FormatUint(next, 10))
	lines := bufio.NewWriterSize(w, 32<<10)
	for _, record := range records {
		line, err := record.MarshalJSON() // an Encoder would scan it again
		abortIf(err)
		_, err = lines.Write(append(line, '\n'))
		abortIf(err)
	}
	abortIf(lines.Flush())
	return nil
}
