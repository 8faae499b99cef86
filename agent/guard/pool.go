package guard

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"
)

const (
	// maxIdle is how many guards wait for a task. One of them is started in advance.
	maxIdle = 2
	// linger is how long any more of them do. Short tasks end and start in bursts,
	// and a new guard costs as much as ten such tasks.
	linger = 2 * time.Second
)

// ErrNoLease refuses to let a task run while the node has no lease.
var ErrNoLease = errors.New("the node has no lease")

// ErrClosed is returned once the pool has let go of its guards.
var ErrClosed = errors.New("the agent is closed")

// A Pool is an agent's guards. It is safe for concurrent use.
type Pool struct {
	dir     *os.File // holds a socket for each guard
	life    context.Context
	close   context.CancelFunc
	workers sync.WaitGroup

	mu    sync.Mutex
	lease Lease
	busy  map[*link]bool
	idle  []*link // the one that has rested longest first
	// warming is set while a guard is being started in advance.
	warming bool
	// trimmer is set while more than maxIdle guards rest.
	trimmer *time.Timer
}

// OpenPool attaches to the guards that have their sockets in dir, and returns a
// Process for each of the given tasks, which an earlier agent started. Those that
// have no guard any more have ended. Any other task that it finds is killed.
func OpenPool(dir string, tasks []*Task) (*Pool, []*Process, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, nil, err
	}
	sockets, err := os.ReadDir(dir)
	if err != nil {
		return nil, nil, err
	}
	p := &Pool{busy: map[*link]bool{}}
	if p.dir, err = os.Open(dir); err != nil {
		return nil, nil, err
	}
	p.life, p.close = context.WithCancel(context.Background())
	processes := make([]*Process, len(tasks))
	for _, socket := range sockets {
		if err := p.adopt(socket.Name(), tasks, processes); err != nil {
			p.Close()
			return nil, nil, err
		}
	}
	for i, task := range tasks {
		if processes[i] == nil {
			processes[i] = newProcess(nil, task)
			processes[i].finish(Recover(task))
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.warm()
	return p, processes, nil
}

func (p *Pool) adopt(socket string, tasks []*Task, processes []*Process) error {
	l, err := p.dial(socket)
	var hello status
	if err == nil {
		hello, err = l.greeting()
	}
	if err != nil || hello.Home == "" {
		if l != nil {
			l.hangUp()
		}
		return os.Remove(filepath.Join(p.dir.Name(), socket))
	}
	if hello.Version > version {
		l.hangUp()
		return fmt.Errorf("a guard in %s speaks version %d and this drover %d; start the newer agent again", p.dir.Name(), hello.Version, version)
	}
	i := slices.IndexFunc(tasks, func(t *Task) bool { return t.Home == hello.Home })
	task := &Task{Home: hello.Home}
	if i >= 0 {
		task = tasks[i]
	}
	process := newProcess(l, task)
	process.status = hello
	p.assign(l, process)
	l.run()
	if i < 0 {
		return process.Kill(p.life)
	}
	processes[i] = process
	if hello.Tentative { // it is dying with the last agent, and must not be taken for a task that runs
		return process.Kill(p.life)
	}
	return nil
}

// address names a socket by way of the open directory, whose own path may be
// longer than a socket's address can be.
func (p *Pool) address(socket string) *net.UnixAddr {
	return &net.UnixAddr{Net: "unix", Name: fmt.Sprintf("/proc/self/fd/%d/%s", p.dir.Fd(), socket)}
}

func (p *Pool) dial(socket string) (*link, error) {
	conn, err := net.DialUnix("unix", nil, p.address(socket))
	if err != nil {
		return nil, err
	}
	return newLink(p, socket, conn), nil
}

// spawn starts a guard. Its socket is made here, so requests need not wait for it.
func (p *Pool) spawn() (*link, error) {
	socket := rand.Text()
	listener, err := net.ListenUnix("unix", p.address(socket))
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	inherited, err := listener.File()
	if err != nil {
		return nil, err
	}
	defer inherited.Close()
	l, err := p.dial(socket)
	if err != nil {
		return nil, err
	}
	l.child = &exec.Cmd{
		Path: "/proc/self/exe", Args: []string{"drover", command},
		Dir: "/", Env: []string{"GOMAXPROCS=1"},
		ExtraFiles:  []*os.File{inherited},
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if err := l.child.Start(); err != nil {
		l.hangUp()
		return nil, err
	}
	listener.SetUnlinkOnClose(false)
	l.run()
	return l, nil
}

// warm sees to it that a guard waits for the next task. If none can be started,
// the next Start will say why. The caller holds p.mu.
func (p *Pool) warm() {
	if len(p.idle) > 0 || p.warming || p.life.Err() != nil {
		return
	}
	p.warming = true
	p.workers.Go(func() {
		l, err := p.spawn()
		p.mu.Lock()
		p.warming = false
		p.mu.Unlock()
		if err == nil {
			p.rest(l)
		}
	})
}

// Start runs a task under a guard. A command that cannot start is no error: its
// Process ends at once.
func (p *Pool) Start(task *Task) (*Process, error) {
	l, err := p.take()
	if err != nil {
		return nil, fmt.Errorf("start a guard: %w", err)
	}
	process := newProcess(l, task)
	p.assign(l, process)
	// A request that has left cannot be taken back, so this takes no context.
	if err := l.call(p.life, request{Verb: verbStart, Task: task}); err != nil {
		if errors.Is(err, ErrNoLease) {
			p.rest(l)
		}
		return nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.warm()
	return process, nil
}

func (p *Pool) take() (*link, error) {
	p.mu.Lock()
	if p.life.Err() != nil {
		p.mu.Unlock()
		return nil, ErrClosed
	}
	if last := len(p.idle) - 1; last >= 0 {
		l := p.idle[last]
		p.idle = p.idle[:last]
		p.mu.Unlock()
		return l, nil
	}
	p.workers.Add(1)
	defer p.workers.Done()
	p.mu.Unlock()
	return p.spawn()
}

func (p *Pool) assign(l *link, process *Process) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.busy[l] = true
	l.process.Store(process)
}

// rest takes in a guard that has no task.
func (p *Pool) rest(l *link) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.busy, l)
	l.process.Store(nil)
	// An adopted guard is let go, since it may be of an older release.
	if l.child == nil || l.life.Err() != nil {
		l.hangUp()
		return
	}
	l.restedAt, p.idle = time.Now(), append(p.idle, l)
	if len(p.idle) > maxIdle && p.trimmer == nil {
		p.trimmer = time.AfterFunc(linger, p.trim)
	}
}

// trim lets go of the guards beyond maxIdle that no task has needed for a while.
func (p *Pool) trim() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for ; len(p.idle) > maxIdle; p.idle = p.idle[1:] {
		if left := linger - time.Since(p.idle[0].restedAt); left > 0 {
			p.trimmer.Reset(left)
			return
		}
		p.idle[0].hangUp()
	}
	p.trimmer = nil
}

// forget drops a guard whose link has closed.
func (p *Pool) forget(l *link) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.busy, l)
	p.idle = slices.DeleteFunc(p.idle, func(other *link) bool { return other == l })
}

// Renew passes a lease on to the guards, without waiting. It thaws nothing.
func (p *Pool) Renew(lease Lease) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.lease = lease
	for l := range p.busy {
		select {
		case l.renewed <- struct{}{}:
		default:
		}
	}
}

// Lease returns the newest lease.
func (p *Pool) Lease() Lease {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.lease
}

// Close lets go of the guards. Those with a task keep it for the next agent, and
// the others have exited when it returns.
func (p *Pool) Close() {
	p.mu.Lock()
	p.close()
	p.mu.Unlock()
	p.workers.Wait()
	_ = p.dir.Close()
}
