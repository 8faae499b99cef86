package agent

import (
	"context"
	"errors"
	"net"
	"strings"
	"testing"
)

func TestTheSourceHearsWhyItWasRefused(t *testing.T) {
	for _, why := range []string{"full", strings.Repeat("no space left ", 10)} {
		source, destination := net.Pipe()
		go Refuse(destination, errors.New(why))
		_, err := new(peerClock).dialer(func(context.Context) (net.Conn, error) { return source, nil })(t.Context())
		if err == nil || err.Error() != "it refused: "+why {
			t.Errorf("got %v, want the refusal %q", err, why)
		}
	}
}
