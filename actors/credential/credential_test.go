package credential

import (
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestOpenMakesOneClusterAndKeepsIt(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "server")
	keys := make([]*Key, 4)
	var starts sync.WaitGroup
	for i := range keys {
		starts.Go(func() { keys[i] = must(Open(dir)) })
	}
	starts.Wait()
	for _, key := range append(keys, must(Open(dir))) {
		if !bytes.Equal(key.Marshal(), keys[0].Marshal()) {
			t.Fatalf("got both %v and %v", key, keys[0])
		}
	}
}

func TestOpenRefusesToReplaceALostAuthority(t *testing.T) {
	dir := t.TempDir()
	if err := errors.Join(New().Publish(dir, nil), os.Remove(filepath.Join(dir, "server.key"))); err != nil {
		t.Fatal(err)
	}
	if _, err := Open(dir); err == nil || !strings.Contains(err.Error(), "server.key is missing") {
		t.Fatalf("got %v", err)
	}
}

func TestEachFileHoldsOnlyItsRolesSecrets(t *testing.T) {
	dir, servers := t.TempDir(), []string{"a:1", "[::1]:2"}
	if err := New().Publish(dir, servers); err != nil {
		t.Fatal(err)
	}
	for role, want := range map[Role][]string{
		Server: {"gossip_secret", "ticket_secret", "authority_private_key"},
		Node:   {"gossip_secret"},
		User:   nil,
	} {
		path := filepath.Join(dir, role.FileName())
		if mode := must(os.Stat(path)).Mode(); mode != 0o600 {
			t.Errorf("%s has mode %v", path, mode)
		}
		for _, field := range []string{"gossip_secret", "ticket_secret", "authority_private_key"} {
			if has := bytes.Contains(must(os.ReadFile(path)), []byte(field)); has != slices.Contains(want, field) {
				t.Errorf("%s has %s: %v", path, field, has)
			}
		}
		if key := must(Load(path, role)); !slices.Equal(key.Servers, servers) {
			t.Errorf("%s lists %v", path, key.Servers)
		}
	}
	if left := must(os.ReadDir(dir)); len(left) != 3 {
		t.Errorf("the directory holds %v", left)
	}
}

func TestASecondServerActsAsTheFirst(t *testing.T) {
	first := New("a:1")
	second := must(Parse(first.Marshal()))
	if !bytes.Equal(first.Derive(Node).Marshal(), second.Derive(Node).Marshal()) {
		t.Error("the servers derive different node keys")
	}
	ticket := first.Ticket("move 1")
	if ticket != second.Ticket("move 1") || ticket == first.Ticket("move 2") || ticket == New().Ticket("move 1") {
		t.Error("a ticket must depend on cluster and subject, and on nothing else")
	}
}

func TestANodeMakesNoTicket(t *testing.T) {
	defer func() {
		if recover() == nil {
			t.Error("no panic")
		}
	}()
	New().Derive(Node).Ticket("move 1")
}

func TestLoad(t *testing.T) {
	cluster := New("a:1")
	node := string(cluster.Derive(Node).Marshal())
	utf16 := must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(node))
	for name, c := range map[string]struct{ content, want string }{
		"plain":        {node, ""},
		"BOM and CRLF": {"\ufeff" + strings.ReplaceAll(node, "\n", "\r\n"), ""},
		"UTF-16":       {utf16, ""},
		"empty":        {"", "not a drover key file"},
		"other JSON":   {`{"version": 1}`, "not a drover key file"},
		"cut short":    {node[:len(node)/2], "not a drover key file"},
		"newer":        {`{"format": "drover-key", "version": 2, "role": {}}`, "version 2"},
		"wrong role":   {string(cluster.Derive(User).Marshal()), "is a user key, but this needs a node key"},
		"edited role":  {strings.Replace(node, `"node"`, `"server"`, 1), "does not match the cluster and role"},
		"no secret":    {strings.Replace(node, "gossip_secret", "x", 1), "no gossip secret"},
		"bad address":  {strings.Replace(node, "a:1", "a", 1), `server "a" is not HOST:PORT`},
	} {
		path := filepath.Join(t.TempDir(), "key")
		if err := os.WriteFile(path, []byte(c.content), 0o600); err != nil {
			t.Fatal(err)
		}
		key, err := Load(path, Node)
		if c.want == "" && (err != nil || string(key.Marshal()) != node) {
			t.Errorf("%s: got %v, %v", name, key, err)
		}
		if text := fmt.Sprint(err); c.want != "" && (!strings.Contains(text, c.want) || !strings.Contains(text, path)) {
			t.Errorf("%s: got %v, want the path and %q", name, err, c.want)
		}
	}
	if _, err := Load(filepath.Join(t.TempDir(), "none")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("missing file: got %v", err)
	}
}

// handshake returns the role that each side saw, and the errors of both.
func handshake(tb testing.TB, listen, dial *tls.Config) (dialler, listener Role, err error) {
	tb.Helper()
	socket := must(net.Listen("tcp", "127.0.0.1:0"))
	defer socket.Close()
	client := tls.Client(must(net.Dial("tcp", socket.Addr().String())), dial)
	defer client.Close()
	server := tls.Server(must(socket.Accept()), listen)
	defer server.Close()
	served := make(chan error)
	go func() { served <- server.Handshake() }()
	err = errors.Join(client.Handshake(), <-served)
	return RoleOf(server.ConnectionState()), RoleOf(client.ConnectionState()), err
}

func TestHandshakeChecksClusterAndRole(t *testing.T) {
	server := New()
	node, user := server.Derive(Node), server.Derive(User)
	dialler, listener, err := handshake(t, server.ListenTLS(Node, Server), node.DialTLS(Server))
	if dialler != Node || listener != Server || err != nil {
		t.Errorf("got %q, %q, %v", dialler, listener, err)
	}

	// These diallers trust the listener, so the refusal has to be its own.
	holding := func(certificates []tls.Certificate) *tls.Config {
		config := node.DialTLS(Server)
		config.Certificates = certificates
		return config
	}
	namesake := New()
	namesake.Cluster = server.Cluster
	for name, c := range map[string]struct {
		listen, dial *tls.Config
		want         string
	}{
		"dialler's role":     {server.ListenTLS(Node), user.DialTLS(Server), "holds a user key where a node key is needed"},
		"listener's role":    {node.ListenTLS(User), user.DialTLS(Server), "holds a node key where a server key is needed"},
		"listener's cluster": {New().ListenTLS(Node), node.DialTLS(Server), "is not of cluster " + server.Cluster},
		"another authority":  {server.ListenTLS(Node), holding(namesake.Derive(Node).DialTLS().Certificates), "is not of cluster"},
		"no key":             {server.ListenTLS(Node), holding(nil), "certificate"},
	} {
		if dialler, _, err := handshake(t, c.listen, c.dial); dialler != "" || !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s: got %q, %v", name, dialler, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(New("a:1").Marshal())
	f.Add([]byte("\xff\xfe{"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if key, err := Parse(data); err == nil {
			if _, err := Parse(key.Marshal()); err != nil {
				t.Fatal(err)
			}
		}
	})
}

func BenchmarkHandshake(b *testing.B) {
	node := New().Derive(Node)
	listen, dial := node.ListenTLS(Node), node.DialTLS(Node)
	for b.Loop() {
		if _, _, err := handshake(b, listen, dial); err != nil {
			b.Fatal(err)
		}
	}
}
