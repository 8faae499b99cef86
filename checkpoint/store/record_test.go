package store

import (
	"bytes"
	"testing"
)

func FuzzRecord(f *testing.F) {
	f.Add(byte(tagFiles), []byte("payload"))
	f.Add(byte(tagAlive), appendRecord(nil, tagEnd, []byte("inner")))
	f.Fuzz(func(t *testing.T, kind byte, data []byte) {
		if rec, err := newRecordReader(bytes.NewReader(data)).next(); err == nil && !bytes.HasPrefix(data, appendRecord(nil, rec.tag(), rec.payload())) {
			t.Errorf("%x is read as a record that nobody wrote", data)
		}
		data = data[:min(len(data), maxPayload)]
		rec, err := newRecordReader(bytes.NewReader(appendRecord(nil, tag(kind), data))).next()
		if err != nil || rec.tag() != tag(kind) || !bytes.Equal(rec.payload(), data) {
			t.Errorf("%x came back as %x: %v", data, rec, err)
		}
	})
}
