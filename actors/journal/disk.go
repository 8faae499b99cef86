package journal

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/hashicorp/raft"
	"go.etcd.io/bbolt"

	"github.com/drover-sched/drover/internal/dirlock"
	"github.com/drover-sched/drover/internal/durable"
)

const (
	databaseName = "journal.db"
	pageBytes    = 4096
)

var ownerKey = []byte("owner")

// owner says whose journal a directory holds.
type owner struct{ cluster, server string }

func (o owner) String() string { return fmt.Sprintf("server %q of cluster %s", o.server, o.cluster) }

// disk is the journal's directory: locked, checked and open.
type disk struct {
	dir       string
	lock      *os.File
	store     *store
	snapshots *raft.FileSnapshotStore
	// snapshotIndex is the last index in the snapshot that was there at the start.
	snapshotIndex uint64
}

func openDisk(dir string, self owner, chatter io.Writer) (*disk, error) {
	lock, err := lockDir(dir)
	if err != nil {
		return nil, err
	}
	d := &disk{dir: dir, lock: lock}
	if err = d.openSnapshots(chatter); err == nil {
		err = d.openStore(self)
	}
	if err != nil {
		_ = d.close()
		return nil, err
	}
	return d, nil
}

func lockDir(dir string) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("make the journal's directory: %w", err)
	}
	lock, err := dirlock.Lock(dir)
	if errors.Is(err, dirlock.ErrHeld) {
		return nil, fmt.Errorf("%s is in use by another server; stop that one, or give this one its own directory", dir)
	} else if err != nil {
		return nil, fmt.Errorf("lock %s: %w; keep the journal on a local file system that this user can write", dir, err)
	}
	return lock, nil
}

func (d *disk) snapshotDir() string { return filepath.Join(d.dir, "snapshots") }

// openSnapshots checks the newest snapshot. raft would pass over a damaged one
// and start from less.
func (d *disk) openSnapshots(chatter io.Writer) (err error) {
	if d.snapshots, err = raft.NewFileSnapshotStore(d.dir, 1, chatter); err != nil {
		return fmt.Errorf("open %s: %w", d.snapshotDir(), err)
	}
	entries, err := os.ReadDir(d.snapshotDir())
	if err != nil {
		return err
	}
	var finished string
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), ".tmp") { // left by a crash
			if err := os.RemoveAll(filepath.Join(d.snapshotDir(), entry.Name())); err != nil {
				return err
			}
		} else if entry.IsDir() {
			finished = entry.Name()
		}
	}
	readable, err := d.snapshots.List()
	if err != nil || finished == "" {
		return err
	}
	if len(readable) == 0 {
		return damagedIn(d.dir, filepath.Join(d.snapshotDir(), finished, "meta.json"), errors.New("it cannot be read"))
	}
	meta, content, err := d.snapshots.Open(readable[0].ID)
	if err != nil {
		return damagedIn(d.dir, filepath.Join(d.snapshotDir(), readable[0].ID, "state.bin"), err)
	}
	d.snapshotIndex = meta.Index
	return content.Close()
}

func (d *disk) openStore(self owner) error {
	path := filepath.Join(d.dir, databaseName)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		if d.snapshotIndex > 0 {
			return damaged(path, errors.New("it is missing"))
		}
		if err := createDatabase(path, self); err != nil {
			return fmt.Errorf("create %s: %w", path, err)
		}
	}
	if err := verifyDatabase(path, d.snapshotIndex); err != nil {
		return err
	}
	db, err := bbolt.Open(path, 0o600, boltOptions())
	if err != nil {
		return fmt.Errorf("open %s: %w", path, err)
	}
	d.store = &store{path: path, db: db}
	found, err := d.store.Get(ownerKey)
	if err == nil && string(found) != self.String() {
		return fmt.Errorf("%s belongs to %s, not to %s; start it under its own name and key, or use another directory", path, found, self)
	}
	return err
}

func boltOptions() *bbolt.Options {
	return &bbolt.Options{PageSize: pageBytes, Timeout: time.Second, NoStatistics: true, FreelistType: bbolt.FreelistArrayType}
}

// createDatabase names the file only once it is whole, so that an empty or
// partial journal.db is always damage and never a first start.
func createDatabase(path string, self owner) error {
	draft := path + ".new"
	if err := os.RemoveAll(draft); err != nil {
		return err
	}
	db, err := bbolt.Open(draft, 0o600, boltOptions())
	if err != nil {
		return err
	}
	err = db.Update(func(tx *bbolt.Tx) error {
		if _, err := tx.CreateBucket(logBucket); err != nil {
			return err
		}
		state, err := tx.CreateBucket(stateBucket)
		if err != nil {
			return err
		}
		return state.Put(ownerKey, seal(ownerKey, []byte(self.String())))
	})
	if err := errors.Join(err, db.Close()); err != nil {
		return err
	}
	if err := os.Rename(draft, path); err != nil {
		return err
	}
	dir := filepath.Dir(path)
	return errors.Join(durable.SyncDir(dir), durable.SyncDir(filepath.Dir(dir)))
}

// bootstrap makes an empty journal a cluster of one. raft.BootstrapCluster takes
// two writes, and a crash between them leaves a journal that never elects.
func (d *disk) bootstrap(self raft.Server) error {
	if used, err := raft.HasExistingState(d.store, d.store, d.snapshots); used || err != nil {
		return err
	}
	servers := raft.EncodeConfiguration(raft.Configuration{Servers: []raft.Server{self}})
	return d.store.StoreLog(&raft.Log{Index: 1, Term: 1, Type: raft.LogConfiguration, Data: servers})
}

func (d *disk) close() (err error) {
	if d.store != nil {
		err = d.store.close()
	}
	return errors.Join(err, dirlock.Unlock(d.lock))
}
