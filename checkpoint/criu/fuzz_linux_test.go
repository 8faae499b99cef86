package criu

import (
	"errors"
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

func FuzzCause(f *testing.F) {
	f.Add([]byte("(00.01) Error (criu/sk-inet.c:1): Connected TCP socket\nError (x): Dumping FAILED.\n"))
	f.Add([]byte(" \n"))
	f.Fuzz(func(t *testing.T, output []byte) {
		if got := cause(output, errors.New("exit status 1")); got == "" || strings.Contains(got, "\n") {
			t.Errorf("%q is not one line", got)
		}
	})
}
