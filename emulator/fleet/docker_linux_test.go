//go:build docker

package fleet

import (
	"strings"
	"testing"
)

func TestFaultsInContainers(t *testing.T) { testFaults(openTest(t, Docker, t.TempDir())) }

func TestNetworkOfContainers(t *testing.T) { testNetwork(t, Docker) }

func TestDisksOfContainers(t *testing.T) { testDisks(t, Docker) }

func TestContainerFleetsLeaveEachOtherAlone(t *testing.T) { testNeighbours(t, Docker) }

func TestDynamicBinaryIsRefused(t *testing.T) {
	if err := checkStatic("/bin/ls"); err == nil || !strings.Contains(err.Error(), "CGO_ENABLED=0") {
		t.Fatal(err)
	}
}
