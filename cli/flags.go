package cli

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drover-sched/drover/checkpoint/pages"
)

// override lays a flag over a setting, if the flag was given.
func override[T any](given bool, field *T, value T) {
	if given {
		*field = value
	}
}

func isYAML(path string) bool {
	return slices.Contains([]string{".yaml", ".yml"}, strings.ToLower(filepath.Ext(path)))
}

// keyPath returns the key file that --key names, or else the environment.
func keyPath(flag string) string { return cmp.Or(flag, os.Getenv("DROVER_KEY")) }

func checkTracker(name string) error {
	if kind := pages.Kind(name); kind != pages.Kernel && kind != pages.Hash {
		return fmt.Errorf("unknown tracker %q; use kernel or hash", name)
	}
	return nil
}
