package forward

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/drover-sched/drover/actors/api"
	"github.com/drover-sched/drover/actors/api/apitest"
	"github.com/drover-sched/drover/actors/client"
	"github.com/drover-sched/drover/actors/credential"
	"github.com/drover-sched/drover/scheduler"
)

// peerBehind returns a peer whose first connections, so many, are dropped.
func peerBehind(t *testing.T, drops int) *Peer {
	cluster := apitest.New(t, 1)
	cluster.Report("n")
	front, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = front.Close() })
	relay := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		_ = to.Close()
	}
	go func() {
		for ; ; drops-- {
			conn, err := front.Accept()
			if err != nil {
				return
			}
			if drops > 0 {
				_ = conn.Close()
			} else if back, err := net.Dial("tcp", cluster.Servers[0].Address); err == nil {
				go relay(conn, back)
				go relay(back, conn)
			}
		}
	}()
	peer := &Peer{Client: client.New(cluster.Key.Derive(credential.User).WithServers([]string{front.Addr().String()}))}
	t.Cleanup(peer.Close)
	return peer
}

const inputs = "packed inputs"

func handOverWith(t *testing.T, peer *Peer, inputsErr error) (said scheduler.PeerSaid, err error) {
	digest := sha256.Sum256([]byte(inputs))
	f := &Forwarder{Inputs: func(_ context.Context, _ string, w io.Writer) error {
		if inputsErr != nil {
			return inputsErr
		}
		_, err := io.WriteString(w, inputs)
		return err
	}}
	spec := scheduler.Spec{Command: []string{"true"}, Inputs: hex.EncodeToString(digest[:]), Route: []scheduler.Hop{{Cluster: "home", Task: 7}}}
	err = f.handOver(t.Context(), peer, &api.Submission{Spec: spec}, &said)
	return said, err
}

func TestAnOutageDuringTheUploadIsNoRefusal(t *testing.T) {
	peer := peerBehind(t, 1)
	if said, err := handOverWith(t, peer, nil); err == nil || said.Refusal != "" {
		t.Fatalf("got %+v, %v; want an error, so that it is tried again", said, err)
	}
	if said, err := handOverWith(t, peer, nil); err != nil || said.Remote != 1 {
		t.Errorf("the next attempt gives %+v, %v", said, err)
	}
}

func TestInputsThatCanNeverArriveBringTheTaskBack(t *testing.T) {
	lost := &api.Error{Status: http.StatusNotFound, Message: "no server has them"}
	if said, err := handOverWith(t, peerBehind(t, 0), lost); err != nil || !strings.Contains(said.Refusal, lost.Message) {
		t.Errorf("got %+v, %v", said, err)
	}
}
