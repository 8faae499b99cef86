package scheduler

// The numbers that a recovery skips. They are far above what a lost stretch of
// history can have used.
const (
	skippedIDs    = 10 * MaxArraySize
	skippedEpochs = 100_000
	skippedTerms  = 100_000
)

// Recovered follows a history whose end may have been lost. Nodes and archives
// may still hold runs of that stretch, so its ids and epochs are never used again.
type Recovered struct {
	// Last is the highest id that counts as used.
	Last TaskID `json:"last"`
}

// Recovery returns the change with which a salvaged history goes on.
func (s *State) Recovery() *Recovered { return &Recovered{(s.lastID/skippedIDs + 2) * skippedIDs} }

func (c *Recovered) apply(s *State, _ Time) {
	s.lastID = max(s.lastID, c.Last)
	s.Term += skippedTerms
	for t := range s.tasks.Values() {
		t.LastEpoch += skippedEpochs
	}
}

// LastID returns the highest id that has been given out.
func (s *State) LastID() TaskID { return s.lastID }
