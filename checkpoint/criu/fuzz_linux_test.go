package criu

import (
	"bytes"
	"errors"
	"path/filepath"
	"strings"
	"testing"
)

func FuzzRelocate(f *testing.F) {
	f.Add("PATH=/lab/task:/lab/task/bin:/lab/task2")
	f.Add("$1 /other/lab/task")
	f.Fuzz(func(t *testing.T, text string) {
		if got := relocate([]string{text}, "/lab/task", "/disk/task")[0]; got != text && !strings.Contains(text, "/task") {
			t.Errorf("%q became %q", text, got)
		}
		if got := relocate([]string{text + "=/lab/task/x"}, "/lab/task", "/disk/task")[0]; !strings.HasSuffix(got, "="+TaskDir+"/x") {
			t.Errorf("after %q the directory stays: %q", text, got)
		}
	})
}

func FuzzRequest(f *testing.F) {
	f.Add([]byte("\x0f\x00\x00\x00\x0a\x0dinventory.img"))
	f.Add([]byte("\x06\x00\x00\x00\x0a\x04../x"))
	f.Add([]byte("\xff\xff\xff\xff\x0a\xff"))
	f.Fuzz(func(t *testing.T, request []byte) {
		if name, err := readRequest(bytes.NewReader(request)); err == nil && !filepath.IsLocal(name) {
			t.Errorf("%q lies outside the images", name)
		}
	})
}

func FuzzCause(f *testing.F) {
	f.Add([]byte("(00.01) Error (criu/sk-inet.c:1): Connected TCP socket\nError (x): Dumping FAILED.\n"))
	f.Add([]byte(" \n"))
	f.Fuzz(func(t *testing.T, output []byte) {
		if got := cause(output, errors.New("exit status 1")); got == "" || strings.Contains(got, "\n") {
			t.Errorf("%q is not one line", got)
		}
	})
}
