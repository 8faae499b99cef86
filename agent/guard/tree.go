package guard

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// freezePatience bounds the wait for a process in an uninterruptible sleep, which
// will stop before it runs another instruction.
const freezePatience = 200 * time.Millisecond

// CheckProc returns an error unless /proc shows this process's own tree.
func CheckProc() error {
	pid := strconv.Itoa(os.Getpid())
	if self, _ := os.Readlink("/proc/self"); self != pid {
		return fmt.Errorf("/proc does not show this process as %s; an agent needs Linux, with a /proc of its own PID namespace", pid)
	}
	if _, err := os.Stat("/proc/thread-self/children"); err != nil {
		return fmt.Errorf("%w; an agent needs a kernel with CONFIG_PROC_CHILDREN", err)
	}
	return nil
}

// procFile returns nothing for a process that has ended.
func procFile(pid int, name string) []byte {
	text, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/" + name)
	return text
}

// descendants lists the processes below root, each after its parent.
func descendants(root int) []int {
	tree := []int{root}
	for i := 0; i < len(tree); i++ {
		threads, _ := os.ReadDir("/proc/" + strconv.Itoa(tree[i]) + "/task")
		for _, thread := range threads {
			for field := range bytes.FieldsSeq(procFile(tree[i], "task/"+thread.Name()+"/children")) {
				if child, err := strconv.Atoi(string(field)); err == nil {
					tree = append(tree, child)
				}
			}
		}
	}
	return tree[1:]
}

func signalTree(sig syscall.Signal) {
	for _, pid := range descendants(os.Getpid()) {
		_ = syscall.Kill(pid, sig)
	}
}

// freezeTree stops every descendant. A process can fork until it has stopped, so
// the tree is frozen only when a pass that began with all stopped finds no more.
func freezeTree() {
	seen := map[int]bool{}
	settled := false
	for giveUp := Now() + freezePatience; ; time.Sleep(time.Millisecond) {
		grew, running := false, false
		for _, pid := range descendants(os.Getpid()) {
			_ = syscall.Kill(pid, syscall.SIGSTOP)
			grew, seen[pid] = grew || !seen[pid], true
			running = running || !strings.Contains("TtZX", readStat(pid).state)
		}
		if !grew && (settled || Now() > giveUp) {
			return
		}
		settled = !running
	}
}

// stat is part of /proc/PID/stat. It is zero for a process that has gone.
type stat struct {
	state   string
	session int
	started uint64
	rss     int64
	ticks   int64 // of processor time, with those of the children that it has waited for
}

func readStat(pid int) stat { return parseStat(procFile(pid, "stat")) }

func parseStat(text []byte) stat {
	// The fields follow the command's name, which may hold anything.
	fields := strings.Fields(string(text[bytes.LastIndexByte(text, ')')+1:]))
	if len(fields) < 22 {
		return stat{}
	}
	s := stat{state: fields[0]}
	s.session, _ = strconv.Atoi(fields[3])
	for _, field := range fields[11:15] {
		ticks, _ := strconv.ParseInt(field, 10, 64)
		s.ticks += ticks
	}
	s.started, _ = strconv.ParseUint(fields[19], 10, 64)
	pages, _ := strconv.ParseInt(fields[21], 10, 64)
	s.rss = pages * int64(os.Getpagesize())
	return s
}

// exceeds reports whether the processes hold more than limit bytes that the kernel
// cannot drop. Resident sizes are cheap to read, but count shared and file pages
// in full, so they can only acquit.
func exceeds(pids []int, limit int64) bool {
	var resident, held int64
	for _, pid := range pids {
		resident += readStat(pid).rss
	}
	if resident <= limit {
		return false
	}
	for _, pid := range pids {
		rollup := procFile(pid, "smaps_rollup")
		held += (counter(rollup, "Pss:") - counter(rollup, "Pss_File:")) << 10
	}
	return held > limit
}

// counter returns the number that follows key in one of the kernel's tables, or 0.
func counter(table []byte, key string) int64 {
	for line := range strings.Lines(string(table)) {
		if fields := strings.Fields(line); len(fields) > 1 && fields[0] == key {
			n, _ := strconv.ParseInt(fields[1], 10, 64)
			return n
		}
	}
	return 0
}
