//go:build linux

package integration

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// codeBlock is a fenced block of a page, and the second-level heading above it.
type codeBlock struct {
	section, language string
	lines             []string
}

// readPage parts a page, named from the top of the repository, into its prose and its code.
func readPage(t *testing.T, page string) (prose []string, blocks []*codeBlock) {
	text, err := os.ReadFile(filepath.Join("..", page))
	must(t, err)
	var section string
	var open *codeBlock
	for line := range strings.SplitSeq(strings.ReplaceAll(string(text), "\\\n", ""), "\n") {
		switch language, fence := strings.CutPrefix(line, "```"); {
		case fence && open == nil:
			open = &codeBlock{section: section, language: language}
		case fence:
			blocks, open = append(blocks, open), nil
		case open != nil:
			open.lines = append(open.lines, line)
		default:
			prose = append(prose, line)
			if heading, is := strings.CutPrefix(line, "## "); is {
				section = heading
			}
		}
	}
	return prose, blocks
}

// guideStep is a command of a guide, and the lines that the guide shows of its
// output. With a file in place of a command, they are that file's lines.
type guideStep struct {
	section, host, command, file string
	shown                        []string
}

// readGuide returns the lines of sh blocks, the prompted lines of console blocks,
// and the YAML blocks that begin with their file's name in a comment.
func readGuide(t *testing.T, page string) (steps []guideStep) {
	_, blocks := readPage(t, page)
	for _, block := range blocks {
		if file, named := strings.CutPrefix(block.lines[0], "# "); named && block.language == "yaml" {
			steps = append(steps, guideStep{section: block.section, file: file, shown: block.lines[1:]})
		}
		for _, line := range block.lines {
			switch host, command, prompted := strings.Cut(line, "$ "); {
			case block.language == "sh":
				steps = append(steps, guideStep{section: block.section, command: line})
			case block.language == "console" && prompted:
				steps = append(steps, guideStep{section: block.section, host: host, command: command})
			case block.language == "console":
				last := &steps[len(steps)-1]
				last.shown = append(last.shown, line)
			}
		}
	}
	return steps
}

// partGuide returns the steps of one section of a page, and all the others.
func partGuide(t *testing.T, page, section string) (within, others []guideStep) {
	for _, step := range readGuide(t, page) {
		if step.section == section {
			within = append(within, step)
		} else {
			others = append(others, step)
		}
	}
	if len(within) == 0 {
		t.Fatalf("%s has no commands under %q", page, section)
	}
	return within, others
}

// matches reports whether the output has every line that is shown. Spacing is free, and … ends a line early.
func (s guideStep) matches(output string) bool {
	words := func(line string) string { return strings.Join(strings.Fields(line), " ") }
	return !slices.ContainsFunc(s.shown, func(shown string) bool {
		start, open := strings.CutSuffix(words(shown), "…")
		return !slices.ContainsFunc(strings.Split(output, "\n"), func(line string) bool {
			return words(line) == start || open && strings.HasPrefix(words(line), start)
		})
	})
}

// looks are the commands that a reader repeats until they show what the guide does.
var looks = regexp.MustCompile(`^(cat|(bin/)?drover (nodes|status|logs|why))\b`)

// terminal is a reader's shell, which remembers what it was told to export.
type terminal struct {
	shell   func(script string) *exec.Cmd
	exports string
}

func (term *terminal) command(line string) *exec.Cmd { return term.shell(term.exports + line) }

func (term *terminal) follow(t *testing.T, step guideStep) {
	t.Helper()
	if strings.HasPrefix(step.command, "export ") {
		term.exports += step.command + "\n"
	}
	var last result
	defer func() { t.Logf("%s$ %s\n%s%s", step.host, step.command, last.stdout, last.stderr) }()
	eventually(t, fmt.Sprintf("the output has %q", step.shown), func() bool {
		last = execute(t, term.command(step.command))
		good := last.status == 0 && step.matches(last.stdout)
		if !good && !looks.MatchString(step.command) {
			t.Fatalf("exit status %d, and the guide shows %q", last.status, step.shown)
		}
		return good
	})
}

// newCheckout returns a desk that holds a fresh copy of the repository.
func newCheckout(t *testing.T) *desk {
	d := newDesk(t)
	must(t, fs.WalkDir(os.DirFS(".."), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains([]string{".git", "bin", "dist"}, path):
			return fs.SkipDir
		case entry.IsDir():
			return os.MkdirAll(filepath.Join(d.dir, path), 0o755)
		case path == ".git" || !entry.Type().IsRegular():
			return nil
		}
		data, err := os.ReadFile(filepath.Join("..", path))
		d.write(path, string(data))
		return err
	}))
	return d
}

// follow carries out a guide's steps as they are written, with drover on the PATH.
// Only its daemons get another address, since the default port may be taken.
func (d *desk) follow(steps []guideStep) {
	d.t.Helper()
	if len(steps) == 0 {
		d.t.Fatal("the guide has no commands")
	}
	term := terminal{exports: `PATH="` + filepath.Dir(binary) + `:$PATH"; unset DROVER_KEY` + "\n", shell: func(script string) *exec.Cmd {
		cmd := exec.Command("sh", "-ec", script)
		cmd.Dir, cmd.Env = d.dir, d.command().Env
		return cmd
	}}
	for i, step := range steps {
		switch daemon, is := strings.CutSuffix(step.command, " &"); {
		case step.file != "":
			d.provide(step.file, step.shown)
		case is:
			log := fmt.Sprintf("daemon-%d.log", i)
			term.follow(d.t, guideStep{command: daemon + " --bind 127.0.0.1:0 >" + log + " 2>&1 &"})
			term.follow(d.t, guideStep{command: "cat " + log, shown: step.shown})
		default:
			term.follow(d.t, step)
		}
	}
}

// provide writes a file that a guide shows. One that the repository has must be quoted truly.
func (d *desk) provide(name string, lines []string) {
	shown := strings.Join(lines, "\n") + "\n"
	text, err := os.ReadFile(filepath.Join(d.dir, name))
	if err != nil {
		d.write(name, shown)
	} else if regexp.MustCompile(`(?m)^#.*\n`).ReplaceAllString(string(text), "") != shown {
		d.t.Errorf("%s is not as the guide shows it:\n%s", name, text)
	}
}

// wrote returns a file that a guide's commands have left.
func (d *desk) wrote(name string) string {
	d.t.Helper()
	text, err := os.ReadFile(filepath.Join(d.dir, name))
	must(d.t, err)
	return string(text)
}
