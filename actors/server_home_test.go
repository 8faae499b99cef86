package actors

import (
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/drover-sched/drover/actors/config"
)

func TestAServerSaysWhyItWantsAPortThatIsTaken(t *testing.T) {
	dir := t.TempDir()
	address, stop := runServer(t, dir, nil)
	stop()
	var kept home
	if err := json.Unmarshal(got(os.ReadFile(filepath.Join(dir, homeFile))), &kept); err != nil {
		t.Fatal(err)
	}
	refused := func(port int, squatter io.Closer) {
		defer squatter.Close()
		err := RunServer(t.Context(), ServerOptions{Dir: dir, Bind: "127.0.0.1:0", Config: config.Default(), Logger: slog.New(slog.DiscardHandler)})
		for _, want := range []string{"address already in use", "ports of its last start", "--bind a fixed port"} {
			if !strings.Contains(fmt.Sprint(err), want) {
				t.Errorf("with port %d taken: got %v, want %q", port, err, want)
			}
		}
	}
	host, _, _ := net.SplitHostPort(address)
	at := endpoint{host: host, ports: kept.Ports}
	for port := range portCount {
		if squatter, err := net.Listen("tcp", at.bind(port)); err == nil { // or another process was quicker
			refused(port, squatter)
		}
	}
	if squatter, err := net.ListenPacket("udp", at.bind(portGossip)); err == nil {
		refused(portGossip, squatter)
	}
}
