package store

import (
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/drover-sched/drover/checkpoint/control"
	"github.com/drover-sched/drover/checkpoint/pages"
)

func TestDeltasCarryOnlyChanges(t *testing.T) {
	r := newRig(t, smallRound/pages.Size+1) // enough to be pre-copied
	if saved := r.save(1); !saved.Whole || saved.Bytes < smallRound {
		t.Errorf("first: %+v", saved)
	}
	if saved := r.save(2); saved.Whole || saved.Bytes > 3*pages.Size {
		t.Errorf("second: %+v", saved)
	}
	check(os.Rename(r.dir+"/lines", r.dir+"/old"))
	clear(r.state[:5*pages.Size])
	r.save(3)
	r.holds(1, 2, 3)
}

func TestChainsAreBounded(t *testing.T) {
	for name, c := range map[string]struct {
		pages, changed int
		wholes         []uint64
	}{
		"by length":    {200, 0, []uint64{1, 33}},
		"by size":      {200, 29, []uint64{1, 9, 17, 25, 33}},
		"small states": {2, 0, nil},
	} {
		r := newRig(t, c.pages)
		var wholes []uint64
		for n := uint64(1); n <= 34; n++ {
			must(r.random.Read(r.state[:c.changed*pages.Size]))
			if r.save(n).Whole {
				wholes = append(wholes, n)
			}
			check(r.store.Keep(task, gen(n-1), gen(n)))
		}
		if c.wholes == nil && len(wholes) != 34 || c.wholes != nil && !slices.Equal(wholes, c.wholes) {
			t.Errorf("%s: whole generations are %v", name, wholes)
		}
		r.holds(33, 34)
	}
}

func TestKeep(t *testing.T) {
	r := newRig(t, 32)
	for n := range uint64(6) {
		if n%2 == 0 {
			r.saver.Close()
		}
		r.save(n + 1)
	}
	if err := r.store.Keep(task, ID{Task: task + 1}); err == nil {
		t.Error("Keep took the name of another task's generation")
	}
	check(r.store.Keep(task, gen(4))) // which rests on 3, and has not heard of 5 and 6
	r.holds(3, 4, 5, 6)
	check(r.store.Keep(task, gen(3), ID{task, 2, 1}))
	r.holds(3)
	if !r.save(7).Whole {
		t.Error("a delta was stored without its base")
	}
	r.holds(3, 7)
	if tasks := must(r.store.Tasks()); !slices.Equal(tasks, []uint64{task}) {
		t.Errorf("Tasks = %v", tasks)
	}
	check(r.store.Keep(task))
	if tasks := must(r.store.Tasks()); len(tasks) != 0 {
		t.Errorf("Tasks = %v after keeping nothing", tasks)
	}
}

func TestDeltaAfterAnAbortedMove(t *testing.T) {
	r, socket := newRig(t, 0), filepath.Join(t.TempDir(), "socket")
	worker := must(control.Listen(socket))
	defer worker.Close()
	dialed := make(chan *control.Link)
	go func() { dialed <- must(control.Dial(socket, 64*pages.Size)) }()
	check(worker.Start(t.Context()))
	r.state = (<-dialed).State
	must(r.random.Read(r.state))
	source := must(pages.NewSource(must(worker.Memory(t.Context())), pages.Auto))
	t.Log("tracker:", source.Kind())
	r.saver = NewSaver(Source{Dir: r.dir, Memory: source})
	r.save(1)

	move := must(source.Track())
	must(r.random.Read(r.state[:9*pages.Size]))
	check(move.Scan())
	move.Close()
	r.save(2)
	r.holds(1, 2)
}

func TestTaskResumesBeforeTheHolderSyncs(t *testing.T) {
	r := newRig(t, 256)
	var events []string
	r.access.MaySave = func(ID) error { events = append(events, "admit"); return nil }
	r.serve(func(conn net.Conn) {
		must(r.saver.Save(t.Context(), conn, gen(1), Hooks{
			Pause:  func(context.Context) ([]byte, error) { events = append(events, "pause"); return nil, nil },
			Resume: func() { events = append(events, "resume") },
		}))
	})
	if got := strings.Join(events, " "); got != "admit pause resume admit" {
		t.Errorf("events: %s", got)
	}
}

func TestRefusals(t *testing.T) {
	r := newRig(t, 0)
	r.save(1)
	allow, asked := r.access.MaySave, 0
	endsMidway := func(ID) error {
		if asked++; asked > 1 {
			return errors.New("the epoch has ended")
		}
		return nil
	}
	for want, c := range map[string]struct {
		id     ID
		access Access
	}{
		"exists already":      {gen(1), Access{task, allow}},
		"is for task 8":       {gen(2), Access{8, allow}},
		"loading only":        {gen(2), Access{Task: task}},
		"the epoch has ended": {gen(2), Access{task, endsMidway}},
	} {
		r.access = c.access
		if _, err := r.trySave(c.id, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Save = %v, want %q", err, want)
		}
	}
	r.access.Task = 8
	if err := r.load(gen(1), nil); err == nil || errors.Is(err, ErrDamaged) {
		t.Errorf("Load of another task = %v", err)
	}
	r.access.Task = task
	r.serve(func(conn net.Conn) {
		if _, err := Load(t.Context(), conn, gen(1), r.dir); err == nil || len(must(os.ReadDir(r.dir))) != 1 {
			t.Errorf("Load into a directory in use = %v", err)
		}
	})
	r.holds(1)
}

func TestBusyPeersAreWaitedForAndSilentOnesAreNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, 0)
		r.access.MaySave = func(ID) error { time.Sleep(3 * Timeout); return nil }
		r.serve(func(conn net.Conn) {
			must(r.saver.Save(t.Context(), conn, gen(1), Hooks{Pause: func(context.Context) ([]byte, error) {
				time.Sleep(3 * Timeout)
				return nil, nil
			}}))
		})

		near, far := net.Pipe()
		defer far.Close()
		if _, err := r.saver.Save(t.Context(), near, gen(2), Hooks{}); !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("Save = %v", err)
		}
		near, far = net.Pipe()
		defer near.Close()
		if err := r.store.Serve(t.Context(), far, r.access); !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("Serve = %v", err)
		}
	})
}

func BenchmarkDelta(b *testing.B) {
	r := newRig(b, 64<<20/pages.Size)
	var number uint64
	for b.Loop() {
		number++
		r.step()
		r.serve(func(conn net.Conn) { must(r.saver.Save(b.Context(), conn, gen(number), Hooks{})) })
		check(r.store.Keep(task, gen(number)))
	}
}
