//go:build linux

package integration

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func manualPages(t *testing.T) []string {
	docs, err := filepath.Glob("../docs/*.md")
	must(t, err)
	pages := []string{"README.md", "CHANGELOG.md"}
	for _, path := range docs {
		pages = append(pages, "docs/"+filepath.Base(path))
	}
	return pages
}

// anchors returns the fragments that GitHub gives a page's headings.
func anchors(t *testing.T, page string) (fragments []string) {
	prose, _ := readPage(t, page)
	punctuation := regexp.MustCompile(`[^\w\- ]`)
	for _, line := range prose {
		if strings.HasPrefix(line, "#") {
			words := strings.TrimSpace(punctuation.ReplaceAllString(strings.ToLower(line), ""))
			fragments = append(fragments, strings.ReplaceAll(words, " ", "-"))
		}
	}
	return fragments
}

func TestEveryLinkResolvesAndTheReadmeListsEveryPage(t *testing.T) {
	link, listed := regexp.MustCompile(`\]\(([^):]+)\)`), map[string]bool{"README.md": true}
	for _, page := range manualPages(t) {
		prose, _ := readPage(t, page)
		for _, match := range link.FindAllStringSubmatch(inlineCode.ReplaceAllString(strings.Join(prose, "\n"), ""), -1) {
			target := page
			path, fragment, _ := strings.Cut(match[1], "#")
			if path != "" {
				target = filepath.Join(filepath.Dir(page), path)
			}
			if _, err := os.Stat(filepath.Join("..", target)); err != nil || fragment != "" && !slices.Contains(anchors(t, target), fragment) {
				t.Errorf("%s: the link to %s leads nowhere", page, match[1])
			}
			listed[target] = listed[target] || page == "README.md"
		}
		if !listed[page] {
			t.Errorf("the README has no link to %s", page)
		}
	}
}

// helps returns the --help of each command that the binary offers.
func helps(t *testing.T) map[string]string {
	found := map[string]string{}
	for line := range strings.Lines(execute(t, exec.Command(binary, "__complete", "")).succeeded(t)) {
		if name, _, is := strings.Cut(line, "\t"); is {
			found[name] = execute(t, exec.Command(binary, name, "--help")).succeeded(t)
		}
	}
	if found["submit"] == "" {
		t.Fatalf("submit is not among the commands %v", found)
	}
	return found
}

var (
	// A call's arguments end where the shell's next command, or a task's own, begins.
	droverCall = regexp.MustCompile("(?:^|[\\s(`]|bin/|\\./| /)drover ([a-z]+)((?: (?:[^\\s|&;#`-]|--?\\w)[^\\s`]*)*)")
	longFlag   = regexp.MustCompile(` (--[a-z-]+)`)
	quoted     = regexp.MustCompile(`'[^']*'`)
	inlineCode = regexp.MustCompile("`[^`]+`")
)

func TestEveryCommandHasAnExampleAndEveryCallInTheManualExists(t *testing.T) {
	t.Parallel()
	commands, calls := helps(t), 0
	check := func(where, code string) {
		code, _, _ = strings.Cut(quoted.ReplaceAllString(code, "TEXT"), " -- ")
		for _, call := range droverCall.FindAllStringSubmatch(code, -1) {
			calls++
			_, flags, known := strings.Cut(commands[call[1]], "\nFlags:\n")
			if !known {
				t.Errorf("%s: drover has no command %s", where, call[1])
				continue
			}
			for _, flag := range longFlag.FindAllStringSubmatch(call[2], -1) {
				if !regexp.MustCompile(`(?m)^ +(-\w, )?` + flag[1] + ` `).MatchString(flags) {
					t.Errorf("%s: drover %s has no flag %s", where, call[1], flag[1])
				}
			}
		}
	}
	for name, help := range commands {
		_, examples, _ := strings.Cut(help, "\nExamples:\n")
		examples, _, _ = strings.Cut(examples, "\nFlags:\n")
		if !strings.Contains(examples, "drover "+name) {
			t.Errorf("drover %s --help has no example", name)
		}
		for line := range strings.Lines(examples) {
			check("the help of "+name, line)
		}
	}
	for _, page := range manualPages(t) {
		prose, blocks := readPage(t, page)
		code := inlineCode.FindAllString(strings.Join(prose, " "), -1)
		for _, block := range blocks {
			if block.language == "sh" || block.language == "" {
				code = append(code, block.lines...)
			}
		}
		for _, step := range readGuide(t, page) {
			code = append(code, step.command)
		}
		for _, line := range code {
			check(page, line)
		}
	}
	if calls < 2*len(commands) {
		t.Errorf("found only %d calls", calls)
	}
}

func TestUnknownNamesAreBadUsage(t *testing.T) {
	for _, args := range [][]string{{"nonsense"}, {"help", "nonsense"}, {"completion", "nonsense"}} {
		execute(t, exec.Command(binary, args...)).refused(t, 2, "nonsense")
	}
}
