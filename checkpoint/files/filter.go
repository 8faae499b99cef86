package files

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// A Filter reports whether to send an entry, given the slash-separated path
// that it will have in the copy. A directory that is refused is not entered.
// A nil Filter keeps everything.
type Filter func(path string, isDir bool) bool

// Exclude returns a Filter that refuses what matches a pattern, in the syntax
// of [path.Match]. A pattern matches the end of a path, at any depth ("*.o",
// "data/raw"), or the whole path if it begins with a slash. One that ends in a
// slash matches only directories.
func Exclude(patterns ...string) (Filter, error) {
	parsed, err := parsePatterns(patterns)
	if err != nil {
		return nil, err
	}
	return func(name string, isDir bool) bool {
		parts := strings.Split(name, "/")
		return !slices.ContainsFunc(parsed, func(p pattern) bool {
			above := len(parts) - len(p.parts)
			return above >= 0 && (above == 0 || !p.anchored) && (isDir || !p.onlyDir) && p.agrees(parts[above:])
		})
	}, nil
}

// Only returns a Filter that keeps what matches a pattern, everything below it
// and the directories that lead to it. Patterns have the syntax of [path.Match]
// and start at the top of the directory, as in a shell.
func Only(patterns ...string) (Filter, error) {
	parsed, err := parsePatterns(patterns)
	if err != nil {
		return nil, err
	}
	return func(name string, isDir bool) bool {
		parts := strings.Split(name, "/")
		return slices.ContainsFunc(parsed, func(p pattern) bool {
			below := len(parts) - len(p.parts)
			return (isDir || below > 0 || below == 0 && !p.onlyDir) && p.agrees(parts)
		})
	}, nil
}

type pattern struct {
	parts             []string // none for ".", which matches everything
	anchored, onlyDir bool
}

func parsePatterns(texts []string) ([]pattern, error) {
	patterns := make([]pattern, len(texts))
	for i, text := range texts {
		relative, anchored := strings.CutPrefix(text, "/")
		if !filepath.IsLocal(relative) {
			return nil, fmt.Errorf("pattern %q names nothing inside the directory; give a relative path", text)
		}
		patterns[i] = pattern{anchored: anchored, onlyDir: strings.HasSuffix(text, "/")}
		if clean := path.Clean(relative); clean != "." {
			patterns[i].parts = strings.Split(clean, "/")
		}
		for _, part := range patterns[i].parts {
			if _, err := path.Match(part, ""); err != nil {
				return nil, fmt.Errorf("pattern %q: %w; put a backslash before a literal [ or \\", text, err)
			}
		}
	}
	return patterns, nil
}

// agrees reports whether p matches parts for as long as both last.
func (p pattern) agrees(parts []string) bool {
	for i := range min(len(parts), len(p.parts)) {
		if ok, _ := path.Match(p.parts[i], parts[i]); !ok {
			return false
		}
	}
	return true
}
