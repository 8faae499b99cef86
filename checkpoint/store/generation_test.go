package store

import "testing"

// A header lies behind a checksum, which FuzzPeer never guesses.
func FuzzParseHeader(f *testing.F) {
	f.Add(header{Version: version, ID: ID{Task: 1}, Chain: "a", Depth: 1, MemoryBytes: 1 << 14}.encode())
	f.Fuzz(func(t *testing.T, payload []byte) {
		h, err := parseHeader(appendRecord(nil, tagHeader, payload[:min(len(payload), maxPayload)]), tagHeader)
		if err != nil {
			return
		}
		if again, err := parseHeader(appendRecord(nil, tagHeader, h.encode()), tagHeader); err != nil || again != h {
			t.Errorf("%+v is read back as %+v, %v", h, again, err)
		}
	})
}
