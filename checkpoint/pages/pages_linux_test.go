package pages

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/drover-sched/drover/checkpoint/control"
)

// TestMain lets the test binary stand in for a worker that does nothing.
func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == "idle" {
		must(control.Dial(os.Args[2], Size))
		time.Sleep(time.Minute)
		return
	}
	os.Exit(m.Run())
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func listen(t *testing.T) (*control.Worker, string) {
	path := filepath.Join(t.TempDir(), "socket")
	agent := must(control.Listen(path))
	t.Cleanup(func() { _ = agent.Close() })
	go func() { _ = agent.Start(t.Context()) }()
	return agent, path
}

func sourceOf(t *testing.T, agent *control.Worker, kind Kind) *Source {
	memory := must(agent.Memory(t.Context()))
	if kind == Kernel && memory.Pagemap == nil {
		t.Skip("this kernel does not track writes")
	}
	return must(NewSource(memory, kind))
}

// forBothTrackers runs test as the worker of a state of the given size.
func forBothTrackers(t *testing.T, size int, test func(t *testing.T, state []byte, s *Source)) {
	for _, kind := range []Kind{Kernel, Hash} {
		t.Run(string(kind), func(t *testing.T) {
			agent, path := listen(t)
			test(t, must(control.Dial(path, size)).State, sourceOf(t, agent, kind))
		})
	}
}

// A replica is a copy that a tracker keeps up to date.
type replica struct {
	*Tracker
	encoder *Encoder
	memory  control.Memory
	image   *Image
}

func newReplica(t *testing.T, s *Source) *replica {
	r := &replica{Tracker: must(s.Track()), memory: must(control.NewMemory(s.Size()))}
	r.encoder, r.image = NewEncoder(r.Tracker), must(NewImage(r.memory))
	t.Cleanup(func() { r.Close(); r.image.Close() })
	return r
}

// update sends what has changed and returns the size of the batch.
func (r *replica) update() int {
	var batch bytes.Buffer
	must(0, r.Scan())
	n := must(r.encoder.Encode(&batch, r.Take(r.Pending())))
	batch.WriteString("next")
	must(0, new(Decoder).Decode(&batch, r.image))
	if batch.String() != "next" {
		panic("the decoder did not read exactly one batch")
	}
	return int(n)
}

func (r *replica) check(t *testing.T, state []byte) {
	t.Helper()
	if !bytes.Equal(r.image.Bytes()[:len(state)], state) {
		t.Fatal("the copy differs from the state")
	}
}

func randomize(b []byte, seed byte) { _, _ = rand.NewChaCha8([32]byte{seed}).Read(b) }

func TestCopiesFollowRandomWritesIndependently(t *testing.T) {
	forBothTrackers(t, 5<<20+123, func(t *testing.T, state []byte, s *Source) {
		random := rand.New(rand.NewPCG(1, 2))
		randomize(state[:3<<20], 0)
		replicas := []*replica{newReplica(t, s), newReplica(t, s)}
		for round := range 60 {
			for range random.IntN(5) {
				part := state[random.IntN(len(state)):]
				part = part[:min(len(part), 1<<random.IntN(20))]
				if randomize(part, byte(round)); random.IntN(3) == 0 {
					clear(part)
				}
			}
			state[len(state)-1]++
			r := replicas[random.IntN(2)]
			if round%7 == 0 {
				must(s.Track()).Close() // as an aborted move does
				must(0, r.Scan())
				r.Remember()
			}
			r.update()
			r.check(t, state)
		}
	})
}

func TestOnlyChangedPagesAreFound(t *testing.T) {
	forBothTrackers(t, 16<<20, func(t *testing.T, state []byte, s *Source) {
		randomize(state, 0)
		r := newReplica(t, s)
		r.update()
		var want []Run // more of them than one scan returns
		stride := 2 * os.Getpagesize()
		for i := 0; i < len(state); i += stride {
			for j := i; j < i+stride/2; j += Size {
				state[j]++
			}
			want = append(want, Run{i / Size, stride / 2 / Size})
		}
		must(0, r.Scan())
		if got := append(r.Take(want[0].Count), r.Take(1<<30)...); !reflect.DeepEqual(got, want) || r.Pending() != 0 {
			t.Errorf("found %d runs, not %d", len(got), len(want))
		}
	})
}

func TestWritesAreFoundInEveryPartOfAScan(t *testing.T) {
	const size = 3*scanPart + Size + 1
	forBothTrackers(t, size, func(t *testing.T, state []byte, s *Source) {
		r, other := newReplica(t, s), newReplica(t, s)
		written := []int{0, scanPart - 1, scanPart, 2*scanPart - 1, 3 * scanPart, size - 1}
		for _, at := range written {
			state[at] = 1
		}
		for _, r := range []*replica{r, other} {
			r.update()
			for _, at := range written {
				if r.image.Bytes()[at] != 1 {
					t.Errorf("the write at %d is lost", at)
				}
			}
		}
	})
}

func TestScanBesideLeavesOnlyOtherPagesPending(t *testing.T) {
	forBothTrackers(t, 1<<20, func(t *testing.T, state []byte, s *Source) {
		r := newReplica(t, s)
		state[0] = 1
		must(0, r.Scan())
		state[0], state[len(state)-1] = 2, 2
		var batch bytes.Buffer
		must(0, r.ScanBeside(func(known []Run) error {
			_, err := r.encoder.Encode(&batch, known)
			return err
		}))
		others := r.Take(r.Pending())
		if len(others) != 1 || others[0].First == 0 {
			t.Errorf("%v are pending", others)
		}
		must(r.encoder.Encode(&batch, others))
		for range 2 {
			must(0, new(Decoder).Decode(&batch, r.image))
		}
		r.check(t, state)
	})
}

func TestZeroPagesAreNeitherSentNorAllocated(t *testing.T) {
	forBothTrackers(t, 1<<30, func(t *testing.T, state []byte, s *Source) {
		clear(state[:1<<20])
		state[500<<20] = 1
		r := newReplica(t, s)
		if n := r.update() + r.update(); n > Size+100 || r.image.Bytes()[500<<20] != 1 {
			t.Errorf("one page took %d bytes", n)
		}
		state[500<<20] = 0
		if n := r.update(); n > 100 || r.image.Bytes()[500<<20] != 0 {
			t.Errorf("clearing it took %d bytes", n)
		}
		for _, memory := range []control.Memory{s.memory, r.memory} {
			if used := must(memory.File.Stat()).Sys().(*syscall.Stat_t).Blocks * 512; used > 8<<20 {
				t.Errorf("a sparse state takes %d bytes", used)
			}
		}
	})
}

func TestOnlyFullBlocksAreReserved(t *testing.T) {
	forBothTrackers(t, 10*blockSize+1, func(t *testing.T, state []byte, s *Source) {
		randomize(state[Size:3*blockSize-Size], 1)
		randomize(state[9*blockSize:], 2)
		r := newReplica(t, s)
		blocks := r.FullBlocks()
		if want := []byte{1 << 1, 1 << (9 - 8)}; !bytes.Equal(blocks, want) {
			t.Fatalf("full blocks %08b, want %08b", blocks, want)
		}
		var reserving sync.WaitGroup
		reserving.Go(func() { r.image.Reserve(t.Context(), append(blocks, 0xff)) }) // the extra bits lie outside
		r.update()
		reserving.Wait()
		if used := must(r.memory.File.Stat()).Sys().(*syscall.Stat_t).Blocks * 512; used > 5*blockSize {
			t.Errorf("four blocks and a byte take %d bytes", used)
		}
		r.check(t, state)
	})
}

func TestAPageThatChangesAndChangesBackIsSentAgain(t *testing.T) {
	forBothTrackers(t, Size, func(t *testing.T, state []byte, s *Source) {
		state[0] = 1
		r := newReplica(t, s)
		must(0, r.Scan())
		state[0] = 2
		var batch bytes.Buffer
		must(r.encoder.Encode(&batch, r.Take(1)))
		must(0, new(Decoder).Decode(&batch, r.image))
		state[0] = 1
		r.update()
		r.check(t, state)
	})
}

func TestRememberedPagesCostOnlyTheirChangedBytes(t *testing.T) {
	forBothTrackers(t, 256*Size, func(t *testing.T, state []byte, s *Source) {
		randomize(state, 0)
		r := newReplica(t, s)
		r.Remember()
		r.update()
		for page := range 256 {
			randomize(state[page*Size+100:][:64], byte(page))
		}
		if n := r.update(); n > len(state)/10 {
			t.Errorf("64 bytes of each page took %d bytes", n)
		}
		r.check(t, state)
	})
}

func TestTheKernelTrackerDoesNotCallADeadWorkerUnchanged(t *testing.T) {
	agent, path := listen(t)
	cmd := exec.Command(must(os.Executable()), "idle", path)
	must(0, cmd.Start())
	kill := func() { _ = cmd.Process.Kill(); _ = cmd.Wait() }
	defer kill()
	r := newReplica(t, sourceOf(t, agent, Kernel))
	kill()
	if err := r.Scan(); !errors.Is(err, control.ErrExited) {
		t.Errorf("scan: %v", err)
	}
}

func TestTheTrackerIsChosenFromWhatTheWorkerOffers(t *testing.T) {
	plain, tracked := control.Memory{}, control.Memory{Pagemap: os.Stdin}
	if a, b := must(NewSource(plain, Auto)).Kind(), must(NewSource(tracked, Auto)).Kind(); a != Hash || b != Kernel {
		t.Errorf("chose %s and %s", a, b)
	}
	for _, kind := range []Kind{Kernel, "soft-dirty"} {
		if _, err := NewSource(plain, kind); err == nil {
			t.Errorf("%s was accepted", kind)
		}
	}
}

func TestCompressionIsUsedOnlyWhereItSavesTime(t *testing.T) {
	for _, c := range []struct {
		name        string
		rate, saved int
		want        int // frames of 170
	}{
		{"fast link", 2e9, maxPayload / 2, 0},
		{"slow link", 100e6, maxPayload / 2, 170},
		{"slow link, random bytes", 100e6, 0, 10},
		{"link faster than the saving", 900e6, maxPayload / 2, 10},
	} {
		var m meter
		got := 0
		for range 170 {
			m.wrote(c.rate, time.Second)
			if m.shouldCompress() {
				got++
				m.compressed(c.saved, 200*time.Microsecond)
			}
		}
		if got != c.want {
			t.Errorf("%s: compressed %d frames, want %d", c.name, got, c.want)
		}
	}
}

func TestSplit(t *testing.T) {
	got := Split([]Run{{1, 1}, {3, 7}, {11, 1}, {40, 1}}, 4)
	if want := [][]Run{{{1, 1}, {3, 1}}, {{4, 4}}, {{8, 2}, {11, 1}}, {{40, 1}}}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %v", got)
	}
}

// sampleBatch encodes three pages of text, compressed or not.
func sampleBatch(compress bool) (batch, state []byte) {
	state = bytes.Repeat([]byte("text"), 3*Size/4)
	memory := must(control.NewMemory(3 * Size))
	must(memory.File.WriteAt(state, 0))
	tracker := must(must(NewSource(memory, Hash)).Track())
	defer tracker.Close()
	encoder := NewEncoder(tracker)
	if compress {
		encoder.meter.wrote(1, time.Second)
	}
	var out bytes.Buffer
	must(encoder.Encode(&out, tracker.Take(3)))
	return out.Bytes(), state
}

func TestDamagedBatchesAreRefused(t *testing.T) {
	for _, compress := range []bool{false, true} {
		batch, state := sampleBatch(compress)
		decode := func(b []byte, pages int64) (*Image, error) {
			image := must(NewImage(must(control.NewMemory(pages * Size))))
			t.Cleanup(image.Close)
			return image, new(Decoder).Decode(bytes.NewReader(b), image)
		}
		if !bytes.Equal(must(decode(batch, 3)).Bytes(), state) || compress != (len(batch) < Size) {
			t.Errorf("compress %v: a batch of %d bytes went wrong", compress, len(batch))
		}
		for _, n := range []int{0, 3, headerSize, 20, len(batch) - headerSize} {
			if _, err := decode(batch[:n], 3); !errors.Is(err, io.ErrUnexpectedEOF) {
				t.Errorf("cut at %d: %v", n, err)
			}
		}
		if _, err := decode(batch, 2); !errors.Is(err, errDamaged) {
			t.Errorf("pages past the end: %v", err)
		}
		batch[0]++
		if _, err := decode(batch, 3); err == nil || !strings.Contains(err.Error(), "version 2") {
			t.Errorf("a newer version: %v", err)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, compress := range []bool{false, true} {
		batch, _ := sampleBatch(compress)
		f.Add(batch)
	}
	image := must(NewImage(must(control.NewMemory(3 * Size))))
	var decoder Decoder
	f.Fuzz(func(_ *testing.T, batch []byte) { _ = decoder.Decode(bytes.NewReader(batch), image) })
}
