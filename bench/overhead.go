//go:build linux

package main

import (
	"errors"
	"fmt"
	"strconv"
	"time"
	"unsafe"

	"github.com/drover-sched/drover/checkpoint"
)

const (
	workVerb  = "work"
	workState = 256 * mib
	workHot   = 16 * mib
)

// work rewrites a hot set page by page for a time, and prints the nanoseconds
// that one pass took on average. "work DURATION true" has a safe point after each page.
func work(args []string) error {
	if len(args) != 2 {
		return errors.New("usage: work DURATION SAFEPOINTS")
	}
	span, spanErr := time.ParseDuration(args[0])
	safepoints, flagErr := strconv.ParseBool(args[1])
	w, err := checkpoint.Open(workState)
	if err := errors.Join(spanErr, flagErr, err); err != nil {
		return err
	}
	words := unsafe.Slice((*uint64)(unsafe.Pointer(&w.Bytes()[0])), workState/8)
	rewrite := func(words []uint64) {
		const pageWords = 4096 / 8
		for ; len(words) > 0; words = words[pageWords:] {
			carry := uint64(len(words))
			for i, word := range words[:pageWords] {
				carry = (carry+word)*0xD1342543DE82EF95 + 1
				words[i] = carry
			}
			if safepoints {
				w.Safepoint()
			}
		}
	}
	rewrite(words)
	began, passes := time.Now(), int64(0)
	for ; time.Since(began) < span; passes++ {
		rewrite(words[:workHot/8])
	}
	_, err = fmt.Println(time.Since(began).Nanoseconds() / max(passes, 1))
	return err
}

// overhead runs the work alone before and after it runs as a task, so that a
// drift in the host's speed cancels out.
func overhead(r *rig) ([]line, error) {
	span, every := pick(r, 32*time.Second, 3*time.Second), pick(r, 10*time.Second, time.Second)
	var before, task, after time.Duration
	if _, err := timed(r.command(r.self, workVerb, span/2, false), &before); err != nil {
		return nil, err
	}
	err := r.withCluster([]int{1, 1}, func(c *cluster) error {
		id, err := c.finish("--checkpoint", "live", "--every", every, "--", r.self, workVerb, span, true)
		if err != nil {
			return err
		}
		if _, err := timed(c.client("logs", id), &task); err != nil {
			return err
		}
		if _, err := output(c.client("export", r.path("run"))); err != nil {
			return err
		}
		if !fileHas(r.path("run", "history.jsonl"), `"checkpoint-stored"`) {
			return errors.New("the task stored no checkpoint")
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	_, err = timed(r.command(r.self, workVerb, span/2, false), &after)
	what := fmt.Sprintf("One pass of a worker with safe points and a checkpoint every %v, %s", every, workload{state: workState, hot: workHot})
	return []line{{what, took(task), "the same work alone", took((before + after) / 2).unless(err), atMost(1.02)}}, nil
}
