package jobfile

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drover-sched/drover/actors/api"
	"github.com/drover-sched/drover/actors/client"
	"github.com/drover-sched/drover/checkpoint/files"
)

// Prepare does all that needs no cluster. A job without inputs gives nil for them.
func (j *Job) Prepare(ctx context.Context) (api.Submission, *client.Inputs, error) {
	submission, err := j.Submission()
	if err != nil {
		return submission, nil, err
	}
	paths, err := j.InputPaths()
	if err != nil || paths == nil {
		return submission, nil, err
	}
	inputs, err := client.ReadInputs(ctx, paths, j.Exclude)
	if err == nil {
		submission.Spec.Inputs = inputs.Digest
	}
	return submission, inputs, err
}

// InputPaths returns the files and directories that the task's directory starts
// with, each under its base name.
func (j *Job) InputPaths() ([]string, error) {
	keep, err := files.Exclude(j.Exclude...)
	if err != nil {
		return nil, err
	}
	var paths []string
	for _, input := range j.Inputs {
		named, err := expand(input, keep)
		if err != nil {
			return nil, err
		}
		paths = append(paths, named...)
	}
	if name := j.localProgram(); name != "" && !slices.ContainsFunc(paths, func(path string) bool { return filepath.Base(path) == name }) {
		paths = append(paths, j.resolve(name))
	}
	return paths, nil
}

// expand returns the paths that one input stands for: itself, the matches of a
// pattern in its last part or, if that is a dot, the contents of its folder.
func expand(input string, keep files.Filter) ([]string, error) {
	folder, pattern := filepath.Split(input)
	_, missing := os.Stat(input)
	switch {
	case pattern == "." && missing == nil:
		pattern = "*"
	case missing == nil:
		return []string{input}, nil
	}
	// The folder stays out of the pattern, where a bracket in its name would be misread.
	matches, _ := fs.Glob(os.DirFS(filepath.Clean(folder)), pattern) // a bad pattern matches nothing
	if missing != nil && matches == nil {
		return nil, fmt.Errorf("cannot read an input: %w; check the path", missing)
	}
	var paths []string
	for _, name := range matches {
		// A dangling link or a socket is skipped, since it was not asked for by name.
		if info, err := os.Stat(folder + name); err == nil && (info.IsDir() || info.Mode().IsRegular()) && keep(name, info.IsDir()) {
			paths = append(paths, folder+name)
		}
	}
	return paths, nil
}

// localProgram returns NAME if the command begins with ./NAME and that file is
// here. In a directory of its own, the task could not start without it.
func (j *Job) localProgram() string {
	words := []string(j.Command)
	if len(words) == 3 && words[0] == "sh" && words[1] == "-c" {
		words = strings.Fields(words[2])
	}
	if j.Cwd != "" || len(words) == 0 {
		return ""
	}
	name, local := strings.CutPrefix(words[0], "./")
	if info, err := os.Stat(j.resolve(name)); !local || strings.Contains(name, "/") || err != nil || !info.Mode().IsRegular() {
		return ""
	}
	return name
}
