package fleet

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/drover-sched/drover/scheduler"
)

// killPatience is how long an Init gets to end its machine before it is killed.
const killPatience = 10 * time.Second

// Machine is a node, or the host of a server: one program of drover's and all
// that it starts. Each fault returns once it has taken effect.
type Machine struct {
	fleet     *Fleet
	name, dir string
	pool      scheduler.PoolID // empty for a server
	shell     *shell
	control   *net.UnixConn
	answers   chan notice
	destroyed atomic.Bool

	mu      sync.Mutex // one order at a time
	program program
	ip      netip.Addr
	// port is the first that the program binds, or 0 for any.
	port   int
	unplug func()
	off    bool
}

// boot launches a machine that runs no program yet.
func (f *Fleet) boot(ctx context.Context, on backend, name string, pool scheduler.PoolID) (*Machine, error) {
	m := &Machine{
		fleet: f, name: name, pool: pool, dir: filepath.Join(f.home.machines(), name),
		answers: make(chan notice, 1), unplug: func() {},
	}
	if err := os.Mkdir(m.dir, 0o700); err != nil {
		return nil, err
	}
	// Made here, so that it is ours even where a container's root writes it.
	if err := os.WriteFile(filepath.Join(m.dir, logName), nil, 0o600); err != nil {
		return nil, err
	}
	listener, err := listen(controlNetwork, m.dir, controlName)
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	if m.shell, err = on.launch(ctx, name, m.dir); err != nil {
		return nil, fmt.Errorf("start %s: %w", name, err)
	}
	go func() {
		<-m.shell.ended
		listener.Close()
	}()
	defer context.AfterFunc(ctx, func() { listener.Close() })()
	if m.control, err = listener.AcceptUnix(); err != nil {
		m.shell.kill()
		<-m.shell.ended
		return nil, m.failure("ended as it started")
	}
	go m.listen(f.options.Crashed)
	if m.ip = m.shell.ip; f.network != nil {
		m.ip = f.newAddress()
	}
	if err = m.plug(); err == nil && f.options.Needs.Disks && pool != "" {
		err = m.tell(order{Action: mountDisk, program: program{Dir: m.shell.disk}})
	}
	if err != nil {
		m.destroy()
		return nil, err
	}
	return m, nil
}

func (m *Machine) listen(crashed func(error)) {
	defer close(m.answers)
	report := func(how string) {
		if crashed != nil && !m.destroyed.Load() {
			crashed(m.failure(how))
		}
	}
	for {
		var n notice
		var err error
		switch n.socket, err = receive(m.control, &n); {
		case err != nil:
			report("was killed")
			return
		case n.Crashed:
			report(n.Error)
		default:
			m.answers <- n
		}
	}
}

// failure words how the machine's program ended, with the line of its log that
// is most likely to say why.
func (m *Machine) failure(how string) error {
	why := "it printed nothing"
	for line := range strings.Lines(m.Log()) {
		why = strings.TrimSpace(strings.TrimPrefix(line, "drover: "))
		if strings.HasPrefix(line, "panic: ") || strings.HasPrefix(line, "fatal error: ") {
			break
		}
	}
	return fmt.Errorf("%s %s: %s", m.name, how, why)
}

// Log returns what the machine's program has printed.
func (m *Machine) Log() string {
	text, _ := os.ReadFile(filepath.Join(m.dir, logName)) // a destroyed machine has none
	return string(text)
}

func (m *Machine) start(p program) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.program = p
	return m.launchProgram()
}

func (m *Machine) launchProgram() error {
	p := m.program
	p.Args = append(slices.Clip(p.Args), "--bind", netip.AddrPortFrom(m.ip, uint16(m.port)).String())
	return m.tell(order{Action: startProgram, program: p})
}

// ask has Init carry out an order, and returns the socket that it answers with.
func (m *Machine) ask(o order) (*os.File, error) {
	if send(m.control, o, nil) != nil {
		return nil, m.isDown(o.Action)
	}
	switch answer, ok := <-m.answers; {
	case !ok:
		return nil, m.isDown(o.Action)
	case answer.NoTarget:
		return nil, fmt.Errorf("%s %s: %w", o.Action, m.name, ErrNoTarget)
	case answer.Error != "":
		return nil, fmt.Errorf("%s %s: %s", o.Action, m.name, answer.Error)
	default:
		return answer.socket, nil
	}
}

func (m *Machine) tell(o order) error {
	_, err := m.ask(o)
	return err
}

func (m *Machine) isDown(what action) error {
	return fmt.Errorf("%s %s: the machine is down", what, m.name)
}

// destroy ends the machine for good.
func (m *Machine) destroy() {
	m.destroyed.Store(true)
	m.control.Close()
	defer time.AfterFunc(killPatience, m.shell.kill).Stop()
	<-m.shell.ended
	m.mu.Lock()
	defer m.mu.Unlock()
	m.unplug()
}
