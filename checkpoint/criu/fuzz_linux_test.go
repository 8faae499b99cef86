package criu

import (
	"errors"
	"strings"
	"testing"
)

func FuzzRelocate(f *testing.F) {
	f.Add("PATH=/lab/work:/lab/work/bin:/lab/work2")
	f.Add("$1 /other/lab/work")
	f.Fuzz(func(t *testing.T, text string) {
		if got := relocate([]string{text}, "/lab/work", "/disk/work")[0]; got != text && !strings.Contains(text, "/work") {
			t.Errorf("%q became %q", text, got)
		}
		if got := relocate([]string{text + "=/lab/work/x"}, "/lab/work", "/disk/work")[0]; !strings.HasSuffix(got, "="+TaskDir+"/x") {
			t.Errorf("after %q the directory stays: %q", text, got)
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
