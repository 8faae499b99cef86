package actors

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/drover-sched/drover/actors/api"
	"github.com/drover-sched/drover/actors/credential"
	"github.com/drover-sched/drover/actors/journal"
	"github.com/drover-sched/drover/internal/durable"
)

const (
	homeFile    = "server.json"
	homeVersion = 1
)

// home is what a server remembers of itself.
type home struct {
	Version int    `json:"version"`
	ID      string `json:"id"`
	// Joined says that another server made the cluster.
	Joined bool `json:"joined"`
	// Ports are those of its last start. Key files and agents hold them.
	Ports [portCount]int `json:"ports"`
}

// openHome reads the server's identity and key, and makes them on the first start.
func (s *server) openHome() (h home, err error) {
	if s.Dir, err = filepath.Abs(s.Dir); err != nil {
		return h, err
	}
	if err := os.MkdirAll(s.Dir, 0o700); err != nil {
		return h, ConfigError{fmt.Errorf("%w; choose another --dir", err)}
	}
	path, keyPath := filepath.Join(s.Dir, homeFile), filepath.Join(s.Dir, credential.Server.FileName())
	text, err := os.ReadFile(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		h = home{Version: homeVersion, ID: rand.Text()[:8], Joined: s.Join != nil}
		// The id is on disk before the journal has it.
		if err = h.write(s.Dir); err == nil && s.Join != nil {
			err = s.Join.Save(keyPath)
		}
	case err == nil:
		if err = json.Unmarshal(text, &h); err != nil {
			err = fmt.Errorf("%s is damaged (%w); restore it from a backup", path, err)
		} else if h.Version > homeVersion {
			err = fmt.Errorf("%s has version %d and this drover reads %d; upgrade it", path, h.Version, homeVersion)
		}
	}
	if err != nil {
		return h, err
	}
	if h.Joined || h.Ports[portStreams] != 0 {
		s.key, err = credential.Load(keyPath, credential.Server) // a new key would lock everyone out
	} else {
		s.key, err = credential.Open(s.Dir)
	}
	if err == nil && s.Join != nil && s.Join.Cluster != s.key.Cluster {
		err = ConfigError{fmt.Errorf("%s holds another cluster than --join names; choose an empty --dir", s.Dir)}
	}
	return h, err
}

// reusePorts keeps a server that was told to take any free ports where it was.
func (h home) reusePorts(at *endpoint) error {
	if at.ports[portStreams] != 0 || h.Ports[portStreams] == 0 {
		return nil
	}
	at.ports = h.Ports
	if err := at.probe(); err != nil {
		return fmt.Errorf("%w; with port 0 a server takes the ports of its last start, which key files and agents hold; "+
			"stop what uses that one (it may be this server, still running), or --bind a fixed port and copy the key files again", err)
	}
	return nil
}

func (h home) save(dir string, at api.Server) error {
	for i, address := range [portCount]string{at.API, at.Actors, at.Gossip, at.Journal} {
		_, port, _ := net.SplitHostPort(address)
		h.Ports[i], _ = strconv.Atoi(port)
	}
	return h.write(dir)
}

func (h home) write(dir string) error {
	text, err := json.Marshal(h)
	if err != nil {
		return err
	}
	return durable.Replace(filepath.Join(dir, homeFile), text)
}

// publishKeys writes the key files if they are new or the servers' addresses have changed.
func (s *server) publishKeys() error {
	servers := addresses(s.Servers(), apiAddress)
	if len(s.ledger.read().Servers) == 0 && len(s.journal.Servers()) != 1 {
		servers = append(servers, s.key.Servers...) // it has not heard from the others yet
	}
	slices.Sort(servers)
	if servers = slices.Compact(servers); slices.Equal(servers, s.published) {
		return nil
	}
	if err := s.key.Publish(s.Dir, servers); err != nil {
		return err
	}
	s.published = servers
	return nil
}

func (s *server) journalDir() string { return filepath.Join(s.Dir, "journal") }

// founds reports whether an empty journal is to begin a cluster. One that a server
// has lost must not: beside other servers it would split the cluster, and alone
// it would forget tasks in silence and give out their ids again.
func (s *server) founds(h home) (bool, error) {
	started := h.Ports[portStreams] != 0
	if started && len(s.key.Servers) == 1 && !journal.Exists(s.journalDir()) {
		return false, fmt.Errorf("the journal in %s is missing; put back a copy if you have one, then run `drover recover --dir %s`", s.journalDir(), s.Dir)
	}
	return !started && !h.Joined, nil
}
