package files

import (
	"path"
	"path/filepath"
	"strings"
	"testing"
)

// Whatever Only keeps must be reachable: a walk does not enter a directory that is refused.
func FuzzPatterns(f *testing.F) {
	f.Add("out/*.csv", "out/a.csv")
	f.Add("/data/", "data/raw/b")
	f.Add("[a-", "a")
	f.Fuzz(func(t *testing.T, pattern, name string) {
		only, err := Only(pattern)
		exclude, excludeErr := Exclude(pattern)
		if (err == nil) != (excludeErr == nil) {
			t.Fatalf("%q gives %v and %v", pattern, err, excludeErr)
		}
		if err != nil || !filepath.IsLocal(name) || path.Clean(name) != name {
			return
		}
		exclude(name, false)
		if strings.Contains(name, "/") && only(name, false) && !only(path.Dir(name), true) {
			t.Errorf("%q keeps %q and refuses its directory", pattern, name)
		}
	})
}
