//go:build realdata

package scenario

import (
	"os"
	"path/filepath"
	"testing"
)

func TestPublishedFaultTraces(t *testing.T) {
	// Two of the 584 faults of the last strike a host that is down already.
	for name, want := range map[string]int{"bamboo-p3.csv": 167, "bamboo-g4dn.csv": 74, "infinitehbd-faults.json": 582} {
		if outages, err := loadOutages(filepath.Join(os.Getenv("DROVER_DATA"), "faults", name)); err != nil || len(outages) != want {
			t.Errorf("%s: %d outages, want %d; %v", name, len(outages), want, err)
		}
	}
}
