package files

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func forge(records func(e *encoder)) []byte {
	var stream bytes.Buffer
	var e encoder
	e.begin(&stream)
	records(&e)
	check(e.end())
	return stream.Bytes()
}

func forgeFile(e *encoder, path string) {
	e.record(opOpen).text(path)
	e.record(opData).number(0).bytes([]byte("new"))
	e.record(opClose).number(3).attrs(attrs{mode: 0o644})
}

func sampleStream() []byte {
	return forge(func(e *encoder) {
		e.record(opDir).text("d").attrs(attrs{mode: 0o555})
		e.record(opSymlink).text("d/link").text("../../outside").number(0)
		forgeFile(e, "d/f")
		e.record(opRemove).text("d/f")
	})
}

var badStreams = map[string][]byte{
	"parent":   forge(func(e *encoder) { forgeFile(e, "../outside/f") }),
	"top":      forge(func(e *encoder) { e.record(opRemove).text(".") }),
	"not ours": forge(func(e *encoder) { e.record(opRemove).text("mine") }),
	"no file":  forge(func(e *encoder) { e.record(opHole).number(0) }),
	"unclosed": forge(func(e *encoder) { e.record(opOpen).text("f") }),
	"through a link": forge(func(e *encoder) {
		e.record(opSymlink).text("l").text("../outside").number(0)
		forgeFile(e, "l/f")
	}),
	"huge chunk": {version, 1, 0, 0, 0, 0, 255, 255, 255, 255},
	"later pass": {version, 1, 1, 0, 0, 0, 0, 0, 0, 0},
}

// receiveConfined applies stream to a directory that has links to another one,
// which must not change.
func receiveConfined(t *testing.T, stream []byte) (dir string, err error) {
	top := tempDir(t)
	dir = filepath.Dir(write(top, "inside/mine", nil))
	outside := write(top, "outside/f", []byte("old"))
	check(os.Symlink(outside, dir+"/soft"))
	check(os.Link(outside, dir+"/hard"))
	before := describe(top + "/outside")

	rc := must(NewReceiver(dir))
	err = rc.Pass(bytes.NewReader(stream))
	check(rc.Close())
	if !maps.Equal(before, describe(top+"/outside")) || len(must(os.ReadDir(top))) != 2 {
		t.Error("the receiver wrote outside its directory")
	}
	return dir, err
}

func TestBadStreamsAreRefused(t *testing.T) {
	for name, stream := range badStreams {
		if _, err := receiveConfined(t, stream); !errors.Is(err, ErrMalformed) {
			t.Errorf("%s: Pass = %v", name, err)
		}
	}
	stream := sampleStream()
	for n := range stream {
		if _, err := receiveConfined(t, stream[:n]); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("cut at %d: Pass = %v", n, err)
		}
	}
	stream[0]++
	if _, err := receiveConfined(t, stream); err == nil || !strings.Contains(err.Error(), "version 2") {
		t.Errorf("newer version: Pass = %v", err)
	}
}

func TestLinksInTheWayAreReplacedAndOtherFilesStay(t *testing.T) {
	dir := must(receiveConfined(t, forge(func(e *encoder) {
		forgeFile(e, "soft")
		forgeFile(e, "hard")
	})))
	if got := names(dir); got != "hard mine soft" || string(must(os.ReadFile(dir+"/soft"))) != "new" {
		t.Errorf("the directory holds %q", describe(dir))
	}
}

func FuzzReceiver(f *testing.F) {
	f.Add(sampleStream())
	for _, stream := range badStreams {
		f.Add(stream)
	}
	f.Fuzz(func(t *testing.T, stream []byte) { _, _ = receiveConfined(t, stream) })
}
