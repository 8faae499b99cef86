package fleet

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// killPatience is how long an Init gets to end its machine before it is killed.
const killPatience = 10 * time.Second

// Machine is a node, or the host of a server: one program of drover's and all
// that it starts. Each fault returns once it has taken effect.
type Machine struct {
	name, dir string
	shell     *shell
	control   net.Conn
	answers   chan notice
	killed    atomic.Bool

	mu      sync.Mutex // one order at a time
	program order
}

// boot launches a machine that runs no program yet.
func (f *Fleet) boot(ctx context.Context, on backend, name string) (*Machine, error) {
	m := &Machine{name: name, dir: filepath.Join(f.home.machines(), name), answers: make(chan notice, 1)}
	if err := os.Mkdir(m.dir, 0o700); err != nil {
		return nil, err
	}
	// Made here, so that it is ours even where a container's root writes it.
	if err := os.WriteFile(filepath.Join(m.dir, logName), nil, 0o600); err != nil {
		return nil, err
	}
	listener, err := Listen(m.dir, controlName)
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
	if m.control, err = listener.Accept(); err != nil {
		m.shell.kill()
		<-m.shell.ended
		return nil, m.failure("ended as it started")
	}
	go m.listen(f.options.Crashed)
	return m, nil
}

func (m *Machine) listen(crashed func(error)) {
	defer close(m.answers)
	report := func(how string) {
		if crashed != nil && !m.killed.Load() {
			crashed(m.failure(how))
		}
	}
	for decoder := json.NewDecoder(m.control); ; {
		var n notice
		switch err := decoder.Decode(&n); {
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

func (m *Machine) start(args []string, dir string) error {
	m.mu.Lock()
	m.program = order{startProgram, args, dir}
	m.mu.Unlock()
	return m.RestartProgram()
}

// RestartProgram kills the program if it runs, and starts it again on the same disk.
func (m *Machine) RestartProgram() error { return m.do(startProgram) }

// KillProgram kills the agent or server alone. What it started runs on.
func (m *Machine) KillProgram() error { return m.do(killProgram) }

// Freeze stops every process, as when a host is suspended.
func (m *Machine) Freeze() error { return m.do(freezeAll) }

// Thaw continues the processes that Freeze stopped, and no others.
func (m *Machine) Thaw() error { return m.do(thawAll) }

func (m *Machine) do(what action) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	o := m.program
	o.Action = what
	if json.NewEncoder(m.control).Encode(o) == nil {
		if answer, ok := <-m.answers; ok && answer.Error == "" {
			return nil
		} else if ok {
			return fmt.Errorf("%s %s: %s", what, m.name, answer.Error)
		}
	}
	return fmt.Errorf("%s %s: the machine is down", what, m.name)
}

// Kill ends every process, as when a host loses power. Its provider goes on
// listing a killed node until it is destroyed.
func (m *Machine) Kill() {
	m.killed.Store(true)
	m.control.Close()
	defer time.AfterFunc(killPatience, m.shell.kill).Stop()
	<-m.shell.ended
}
