package api

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
)

func TestSpreadNeedsAMajority(t *testing.T) {
	down, gone := &LinkError{Err: errors.New("down")}, refuse(http.StatusGone, "gone")
	for servers, want := range map[string]error{
		"up": nil, "up up down": nil, "up up hung": nil, "up up gone": nil,
		"up down": down, "up down down": down, "down gone up": gone, "": ErrNoServers,
	} {
		synctest.Test(t, func(t *testing.T) {
			err := Spread(t.Context(), strings.Fields(servers), func(ctx context.Context, server string) error {
				if server == "hung" {
					<-ctx.Done()
					return ctx.Err()
				}
				return map[string]error{"down": down, "gone": gone}[server]
			})
			if !errors.Is(err, want) {
				t.Errorf("%q: err = %v, want %v", servers, err, want)
			}
		})
	}
}

func TestFullDiskHasItsOwnStatus(t *testing.T) {
	err := fmt.Errorf("store: %w", &os.PathError{Op: "write", Path: "x", Err: syscall.ENOSPC})
	if refusal := asRefusal(err); refusal.Status != http.StatusInsufficientStorage {
		t.Errorf("got %d %s", refusal.Status, refusal.Message)
	}
}
