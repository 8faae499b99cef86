package criu

import (
	"encoding/binary"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// These functions look at processes that may be running. What has ended or been
// unmapped meanwhile is left out, and is no error.

// chunkSize is how much memory is handled at once. It fits in a core's cache.
const chunkSize = 256 << 10

var pageSize = os.Getpagesize()

// A span is a range of addresses.
type span struct{ start, length int }

func children(pid int) []int {
	var pids []int
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		text, _ := os.ReadFile(list)
		for field := range strings.FieldsSeq(string(text)) {
			if child, err := strconv.Atoi(field); err == nil {
				pids = append(pids, child)
			}
		}
	}
	return pids
}

// descendants returns the processes below pid, each before its parent.
func descendants(pid int) []int {
	var pids []int
	for _, child := range children(pid) {
		pids = append(append(pids, descendants(child)...), child)
	}
	return pids
}

// anonymousMappings returns the mappings that hold pages of the process's own, and
// whether any mapping is of hugetlb pages.
func anonymousMappings(pid int) (mappings []span, hugetlb bool) {
	// A page is found by an entry of 8 bytes, so in a sparser mapping the search
	// would read more than the copy. A sanitizer maps terabytes.
	const sparsest = 512
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/smaps", pid))
	var start, end int
	for line := range strings.Lines(string(text)) {
		switch key, rest, _ := strings.Cut(line, " "); {
		case !strings.HasSuffix(key, ":"):
			_, _ = fmt.Sscanf(key, "%x-%x", &start, &end) // fails only above the addresses of user space
		case key == "Anonymous:":
			var kiB int
			if _, _ = fmt.Sscan(rest, &kiB); kiB > 0 && kiB<<10 >= (end-start)/sparsest {
				mappings = append(mappings, span{start, end - start})
			}
		case key == "VmFlags:":
			hugetlb = hugetlb || strings.Contains(" "+rest, " ht ")
		}
	}
	return mappings, hugetlb
}

// resident yields the anonymous pages of mappings that are in memory, in spans of at
// most chunkSize. Reading any other page would bring it into the dump.
func resident(pid int, mappings []span) iter.Seq[span] {
	const entrySize, present, fileOrShared = 8, 1 << 63, 1 << 61 // see proc_pid_pagemap(5)
	return func(yield func(span) bool) {
		pagemap, err := os.Open(fmt.Sprintf("/proc/%d/pagemap", pid))
		if err != nil {
			return
		}
		defer pagemap.Close()
		entries := make([]byte, chunkSize/pageSize*entrySize)
		for _, m := range mappings {
			for start, end := m.start, m.start+m.length; start < end; start += chunkSize {
				n, _ := pagemap.ReadAt(entries[:min(chunkSize, end-start)/pageSize*entrySize], int64(start/pageSize*entrySize))
				run := span{start: start}
				for at := 0; at <= n; at += entrySize {
					if at < n && binary.NativeEndian.Uint64(entries[at:])&(present|fileOrShared) == present {
						run.length += pageSize
						continue
					}
					if run.length > 0 && !yield(run) {
						return
					}
					run = span{start: run.start + run.length + pageSize}
				}
			}
		}
	}
}

// memory reads a process's memory. process_vm_readv would be quicker, but it pins
// pages, and so gives the process its own copy of each that it shares since a fork.
type memory struct{ file *os.File } // nil if the process has ended

func openMemory(pid int) memory {
	file, _ := os.Open(fmt.Sprintf("/proc/%d/mem", pid))
	return memory{file}
}

func (m memory) close() { _ = m.file.Close() }

// read returns the pages at the start of s that can be read, in buffer.
func (m memory) read(s span, buffer []byte) []byte {
	n, _ := m.file.ReadAt(buffer[:s.length], int64(s.start))
	return buffer[:n-n%pageSize]
}
