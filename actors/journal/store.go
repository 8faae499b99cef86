package journal

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"runtime"
	"runtime/debug"
	"sync/atomic"

	"github.com/hashicorp/raft"
	"go.etcd.io/bbolt"
)

var (
	logBucket   = []byte("log")   // entries by index
	stateBucket = []byte("state") // the owner, and raft's term and vote
)

// store is raft's log store and stable store, in one bbolt file of checksummed records.
type store struct {
	path string
	db   *bbolt.DB

	onFailure atomic.Pointer[func(error)]
	// wedged is set once bbolt has panicked, perhaps with its locks held.
	wedged atomic.Bool
}

// haltOnFailure changes what a failed read or write does, once raft's goroutines
// are the only callers: it is reported, and the calling goroutine ends. raft
// would answer an error, such as a full disk, by panicking.
func (s *store) haltOnFailure(report func(error)) { s.onFailure.Store(&report) }

func (s *store) read(body func(*bbolt.Tx) error) error {
	return s.transact(func() error {
		if err := s.db.View(body); err != nil {
			return damaged(s.path, err)
		}
		return nil
	})
}

func (s *store) write(body func(*bbolt.Tx) error) error {
	return s.transact(func() error {
		if err := s.db.Update(body); err != nil {
			return fmt.Errorf("write %s: %w; free space or repair the disk, then start the server again", s.path, err)
		}
		return nil
	})
}

func (s *store) transact(transaction func() error) (err error) {
	if s.wedged.Load() {
		err = damaged(s.path, errBadPage)
	} else if survive(func() { err = transaction() }) != nil {
		s.wedged.Store(true)
		err = damaged(s.path, errBadPage)
	}
	if report := s.onFailure.Load(); err != nil && report != nil {
		(*report)(err)
		runtime.Goexit()
	}
	return err
}

// survive runs code that reads bbolt's memory map, where a damaged page is a
// panic and a missing one a bus error.
func survive(code func()) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if recover() != nil {
			err = errBadPage
		}
	}()
	code()
	return nil
}

func (s *store) close() error {
	if s.wedged.Load() {
		return nil // Close would wait for those locks
	}
	return s.db.Close()
}

// IsMonotonic implements raft.MonotonicLogStore: raft then empties the log when
// it installs a snapshot, and leaves no gap.
func (s *store) IsMonotonic() bool { return true }

// FirstIndex implements raft.LogStore.
func (s *store) FirstIndex() (uint64, error) { return s.indexAt((*bbolt.Cursor).First) }

// LastIndex implements raft.LogStore.
func (s *store) LastIndex() (uint64, error) { return s.indexAt((*bbolt.Cursor).Last) }

func (s *store) indexAt(end func(*bbolt.Cursor) (key, value []byte)) (index uint64, err error) {
	err = s.read(func(tx *bbolt.Tx) error {
		if key, _ := end(tx.Bucket(logBucket).Cursor()); key != nil {
			index = binary.BigEndian.Uint64(key)
		}
		return nil
	})
	return index, err
}

// GetLog implements raft.LogStore.
func (s *store) GetLog(index uint64, log *raft.Log) error {
	var found bool
	err := s.read(func(tx *bbolt.Tx) (err error) {
		record := tx.Bucket(logBucket).Get(logKey(index))
		if found = record != nil; found {
			*log, err = decodeLog(index, record)
		}
		return err
	})
	if err == nil && !found {
		return raft.ErrLogNotFound
	}
	return err
}

// StoreLog implements raft.LogStore.
func (s *store) StoreLog(log *raft.Log) error { return s.StoreLogs([]*raft.Log{log}) }

// StoreLogs implements raft.LogStore.
func (s *store) StoreLogs(logs []*raft.Log) error {
	return s.write(func(tx *bbolt.Tx) error {
		bucket := tx.Bucket(logBucket)
		bucket.FillPercent = 1 // keys only rise, so a page needs no room for more
		for _, log := range logs {
			if err := bucket.Put(encodeLog(log)); err != nil {
				return err
			}
		}
		return nil
	})
}

// DeleteRange implements raft.LogStore.
func (s *store) DeleteRange(first, last uint64) error {
	return s.write(func(tx *bbolt.Tx) error {
		bucket := tx.Bucket(logBucket)
		for index := first; index <= last; index++ {
			if err := bucket.Delete(logKey(index)); err != nil {
				return err
			}
		}
		return nil
	})
}

// Set implements raft.StableStore.
func (s *store) Set(key, value []byte) error {
	return s.write(func(tx *bbolt.Tx) error { return tx.Bucket(stateBucket).Put(key, seal(key, value)) })
}

// Get implements raft.StableStore. A key that was never set has no bytes.
func (s *store) Get(key []byte) (value []byte, err error) {
	err = s.read(func(tx *bbolt.Tx) error {
		record := tx.Bucket(stateBucket).Get(key)
		if record == nil {
			return nil
		}
		content, err := unseal(key, record)
		value = bytes.Clone(content)
		return err
	})
	return value, err
}

// SetUint64 implements raft.StableStore.
func (s *store) SetUint64(key []byte, value uint64) error {
	return s.Set(key, binary.AppendUvarint(nil, value))
}

// GetUint64 implements raft.StableStore. A key that was never set is 0.
func (s *store) GetUint64(key []byte) (uint64, error) {
	content, err := s.Get(key)
	value, _ := binary.Uvarint(content)
	return value, err
}
