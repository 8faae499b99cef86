//go:build realdata

package trace

import (
	"maps"
	"math"
	"os"
	"path/filepath"
	"testing"
)

// The figures were counted apart from this package, with awk and Python.
func TestPublicWorkloadsLoad(t *testing.T) {
	data := os.Getenv("DROVER_DATA")
	if data == "" {
		t.Fatal("set DROVER_DATA to the data folder")
	}
	for _, want := range []struct {
		file, format      string
		rows, tasks       int
		runtime, coreTime float64
		dropped           map[string]int
	}{
		{"hybrid/tasks.swf", "swf", 7850, 7850, 40510146, 40510146, nil},
		{"swf/LCG-2005.swf.gz", "swf", 188041, 187520, 1502530759, 1502530759, map[string]int{zeroTime: 521}},
		{"swf/NASA-iPSC-1993-3.1-cln.swf.gz", "swf", 18239, 18066, 13950781, 474238015, map[string]int{zeroTime: 173}},
		{"swf/hpc2n-slice.swf", "swf", 3170, 3145, 31853357, 503655194, map[string]int{noRuntime: 25}},
		{"batsim/medium_late.json", "batsim", 801, 801, 121280.007, 256450.464, nil},
		{"batsim/easy_jobs.csv", "csv", 801, 801, 121280.007, 256450.464, nil},
		{"sacct/sacct-1.txt", "sacct", 5, 2, 12822, 25627, map[string]int{jobStep: 3}},
		{"sacct/sacct-2.txt", "sacct", 5, 2, 12822, 25627, map[string]int{jobStep: 3}},
		{"pods/openb_pod_list_default.csv", "csv", 8152, 7255, 210028342, 2513058351, map[string]int{noRuntime: 897}},
	} {
		loaded, err := Load(filepath.Join(data, want.file))
		if err != nil {
			t.Fatal(err)
		}
		got := loaded.Summary()
		if got.Format != want.format || got.Rows != want.rows || got.Tasks != want.tasks || !maps.Equal(got.Dropped, want.dropped) ||
			math.Abs(got.Runtime-want.runtime) > 1e-3 || math.Abs(got.CoreTime-want.coreTime) > 1e-3 {
			t.Errorf("got %+v\nwant %+v", got, want)
		}
	}
}
