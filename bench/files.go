//go:build linux

package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/drover-sched/drover/internal/units"
)

// A directory is a task's state in files of equal size, of which the first
// hundredth of the bytes changes.
type directory struct {
	workload
	files int64
}

func (r *rig) directories() []directory {
	w := workload{state: r.large(), hot: r.large() / 100}
	return []directory{{w, 1}, {w, pick[int64](r, 10_000, 500)}}
}

func (d directory) String() string {
	if d.files == 1 {
		return fmt.Sprintf("%s in one file", units.Size(d.state))
	}
	return fmt.Sprintf("%s in %d files", units.Size(d.state), d.files)
}

func (r *rig) moveFiles(d directory) moves {
	// The worker rests between steps, since no worker competes with the peers.
	return r.measure(d.workload, 5, "--mode", "files", "--files", d.files, "--dirty-rate", 4*d.hot)
}

// write gives the first so many bytes of the directory new content, in place.
func (d directory) write(path string, bytes int64) error {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return err
	}
	each := (d.state + d.files - 1) / d.files
	buffer := make([]byte, min(each, bytes))
	for i := int64(0); i*each < bytes; i++ {
		content := buffer[:min(each, bytes-i*each)]
		_, _ = rand.Read(content) // it never fails
		f, err := os.OpenFile(filepath.Join(path, fmt.Sprint(i)), os.O_WRONLY|os.O_CREATE, 0o600)
		if err != nil {
			return err
		}
		_, err = f.Write(content)
		if err := errors.Join(err, f.Close()); err != nil {
			return err
		}
	}
	return nil
}

// tar copies a directory into another that exists.
func (r *rig) tar(from, to string) (time.Duration, error) {
	if err := installed("tar"); err != nil {
		return 0, err
	}
	const script = `tar -b 512 -C "$1" -cf - . | "$0" ` + remoteVerb + ` peer tar -b 512 -B -C "$2" -xf -`
	return timed(r.command("sh", "-c", script, r.self, from, to), nil)
}

func (r *rig) rsync(from, to string, flags ...any) (time.Duration, error) {
	if err := installed("rsync"); err != nil {
		return 0, err
	}
	// Without the window, a file that changes within a second of its copy is skipped.
	args := []any{"-a", "--inplace", "--modify-window=-1", "-e", fmt.Sprintf("'%s' %s", r.self, remoteVerb), from + "/", "peer:" + to}
	return timed(r.command("rsync", append(flags, args...)...), nil)
}

func filesTotal(r *rig) (lines []line, err error) {
	from, to := r.path("from"), r.path("to")
	afresh := func(transfer func() (time.Duration, error)) reading {
		return r.repeat(3, func() (time.Duration, error) {
			defer os.RemoveAll(to)
			if err := os.Mkdir(to, 0o700); err != nil {
				return 0, err
			}
			return transfer()
		})
	}
	for _, d := range r.directories() {
		ours := r.moveFiles(d).total
		if err := d.write(from, d.state); err != nil {
			return lines, err
		}
		name, theirs := best(
			rival{"tar through TLS", afresh(func() (time.Duration, error) { return r.tar(from, to) })},
			rival{"rsync through TLS", afresh(func() (time.Duration, error) { return r.rsync(from, to, "--whole-file") })},
		)
		lines = append(lines, line{"`files` total, " + d.String(), ours, name, theirs, shorter(1.5)})
		if err := os.RemoveAll(from); err != nil {
			return lines, err
		}
	}
	return lines, nil
}

func filesDowntime(r *rig) (lines []line, err error) {
	from, to := r.path("from"), r.path("to")
	for _, d := range r.directories() {
		ours := r.moveFiles(d).downtime
		if err := d.write(from, d.state); err != nil {
			return lines, err
		}
		_, firstPass := r.rsync(from, to)
		// In the peer's favour, its program stops, saves and starts in no time.
		secondPass := func(flag string) reading {
			return r.repeat(3, func() (time.Duration, error) {
				if err := errors.Join(firstPass, d.write(from, d.hot)); err != nil {
					return 0, err
				}
				return r.rsync(from, to, flag)
			})
		}
		name, theirs := best(
			rival{"second rsync pass, deltas", secondPass("--no-whole-file")},
			rival{"second rsync pass, whole files", secondPass("--whole-file")},
		)
		lines = append(lines, line{"`files` downtime, " + d.String() + ", 1% changed", ours, name, theirs, shorter(3)})
		if err := errors.Join(os.RemoveAll(from), os.RemoveAll(to)); err != nil {
			return lines, err
		}
	}
	return lines, nil
}
