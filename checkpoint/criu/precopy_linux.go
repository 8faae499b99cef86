package criu

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/zeebo/xxh3"
)

// precopyName is the file among the images that holds the pages of a Precopy.
const precopyName = "precopy"

// A Precopy is a copy of a task's memory that was taken while the task ran, and so
// can be sent ahead of its dump. It need not be consistent or complete: the dump
// refers to it only for pages that it finds there by their content.
type Precopy struct {
	hashes []xxh3.Uint128       // of the pages in the file
	index  map[xxh3.Uint128]int // into hashes
}

// A probe is a page of a Precopy that is read again, to see whether it has changed.
type probe struct {
	pid  int
	page span
	hash xxh3.Uint128
}

// NewPrecopy copies the private memory of the task under the shim with the given
// process id to the directory images, replacing all that was there. Pass the result
// to [Dump]. It is nil, and the directory gone, after an error and where the copy
// would be of no use.
func NewPrecopy(ctx context.Context, shim int, images string) (*Precopy, error) {
	p := &Precopy{}
	var probes []probe
	err := emptyDir(images)
	if err == nil {
		err = create(filepath.Join(images, precopyName), func(file io.Writer) (err error) {
			probes, err = p.write(ctx, file, descendants(shim))
			return err
		})
	}
	if err != nil || !worthSending(probes) {
		return nil, errors.Join(err, os.RemoveAll(images))
	}
	p.buildIndex()
	return p, nil
}

func (p *Precopy) buildIndex() {
	p.index = make(map[xxh3.Uint128]int, len(p.hashes))
	for page := len(p.hashes) - 1; page >= 0; page-- { // a run of equal pages is found at its start
		p.index[p.hashes[page]] = page
	}
}

// write copies the processes' memory to file. It returns no probes for a task that
// cannot use a precopy.
func (p *Precopy) write(ctx context.Context, file io.Writer, pids []int) ([]probe, error) {
	var probes []probe
	out, buffer := bufio.NewWriterSize(file, chunkSize), make([]byte, chunkSize)
	for _, pid := range pids {
		mappings, hugetlb := anonymousMappings(pid)
		if hugetlb { // criu cannot restore these from a stream
			return nil, nil
		}
		more, err := p.writeProcess(ctx, out, pid, mappings, buffer)
		if err != nil {
			return nil, err
		}
		probes = append(probes, more...)
	}
	return probes, out.Flush()
}

func (p *Precopy) writeProcess(ctx context.Context, out io.Writer, pid int, mappings []span, buffer []byte) ([]probe, error) {
	memory := openMemory(pid)
	defer memory.close()
	var probes []probe
	for chunk := range resident(pid, mappings) {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		content := memory.read(chunk, buffer)
		for at := 0; at < len(content); at += pageSize {
			p.hashes = append(p.hashes, xxh3.Hash128(content[at:][:pageSize]))
			if len(p.hashes)%probeEvery == 1 {
				probes = append(probes, probe{pid, span{chunk.start + at, pageSize}, p.hashes[len(p.hashes)-1]})
			}
		}
		if _, err := out.Write(content); err != nil {
			return nil, err
		}
	}
	return probes, nil
}

// probeEvery is odd, so that the probes do not fall in step with an array's rows.
const probeEvery = 61

// fewProbes stand for about 4 MiB, which costs next to nothing to send twice.
const fewProbes = 16

// worthSending judges only by enough probes, since a few would decide by chance.
func worthSending(probes []probe) bool {
	return len(probes) > 0 && (len(probes) < fewProbes || mostlyCurrent(probes))
}

// mostlyCurrent is false for a task that has rewritten half of its memory already.
// It would be sent twice, for a pause that is hardly shorter.
func mostlyCurrent(probes []probe) bool {
	current, buffer := 0, make([]byte, pageSize)
	for _, p := range probes {
		memory := openMemory(p.pid)
		if xxh3.Hash128(memory.read(p.page, buffer)) == p.hash {
			current++
		}
		memory.close()
	}
	return 2*current > len(probes)
}

// find returns the number of a page with the given content. It tries guess first,
// which is quicker and keeps runs of pages together.
func (p *Precopy) find(content []byte, guess int) (page int, found bool) {
	hash := xxh3.Hash128(content)
	if guess < len(p.hashes) && p.hashes[guess] == hash {
		return guess, true
	}
	page, found = p.index[hash]
	return page, found
}
