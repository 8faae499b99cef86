package journal

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/fnv"
	"os"
	"path/filepath"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/drover-sched/drover/internal/dirlock"
)

// ErrDamaged matches the error for a journal file that has lost or changed
// bytes. The error names the file and the recovery. The file is left as it was.
var ErrDamaged = errors.New("damaged")

var errBadPage = errors.New("a page cannot be read")

// damaged words what is wrong with the database at path.
func damaged(path string, cause error) error { return damagedIn(filepath.Dir(path), path, cause) }

func damagedIn(dir, path string, cause error) error {
	if newer, ok := errors.AsType[newerFormatError](cause); ok {
		return fmt.Errorf("cannot read %s: %w", path, newer)
	}
	return fmt.Errorf("%s is %w (%w); if other servers are running, move %s aside and start again to copy theirs, "+
		"and otherwise run `drover recover --dir %s`", path, ErrDamaged, cause, dir, filepath.Dir(dir))
}

// verifyDatabase reads the whole database without writing to it, and checks that
// it continues from the snapshot.
func verifyDatabase(path string, snapshotIndex uint64) error {
	file, err := os.Open(path)
	if err != nil {
		return fmt.Errorf("open the journal: %w", err)
	}
	// Should bbolt panic while it opens, the file is ours to release.
	defer func() { _ = dirlock.Unlock(file) }()
	if fault := survive(func() { err = inspect(file, snapshotIndex) }); fault != nil {
		err = fault
	}
	if errors.Is(err, bolterrors.ErrTimeout) {
		return fmt.Errorf("%s is locked by another program; stop that program", path)
	}
	if err != nil {
		return damaged(path, err)
	}
	return nil
}

func inspect(file *os.File, snapshotIndex uint64) error {
	if err := checkHeaders(file); err != nil {
		return err
	}
	options := boltOptions()
	options.ReadOnly, options.PreLoadFreelist = true, true
	options.OpenFile = func(string, int, os.FileMode) (*os.File, error) { return file, nil }
	db, err := bbolt.Open(file.Name(), 0, options)
	if err != nil {
		return err
	}
	defer db.Close()
	return db.View(func(tx *bbolt.Tx) error {
		for _, name := range [][]byte{stateBucket, logBucket} {
			if err := checkRecords(tx.Bucket(name)); err != nil {
				return err
			}
		}
		if err := checkContinuity(tx.Bucket(logBucket), snapshotIndex); err != nil {
			return err
		}
		// Last, because it runs on a goroutine of its own, where a fault would be fatal.
		var fault error
		for problem := range tx.Check() {
			fault = problem
		}
		return fault
	})
}

// The places of fields in each of bbolt's two header ("meta") pages.
const (
	headerStart    = 16
	headerPages    = headerStart + 40
	headerChecksum = headerStart + 56
)

// checkHeaders wants both headers intact, and every page that they count. Given
// one bad header, bbolt falls back to the other, silently undoing the last
// commit. A crash cannot tear a header, which lies within one sector.
func checkHeaders(file *os.File) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	cutShort := fmt.Errorf("it is cut short at %d bytes", info.Size())
	if info.Size() < 2*pageBytes {
		return cutShort
	}
	for page := range int64(2) {
		var header [headerChecksum + 8]byte
		if _, err := file.ReadAt(header[:], page*pageBytes); err != nil {
			return err
		}
		sum := fnv.New64a()
		sum.Write(header[headerStart:headerChecksum])
		if sum.Sum64() != binary.NativeEndian.Uint64(header[headerChecksum:]) {
			return fmt.Errorf("header page %d fails its checksum", page)
		}
		if binary.NativeEndian.Uint64(header[headerPages:]) > uint64(info.Size()/pageBytes) {
			return cutShort
		}
	}
	return nil
}

// checkRecords wants every record intact, in order, and found by a search.
func checkRecords(bucket *bbolt.Bucket) error {
	if bucket == nil {
		return errors.New("a bucket is missing")
	}
	var previous []byte
	return bucket.ForEach(func(key, record []byte) error {
		if bytes.Compare(previous, key) >= 0 || bucket.Get(key) == nil {
			return errors.New("records are out of order")
		}
		previous = key
		_, err := unseal(key, record)
		return err
	})
}

func checkContinuity(log *bbolt.Bucket, snapshotIndex uint64) error {
	next := snapshotIndex + 1
	cursor := log.Cursor()
	for key, _ := cursor.Seek(logKey(next)); key != nil; key, _ = cursor.Next() {
		if !bytes.Equal(key, logKey(next)) {
			return fmt.Errorf("entry %d is neither there nor in a snapshot", next)
		}
		next++
	}
	return nil
}
