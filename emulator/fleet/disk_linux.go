package fleet

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/drover-sched/drover/checkpoint/store"
	"github.com/drover-sched/drover/scheduler"
)

// A disk that can fill is a tmpfs, whose size can change while it is in use.
const roomyDisk = "size=50%"

func mountTmpfs(disk string) error {
	if err := os.MkdirAll(disk, 0o700); err != nil {
		return err
	}
	return unix.Mount("disk", disk, "tmpfs", 0, roomyDisk+",mode=0700")
}

func resize(disk, size string) error { return unix.Mount("", disk, "", unix.MS_REMOUNT, size) }

// shrinkToFit leaves a disk no free block. The kernel refuses a size below what
// is in use, so it tries again while something writes.
func shrinkToFit(disk string) (err error) {
	for range 1000 {
		var stat unix.Statfs_t
		if err := unix.Statfs(disk, &stat); err != nil {
			return err
		}
		// A size of 0 would set no limit.
		if err = resize(disk, fmt.Sprint("nr_blocks=", max(stat.Blocks-stat.Bfree, 1))); !errors.Is(err, unix.EINVAL) {
			break
		}
	}
	return err
}

func empty(disk string) error {
	entries, err := os.ReadDir(disk)
	for _, entry := range entries {
		err = cmp.Or(err, os.RemoveAll(filepath.Join(disk, entry.Name())))
	}
	return err
}

// provision gives a node's disk to its user, with the key on it.
func provision(p program, owner *syscall.Credential) error {
	key := filepath.Join(p.Dir, keyName)
	if _, err := os.Stat(key); p.Key == nil || err == nil {
		return nil
	}
	if err := cmp.Or(os.MkdirAll(p.Dir, 0o700), os.WriteFile(key, p.Key, 0o600)); err != nil || owner == nil {
		return err
	}
	return cmp.Or(os.Chown(p.Dir, int(owner.Uid), int(owner.Gid)), os.Chown(key, int(owner.Uid), int(owner.Gid)))
}

// credentialOf reads USER[:GROUP], by name or number, as Docker does.
func credentialOf(text string) (*syscall.Credential, error) {
	if text == "" {
		return nil, nil
	}
	uid, gid, _ := strings.Cut(text, ":")
	found, err := user.Lookup(uid)
	if err != nil {
		found, err = user.LookupId(uid)
	}
	if err == nil {
		uid, gid = found.Uid, cmp.Or(gid, found.Gid)
	}
	if group, err := user.LookupGroup(gid); err == nil {
		gid = group.Gid
	}
	u, badUser := strconv.ParseUint(uid, 10, 32)
	g, badGroup := strconv.ParseUint(cmp.Or(gid, "0"), 10, 32)
	if badUser != nil || badGroup != nil {
		return nil, fmt.Errorf("the image does not know its own user %q; give its USER as a number", text)
	}
	return &syscall.Credential{Uid: uint32(u), Gid: uint32(g)}, nil
}

// damage inverts a byte in the middle of a task's newest generation.
func damage(disk string, task scheduler.TaskID) error {
	held := store.View(filepath.Join(disk, "store"))
	ids, err := held.List(uint64(task))
	if len(ids) == 0 {
		return cmp.Or(err, ErrNoTarget)
	}
	file, err := os.OpenFile(held.Path(slices.MaxFunc(ids, store.ID.Compare)), os.O_RDWR, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return ErrNoTarget
	} else if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	var b [1]byte
	if _, err := file.ReadAt(b[:], info.Size()/2); err != nil {
		return err
	}
	_, err = file.WriteAt([]byte{^b[0]}, info.Size()/2)
	return err
}
