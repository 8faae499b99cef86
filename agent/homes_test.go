package agent

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestAReusedHomeIsEmptyAndPrivate(t *testing.T) {
	dir := t.TempDir()
	h, err := openHomes(filepath.Join(dir, "spare"))
	if err != nil {
		t.Fatal(err)
	}
	first, second := filepath.Join(dir, "first"), filepath.Join(dir, "second")
	if err := errors.Join(h.make(first), os.WriteFile(filepath.Join(first, "log"), nil, 0o600), os.Chmod(first, 0o777), h.remove(first)); err != nil {
		t.Fatal(err)
	}
	if len(h.spare) != 1 {
		t.Fatal("the home was not kept")
	}
	if err := h.make(second); err != nil {
		t.Fatal(err)
	}
	info, statErr := os.Stat(second)
	entries, readErr := os.ReadDir(second)
	if err := errors.Join(statErr, readErr); err != nil {
		t.Fatal(err)
	}
	if info.Mode().Perm() != 0o700 || len(entries) > 0 {
		t.Errorf("it has the mode %v and holds %v", info.Mode(), entries)
	}
}
