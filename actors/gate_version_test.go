package actors

import (
	"bytes"
	"strings"
	"testing"
)

func TestANewerGreetingIsRefusedByName(t *testing.T) {
	if _, err := readGreeting(bytes.NewReader([]byte{99, 0, 0})); err == nil || !strings.Contains(err.Error(), "version 99") {
		t.Errorf("the error is %v", err)
	}
}
