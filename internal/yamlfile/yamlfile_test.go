package yamlfile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

type sample struct {
	Name  string   `yaml:"name"`
	Count int      `yaml:"count"`
	Price float64  `yaml:"price"`
	Items []string `yaml:"items"`
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	for text, want := range map[string]string{
		"":                                   "default",
		"# nothing\n":                        "default",
		"\ufeffname: Zürich\r\ncount: 2\r\n": "Zürich",
		"---\nname: one\n---\n":              "one",
		"\xff\xfen\x00a\x00m\x00e\x00:\x00 \x00x\x00": "x",
	} {
		got := sample{Name: "default"}
		if err := Decode([]byte(text), &got); err != nil || got.Name != want {
			t.Errorf("%q gives %q, %v", text, got.Name, err)
		}
	}
}

func TestMistakesAreNamedInTheFilesTerms(t *testing.T) {
	for text, want := range map[string]string{
		"name: a\ncuont: 2":       `line 2: unknown key "cuont"`,
		"name: a\nname: b":        "line 2: mapping key",
		`count: "4"`:              "line 1: `4` is not a whole number",
		"price: 0,25":             "line 1: `0,25` is not a number",
		"items: one":              "line 1: a list belongs here",
		"name: [a]":               "line 1: a single value belongs here",
		"items:\n\t- a":           "line 2: found a tab",
		"name:\u00a0a\ncount: 2":  "plain space",
		"name: a\n---\nname: b\n": "one document",
	} {
		if err := Decode([]byte(text), new(sample)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v; want %q", text, err, want)
		}
	}
}

func TestLoadNamesTheFile(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{"wrong": "cuont: 2", "huge": strings.Repeat("#\n", maxSize)} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for name, want := range map[string]string{"wrong": "line 1", "huge": "4 MiB", "absent": "check the path"} {
		path := filepath.Join(dir, name)
		if err := Load(path, new(sample)); err == nil || !strings.Contains(err.Error(), path) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v", name, err)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, seed := range []string{"name: a\nitems: [b]", "count: |\n  1\n  2\n", "&a [*a]"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if err := Decode([]byte(text), new(sample)); err != nil && strings.Contains(err.Error(), "\n") {
			t.Errorf("the error has several lines: %q", err)
		}
	})
}
