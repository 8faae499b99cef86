package journal

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/raft"

	"github.com/drover-sched/drover/actors/credential"
)

// patience bounds waits that only a bug makes long.
const patience = time.Minute

var (
	key       = credential.New()
	errPoison = errors.New("poison")
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(fmt.Sprint(err), part) {
			t.Errorf("got %v, want %q in it", err, part)
		}
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never happened: %s", what)
		}
	}
}

// list is a machine that remembers its entries.
type list struct {
	mu      sync.Mutex
	entries []string
}

func (l *list) Apply(_ uint64, entry []byte) error {
	if string(entry) == "poison" {
		return errPoison
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.entries = append(l.entries, string(entry))
	return nil
}

func (l *list) all() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.entries)
}

func (l *list) Snapshot() func(io.Writer) error {
	entries := l.all()
	return func(w io.Writer) error { return json.NewEncoder(w).Encode(entries) }
}

func (l *list) Restore(r io.Reader) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return json.NewDecoder(r).Decode(&l.entries)
}

type server struct {
	*Journal
	list
	Server
	dir string
}

func tryOpen(dir, id, bind string, bootstrap bool) (s *server, err error) {
	listener := must(net.Listen("tcp", bind))
	s = &server{Server: Server{id, listener.Addr().String()}, dir: dir}
	s.Journal, err = Open(Config{Dir: dir, ID: id, Listener: listener, Key: key, Bootstrap: bootstrap}, &s.list)
	return s, err
}

func open(tb testing.TB, dir, id, bind string, bootstrap bool) *server {
	tb.Helper()
	s, err := tryOpen(dir, id, bind, bootstrap)
	check(tb, err)
	tb.Cleanup(func() { check(tb, s.Close()) })
	return s
}

const anyPort = "127.0.0.1:0"

func openAlone(tb testing.TB, dir string) (*server, *Term) {
	tb.Helper()
	s := open(tb, dir, "a", anyPort, true)
	return s, s.news(tb)
}

func (s *server) news(tb testing.TB) *Term {
	tb.Helper()
	select {
	case term := <-s.Leadership():
		return term
	case <-time.After(patience):
		tb.Fatal("no news of leadership")
		return nil
	}
}

func numbers(from, to int) (entries []string) {
	for n := from; n < to; n++ {
		entries = append(entries, strconv.Itoa(n))
	}
	return entries
}

func appendAll(tb testing.TB, term *Term, entries []string) {
	tb.Helper()
	var pending []*Pending
	for _, entry := range entries {
		pending = append(pending, term.Append([]byte(entry)))
	}
	for _, p := range pending {
		check(tb, p.Wait())
	}
}

func (s *server) holds(t *testing.T, want []string) {
	t.Helper()
	if got := s.all(); !slices.Equal(got, want) {
		t.Fatalf("server %s holds %d entries %.80v, want %d", s.ID, len(got), fmt.Sprint(got), len(want))
	}
}

func (s *server) reaches(t *testing.T, want []string) {
	t.Helper()
	eventually(t, "server "+s.ID+" catches up", func() bool { return slices.Equal(s.all(), want) })
}

func TestALoneServerRestartsAtAnotherAddress(t *testing.T) {
	s, term := openAlone(t, t.TempDir())
	appendAll(t, term, numbers(0, 3000))
	s.holds(t, numbers(0, 3000))
	check(t, s.raft.Snapshot().Error())
	if first := must(s.disk.store.FirstIndex()); first < 1000 {
		t.Errorf("after a snapshot the log still starts at %d", first)
	}
	appendAll(t, term, numbers(3000, 3010))
	check(t, term.Confirm().Wait())
	check(t, s.Close())
	for _, p := range []*Pending{term.Append(nil), term.Confirm()} {
		if !errors.Is(p.Wait(), ErrClosed) {
			t.Errorf("after Close: got %v", p.Wait())
		}
	}

	s, _ = openAlone(t, s.dir)
	s.holds(t, numbers(0, 3010))
	if got := s.Servers(); s.Leader() != "a" || !slices.Equal(got, []Server{s.Server}) {
		t.Errorf("leader %q, servers %v", s.Leader(), got)
	}
}

func TestCloseResolvesEveryAppend(t *testing.T) {
	s, term := openAlone(t, t.TempDir())
	var pending []*Pending
	for _, entry := range numbers(0, 5000) {
		pending = append(pending, term.Append([]byte(entry)))
	}
	check(t, pending[0].Wait())
	check(t, s.Close())
	acknowledged := 0
	for i, p := range pending {
		if p.Wait() == nil {
			acknowledged = i + 1
		}
	}
	s, _ = openAlone(t, s.dir)
	s.holds(t, numbers(0, max(acknowledged, len(s.all()))))
}

// raft picks at random which entries it still takes while it shuts down, so a
// stopping journal must offer none.
func TestAStoppingJournalOffersRaftNoMoreEntries(t *testing.T) {
	s, term := openAlone(t, t.TempDir())
	life, stop := context.WithCancel(t.Context())
	stop()
	late := &Term{journal: &Journal{raft: s.raft, life: life}, number: term.number}
	late.Append([]byte("late"))
	before := s.raft.LastIndex()
	late.flush()
	check(t, s.raft.Barrier(0).Error())
	if logged := s.raft.LastIndex() - before; logged != 1 {
		t.Errorf("%d entries were logged, want the barrier alone", logged)
	}
}

func TestAnEntryOfAnEarlierTermIsNeverApplied(t *testing.T) {
	s, earlier := openAlone(t, t.TempDir())
	check(t, s.Close())
	s, term := openAlone(t, s.dir)
	// As if it had waited in raft's queue across an election.
	check(t, s.raft.ApplyLog(raft.Log{Data: []byte("late"), Extensions: stamp{forMachine, earlier.number}.encode()}, 0).Error())
	appendAll(t, term, []string{"new"})
	s.holds(t, []string{"new"})
	check(t, s.Close())
	s, _ = openAlone(t, s.dir)
	s.holds(t, []string{"new"})
}

func TestAMachinesErrorStopsTheJournal(t *testing.T) {
	s, term := openAlone(t, t.TempDir())
	poison, next := term.Append([]byte("poison")), term.Append([]byte("next"))
	if !errors.Is(poison.Wait(), errPoison) || !errors.Is(next.Wait(), errPoison) {
		t.Errorf("got %v and %v", poison.Wait(), next.Wait())
	}
	for term := range s.Leadership() {
		if term != nil {
			t.Error("elected again")
		}
	}
	s.holds(t, nil)
}

func TestADirectoryHasOneOwner(t *testing.T) {
	s, _ := openAlone(t, t.TempDir())
	_, err := tryOpen(s.dir, "a", anyPort, true)
	wantError(t, err, s.dir, "in use by another server")
	check(t, s.Close())
	_, err = tryOpen(s.dir, "b", anyPort, true)
	wantError(t, err, `belongs to server "a"`)
	openAlone(t, s.dir)
}

func TestOnlyServersConnect(t *testing.T) {
	s, _ := openAlone(t, t.TempDir())
	conn := must(tls.Dial("tcp", s.Address, key.Derive(credential.Node).DialTLS(credential.Server)))
	defer conn.Close()
	_, err := conn.Read(make([]byte, 1))
	wantError(t, err, "bad certificate")
}

func TestAddServerRefusesWhatWouldCostTheQuorum(t *testing.T) {
	s, term := openAlone(t, t.TempDir())
	empty, founder := open(t, t.TempDir(), "b", anyPort, false), open(t, t.TempDir(), "c", anyPort, true)
	founder.news(t)
	wantError(t, s.AddServer(t.Context(), Server{"x", empty.Address}), `is "b"`)
	wantError(t, s.AddServer(t.Context(), founder.Server), "a journal of its own")
	if err := empty.AddServer(t.Context(), s.Server); !errors.Is(err, ErrDeposed) {
		t.Errorf("on a follower: got %v", err)
	}
	check(t, empty.Close())
	wantError(t, s.AddServer(t.Context(), empty.Server), "no journal answers")
	appendAll(t, term, []string{"still leading"})
}

// openThree returns three servers, of which the first leads.
func openThree(t *testing.T) ([]*server, *Term) {
	t.Helper()
	a, term := openAlone(t, t.TempDir())
	servers := []*server{a, open(t, t.TempDir(), "b", anyPort, false), open(t, t.TempDir(), "c", anyPort, false)}
	for _, s := range servers[1:] {
		check(t, a.AddServer(t.Context(), s.Server))
	}
	return servers, term
}

func TestThreeSurviveTheLossOfTheLeader(t *testing.T) {
	t.Parallel()
	servers, term := openThree(t)
	appendAll(t, term, numbers(0, 100))
	check(t, term.Confirm().Wait())
	check(t, servers[0].Close())

	leader := servers[1]
	select {
	case term = <-servers[1].Leadership():
	case term = <-servers[2].Leadership():
		leader = servers[2]
	case <-time.After(patience):
		t.Fatal("no new leader")
	}
	leader.holds(t, numbers(0, 100))
	appendAll(t, term, numbers(100, 200))

	moved := open(t, servers[0].dir, "a", anyPort, true)
	check(t, leader.AddServer(t.Context(), moved.Server))
	moved.reaches(t, numbers(0, 200))
	check(t, leader.RemoveServer(t.Context(), "a"))
	if got := leader.Servers(); !slices.Equal(got, []Server{servers[1].Server, servers[2].Server}) {
		t.Errorf("servers: %v", got)
	}
}

func TestALeaderWithoutAQuorumIsDeposed(t *testing.T) {
	t.Parallel()
	servers, term := openThree(t)
	appendAll(t, term, []string{"0"})
	check(t, errors.Join(servers[1].Close(), servers[2].Close()))
	if err := term.Confirm().Wait(); !errors.Is(err, ErrDeposed) {
		t.Errorf("Confirm: got %v", err)
	}
	if servers[0].news(t) != nil {
		t.Fatal("no word of the deposal")
	}

	// The quorum returns with a server that never stands, so the first is elected again.
	b := open(t, servers[1].dir, "b", servers[1].Address, false)
	meek := b.raft.ReloadableConfig()
	meek.HeartbeatTimeout, meek.ElectionTimeout = time.Hour, time.Hour
	check(t, b.raft.ReloadConfig(meek))
	next := servers[0].news(t)
	if err := term.Append([]byte("late")).Wait(); !errors.Is(err, ErrDeposed) {
		t.Errorf("Append through the old term: got %v", err)
	}
	appendAll(t, next, []string{"1"})
	servers[0].holds(t, numbers(0, 2))
}

func TestAnEmptiedServerCopiesTheJournal(t *testing.T) {
	t.Parallel()
	servers, term := openThree(t)
	appendAll(t, term, numbers(0, 2000))
	check(t, servers[0].raft.Snapshot().Error())
	c := servers[2]
	check(t, errors.Join(c.Close(), os.RemoveAll(c.dir)))
	c = open(t, c.dir, c.ID, c.Address, false)
	check(t, servers[0].AddServer(t.Context(), c.Server))
	appendAll(t, term, numbers(2000, 2010))
	c.reaches(t, numbers(0, 2010))
	check(t, c.Close())
	open(t, c.dir, c.ID, c.Address, false).reaches(t, numbers(0, 2010))
}

func BenchmarkAppend(b *testing.B) {
	_, term := openAlone(b, b.TempDir())
	for b.Loop() {
		check(b, term.Append(make([]byte, 300)).Wait())
	}
}

func BenchmarkOpenToLeader(b *testing.B) {
	dir := b.TempDir()
	for b.Loop() {
		s, _ := openAlone(b, dir)
		check(b, s.Close())
	}
}
