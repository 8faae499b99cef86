package journal

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/hashicorp/raft"

	"github.com/drover-sched/drover/internal/dirlock"
	"github.com/drover-sched/drover/internal/durable"
)

// Salvaged says what [Recover] made of a journal.
type Salvaged struct {
	// Lost counts the entries from the first unreadable one to the last that was
	// found. Those that a file has lost from its very end leave no trace to count.
	Lost uint64
	// Damaged says that the old journal failed its checks, or was missing.
	Damaged bool
	// Old is where the old journal is now.
	Old string
}

// Recover replaces the journal in config.Dir, damaged or not, by one that has this
// server as its only member. It gives machine all that can be read up to the first
// gap, calls amend, and stores the machine's state. Config needs no listener.
func Recover(config Config, machine Machine, amend func() error) (Salvaged, error) {
	lock, err := lockDir(config.Dir)
	if err != nil {
		return Salvaged{}, err
	}
	defer func() { _ = dirlock.Unlock(lock) }()
	salvaged, err := salvage(config.Dir, machine)
	if err == nil {
		err = amend()
	}
	if err != nil {
		return salvaged, err
	}
	draft := config.Dir + ".new"
	if err := writeAfresh(draft, config, machine); err != nil {
		return salvaged, fmt.Errorf("write %s: %w", draft, err)
	}
	salvaged.Old = config.Dir + ".before-" + time.Now().UTC().Format("20060102-150405.000")
	if err := os.Rename(config.Dir, salvaged.Old); err != nil {
		return salvaged, err
	}
	return salvaged, errors.Join(os.Rename(draft, config.Dir), durable.SyncDir(filepath.Dir(config.Dir)))
}

// Exists reports whether dir holds a journal, in whatever condition.
func Exists(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, databaseName))
	return !errors.Is(err, fs.ErrNotExist)
}

func salvage(dir string, machine Machine) (s Salvaged, err error) {
	d := &disk{dir: dir}
	if err := d.openSnapshots(io.Discard); errors.Is(err, ErrDamaged) {
		s.Damaged = true // the log may still reach back to the beginning
	} else if err != nil {
		return s, err
	} else if err := d.restoreSnapshot(machine); err != nil {
		return s, err
	}
	path := filepath.Join(dir, databaseName)
	content, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return s, fmt.Errorf("%w; copy what can be read of it to a sound disk first", err)
	}
	if err := verifyDatabase(path, d.snapshotIndex); errors.As(err, new(newerFormatError)) {
		return s, err
	} else if err != nil {
		s.Damaged = true
	}

	logs := scavenge(content)
	index, term := d.snapshotIndex, uint64(0)
	// A term that falls marks a stale copy of an entry that a later leader replaced.
	for log := logs[index+1]; log != nil && log.Term >= term; log = logs[index+1] {
		stamp, err := decodeStamp(log.Extensions)
		if log.Type == raft.LogCommand && err == nil && stamp.term == log.Term && stamp.kind == forMachine {
			if err := machine.Apply(log.Index, log.Data); err != nil {
				return s, err
			}
		}
		index, term = log.Index, log.Term
	}
	for found := range logs {
		s.Lost = max(s.Lost, max(found, index)-index)
	}
	return s, nil
}

func (d *disk) restoreSnapshot(machine Machine) error {
	snapshots, err := d.snapshots.List()
	if err != nil || len(snapshots) == 0 {
		return err
	}
	_, content, err := d.snapshots.Open(snapshots[0].ID)
	if err != nil {
		return err
	}
	defer content.Close()
	return machine.Restore(content)
}

// The layout of a bbolt leaf page.
const (
	leafFlag        = 0x02
	pageHeaderBytes = 16 // id, flags, count, overflow
	elementBytes    = 16 // flags, offset, size of the key, size of the value
	bucketBytes     = 16 // before the page of a bucket so small that it lies in its parent
)

// scavenge returns the log entries in a database's leaf pages, by index. It follows
// no pointer between pages, since any may be damaged, and trusts checksums alone.
func scavenge(database []byte) map[uint64]*raft.Log {
	logs := map[uint64]*raft.Log{}
	take := func(key, record []byte) {
		if len(key) != len(logKey(0)) {
			return
		}
		log, err := decodeLog(binary.BigEndian.Uint64(key), record)
		if known := logs[log.Index]; err == nil && (known == nil || known.Term < log.Term) {
			logs[log.Index] = &log
		}
	}
	for start := 0; start < len(database); start += pageBytes {
		eachElement(database[start:], func(key, value []byte) {
			if string(key) == string(logBucket) && len(value) > bucketBytes {
				eachElement(value[bucketBytes:], take)
			}
			take(key, value)
		})
	}
	return logs
}

// eachElement reads what may be a leaf page at the start of data.
func eachElement(data []byte, visit func(key, value []byte)) {
	order := binary.NativeEndian
	if len(data) < pageHeaderBytes || order.Uint16(data[8:]) != leafFlag {
		return
	}
	element := data[pageHeaderBytes:]
	for count := order.Uint16(data[10:]); count > 0 && len(element) >= elementBytes; count-- {
		key := uint64(order.Uint32(element[4:]))
		value := key + uint64(order.Uint32(element[8:]))
		if end := value + uint64(order.Uint32(element[12:])); end <= uint64(len(element)) {
			visit(element[key:value], element[value:end])
		}
		element = element[elementBytes:]
	}
}

// writeAfresh makes a journal that holds one snapshot.
func writeAfresh(dir string, config Config, machine Machine) error {
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	d, err := openDisk(dir, owner{config.Key.Cluster, config.ID}, io.Discard)
	if err != nil {
		return err
	}
	defer func() { _ = d.close() }()
	// Nodes ignore orders with a lower index than they have seen. No journal
	// takes an entry every microsecond, so the clock is ahead of all lost ones.
	index := uint64(time.Now().UnixMicro())
	self := raft.Server{ID: raft.ServerID(config.ID), Address: raft.ServerAddress(config.Advertise)}
	_, transport := raft.NewInmemTransport(self.Address) // only to encode that address
	sink, err := d.snapshots.Create(raft.SnapshotVersionMax, index, 1, raft.Configuration{Servers: []raft.Server{self}}, index, transport)
	if err != nil {
		return err
	}
	if err := machine.Snapshot()(sink); err != nil {
		return errors.Join(err, sink.Cancel())
	}
	return errors.Join(sink.Close(), d.store.SetUint64([]byte("CurrentTerm"), 1))
}
