package emulator

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/drover-sched/drover/scheduler"
)

var errNothingToCompare = errors.New("it left no output to compare; name files in the job's outputs, or check compare_lines")

// Comparison says whether a task of the user's own program gave the output of an unmoved run.
type Comparison struct {
	Task       scheduler.TaskID `json:"task"`
	Name       string           `json:"name"`
	Same       bool             `json:"same"`
	Difference string           `json:"difference,omitempty"`
}

// output is the part of a program's results that moves must not change.
type output struct {
	lines []string
	files map[string]digest
}

type digest [sha256.Size]byte

func (p *program) read(ctx context.Context, c *cluster, id scheduler.TaskID) (o output, err error) {
	log, err := readLog(ctx, c.Client, id)
	if err != nil {
		return o, err
	}
	for line := range strings.Lines(log) {
		line = strings.TrimSuffix(line, "\n")
		if (p.lines == nil && len(p.spec.Outputs) == 0) || (p.lines != nil && p.lines.MatchString(line)) {
			o.lines = append(o.lines, line)
		}
	}
	if len(p.spec.Outputs) == 0 {
		return o, nil
	}
	dir, err := os.MkdirTemp(c.fleet.Dir(), "results")
	if err != nil {
		return o, err
	}
	defer os.RemoveAll(dir)
	if _, err := c.Fetch(ctx, id, dir); err != nil {
		return o, fmt.Errorf("fetch the outputs of task %d: %w", id, err)
	}
	o.files, err = digestFiles(os.DirFS(dir))
	return o, err
}

func digestFiles(dir fs.FS) (map[string]digest, error) {
	files := map[string]digest{}
	return files, fs.WalkDir(dir, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		file, err := dir.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		hash := sha256.New()
		_, err = io.Copy(hash, file)
		files[path] = digest(hash.Sum(nil))
		return err
	})
}

// differenceFrom words the first difference, or returns "" if there is none.
func (o output) differenceFrom(unmoved output) string {
	for _, name := range slices.Sorted(maps.Keys(unmoved.files)) {
		if got, there := o.files[name]; !there {
			return fmt.Sprintf("it left no file %q", name)
		} else if got != unmoved.files[name] {
			return fmt.Sprintf("its file %q differs from that of the unmoved run", name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(o.files)) {
		if _, there := unmoved.files[name]; !there {
			return fmt.Sprintf("it left a file %q, and the unmoved run did not", name)
		}
	}
	for i := range max(len(o.lines), len(unmoved.lines)) {
		if i >= min(len(o.lines), len(unmoved.lines)) || o.lines[i] != unmoved.lines[i] {
			return fmt.Sprintf("it printed %s where the unmoved run printed %s", quoteLine(o.lines, i), quoteLine(unmoved.lines, i))
		}
	}
	return ""
}

func quoteLine(lines []string, i int) string {
	if i >= len(lines) {
		return "nothing more"
	}
	return fmt.Sprintf("%.120q", lines[i])
}

// compare sets a task's output beside that of the unmoved run.
func (p *program) compare(ctx context.Context, c *cluster, id scheduler.TaskID, name string) (*Comparison, error) {
	task, err := c.Status(ctx, id)
	if err != nil || task.State != string(scheduler.Succeeded) {
		return &Comparison{Task: id, Name: name, Difference: "it has not succeeded"}, err
	}
	got, err := p.read(ctx, c, id)
	difference := got.differenceFrom(p.unmoved)
	return &Comparison{Task: id, Name: name, Same: difference == "", Difference: difference}, err
}

func lastWords(ctx context.Context, c *cluster, id scheduler.TaskID) string {
	log, _ := readLog(ctx, c.Client, id) // the outcome is reason enough
	if log = strings.TrimSpace(log); log == "" {
		return "it printed nothing"
	}
	return fmt.Sprintf("its last line is %.200q", log[strings.LastIndexByte(log, '\n')+1:])
}
