package cli

import (
	"os"
	"strings"
	"testing"

	"github.com/testcontainers/testcontainers-go"
)

func TestStartingDoesNotScanTheHostsProcesses(t *testing.T) {
	if value := os.Getenv("HOST_PROC"); value == os.DevNull {
		t.Fatal("/proc is still hidden")
	} else if value != "" {
		return // the user's own choice is left alone
	}
	// An id from a scan is a digest, and a random one is a UUID.
	if id := testcontainers.SessionID(); !strings.Contains(id, "-") {
		t.Errorf("testcontainers has derived the session id %s from a scan", id)
	}
}
