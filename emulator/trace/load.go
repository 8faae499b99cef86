package trace

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/klauspost/compress/gzip"

	"github.com/drover-sched/drover/emulator/rundir"
	"github.com/drover-sched/drover/internal/sheet"
)

// maxText bounds a trace's size once it is unpacked: about ten million jobs.
const maxText = 1 << 30

const giveATrace = "give an SWF log, sacct output, a Batsim workload, a CSV file or a run directory"

// Load reads the trace at path. It tells the format from the content.
func Load(path string) (*Trace, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return loadRun(path)
	}
	t, err := load(path)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok && pathErr.Path == path {
		err = fmt.Errorf("%w; %s", pathErr.Err, giveATrace)
	}
	if err != nil {
		return nil, fmt.Errorf("trace %s: %w", path, err)
	}
	return t, nil
}

func loadRun(dir string) (*Trace, error) {
	run, err := rundir.Read(dir)
	if err != nil {
		return nil, err
	}
	t := newTrace()
	t.readRun(run)
	if err := t.finish(); err != nil {
		return nil, fmt.Errorf("trace %s: %w", dir, err)
	}
	return t, nil
}

func load(path string) (*Trace, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	text, err := readText(file, info.Size())
	if err != nil {
		return nil, err
	}
	return parse(text)
}

func readText(file io.Reader, size int64) (string, error) {
	buffered := bufio.NewReaderSize(file, 1<<16)
	var content io.Reader = buffered
	if magic, _ := buffered.Peek(2); string(magic) == "\x1f\x8b" {
		unzipped, err := gzip.NewReader(buffered)
		if err != nil {
			return "", fmt.Errorf("%w; copy or download it again", err)
		}
		content = unzipped
	}
	text, err := sheet.ReadText(content, size, maxText+1)
	switch {
	case errors.As(err, new(*fs.PathError)):
		return "", err
	case err != nil:
		return "", fmt.Errorf("it is damaged or cut short (%w); copy or download it again", err)
	case len(text) > maxText:
		return "", errors.New("it holds more than 1 GiB of text; split it by time")
	}
	return text, nil
}

func parse(text string) (*Trace, error) {
	t := newTrace()
	var err error
	if strings.HasPrefix(strings.TrimSpace(text), "{") {
		err = t.readBatsim(text)
	} else if header := findHeader(text); header != nil {
		err = t.readTable(header)
	} else {
		err = t.readSWF(text)
	}
	if err != nil {
		return nil, err
	}
	return t, t.finish()
}
