package gossip

import (
	"strings"
	"testing"

	"github.com/hashicorp/memberlist"
)

func TestANewerMemberIsRefusedByName(t *testing.T) {
	if _, err := decodeLife(&memberlist.Node{Name: "1@a", Meta: []byte{99}}); err == nil || !strings.Contains(err.Error(), "version 99") {
		t.Errorf("the error is %v", err)
	}
}
