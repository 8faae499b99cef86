package actors

import (
	"bytes"
	"testing"
)

func FuzzGreeting(f *testing.F) {
	f.Add(pass{forMove, "ticket"}.greeting())
	f.Add([]byte{gateVersion, 's', 200, 1})
	f.Fuzz(func(t *testing.T, data []byte) {
		if p, err := readGreeting(bytes.NewReader(data)); err == nil && !bytes.HasPrefix(data, p.greeting()) {
			t.Errorf("%x is written back as %x", data, p.greeting())
		}
	})
}

func FuzzParseEndpoint(f *testing.F) {
	f.Add("0.0.0.0:7420", "")
	f.Add("[::1]:65532", "lab1")
	f.Add(":0", "lab1:7420")
	f.Fuzz(func(t *testing.T, bind, advertise string) {
		at, err := parseEndpoint(bind, advertise)
		if err != nil {
			return
		}
		if again, err := parseEndpoint(at.bind(portStreams), advertise); err != nil || again != at || at.ports[portCount-1] > 65535 {
			t.Errorf("%q gives %+v, and that gives %+v, %v", bind, at, again, err)
		}
	})
}
