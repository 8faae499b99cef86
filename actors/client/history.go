package client

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"

	"github.com/drover-sched/drover/actors/api"
	"github.com/drover-sched/drover/scheduler"
)

// History returns the retained records from a position on (0 is the start), and
// the position that follows.
func (c *Client) History(ctx context.Context, from uint64) ([]scheduler.Record, uint64, error) {
	return c.history(ctx, repeatable, fmt.Sprintf("/history?from=%d", from))
}

// FollowHistory hands to each, in batches, the records from a position on as they
// are committed. It returns when each fails or ctx ends.
func (c *Client) FollowHistory(ctx context.Context, from uint64, each func([]scheduler.Record) error) error {
	for {
		records, next, err := c.history(ctx, enduring, fmt.Sprintf("/history?follow&from=%d", from))
		if err != nil {
			return err
		}
		if err := each(records); err != nil {
			return err
		}
		from = next
	}
}

func (c *Client) history(ctx context.Context, how persistence, path string) (records []scheduler.Record, next uint64, err error) {
	err = c.stream(ctx, how, func() string { return path }, func(answer *http.Response) (err error) {
		records = nil
		if next, err = strconv.ParseUint(answer.Header.Get(api.NextHeader), 10, 64); err != nil {
			return err
		}
		for lines := bufio.NewReaderSize(answer.Body, 64<<10); ; {
			line, err := lines.ReadBytes('\n')
			if errors.Is(err, io.EOF) && len(line) == 0 {
				return nil
			} else if err != nil {
				return err
			}
			var record scheduler.Record
			if err := record.UnmarshalJSON(line); err != nil { // a Decoder would scan it twice more
				return err
			}
			records = append(records, record)
		}
	})
	return records, next, err
}
