package trace

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
)

// The same three jobs in each format.
const (
	asCSV = `name,submit,runtime,cores,estimate
1,2024-03-14T09:00:00,5400,4,7200
2,2024-03-14T09:30:00,90,16,600
3,2024-03-15T09:00:00,86400,1,90000
`
	asSWF = `; Columns: job, submit, wait, runtime
1 100 -1 5400 4 -1 -1 4 7200 -1 1 1 1 1 1 1 -1 -1
2 1900 -1 90 -1 12.5 -1 16 600 -1 1 1 1 1 1 1 -1 -1
3 86500 -1 86400 1 -1 -1 2 90000 -1 1 1 1 1 1 1 -1 -1
`
	asSacct = `JobID|JobName|Submit|Elapsed|Timelimit|State|AllocCPUS|SubmitLine
1|align|2024-03-14T09:00:00|01:30:00|02:00:00|COMPLETED|4|sbatch a.sh
2|fold|2024-03-14T09:30:00|01:30|10:00|CANCELLED by 7|16|sbatch f.sh
3|plot|2024-03-15T09:00:00|1-00:00:00|1-01:00:00|FAILED|1|sbatch p.sh
`
	asBatsim = `{"jobs": [
{"id": "3", "subtime": 86410, "walltime": 90000, "res": 1, "profile": "day"},
{"id": 1, "subtime": 10, "walltime": 7200, "res": 4, "profile": 5400},
{"id": 2, "subtime": 1810, "walltime": 600, "res": 16, "profile": "short"}],
"profiles": {"day": {"delay": 86400}, "5400": {"delay": 5400}, "short": {"delay": 90}}}
`
)

var threeJobs = []Task{
	{Name: "1", Runtime: 90 * time.Minute, Estimate: 2 * time.Hour, Cores: 4},
	{Name: "2", Submit: 30 * time.Minute, Runtime: 90 * time.Second, Estimate: 10 * time.Minute, Cores: 16},
	{Name: "3", Submit: 24 * time.Hour, Runtime: 24 * time.Hour, Estimate: 25 * time.Hour, Cores: 1},
}

var formats = map[string]string{"csv": asCSV, "swf": asSWF, "sacct": asSacct, "batsim": asBatsim}

func loadText(t *testing.T, text string) (*Trace, error) {
	path := filepath.Join(t.TempDir(), "jobs")
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return Load(path)
}

// wantThreeJobs requires a text to hold the three jobs, and no other rows but those dropped.
func wantThreeJobs(t *testing.T, name, text string, dropped map[string]int) *Trace {
	t.Helper()
	got, err := loadText(t, text)
	if err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	if !slices.Equal(got.Tasks, threeJobs) || !maps.Equal(got.Dropped, dropped) || !addsUp(got) {
		t.Errorf("%s: got %+v", name, got)
	}
	return got
}

func addsUp(t *Trace) bool {
	rows := len(t.Tasks)
	for _, count := range t.Dropped {
		rows += count
	}
	return rows == t.Rows
}

func replace(text string, pairs ...string) string { return strings.NewReplacer(pairs...).Replace(text) }

func gzipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return out.String()
}

func TestEveryFormatInEveryEncoding(t *testing.T) {
	for format, text := range formats {
		utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		for name, saved := range map[string]string{
			"clean": text, "Windows": "\ufeff" + replace(text, "\n", "\r\n"), "Macintosh": replace(text, "\n", "\r"),
			"UTF-16": utf16, "gzip": gzipped(text), "blank lines": "\n" + replace(text, "\n", "\n  \n"), "no last newline": strings.TrimSpace(text),
		} {
			if got := wantThreeJobs(t, format+", "+name, saved, nil); got.Format != format {
				t.Errorf("%s, %s: taken for %s", format, name, got.Format)
			}
		}
	}
}

func TestTablesAsPeopleSaveThem(t *testing.T) {
	header, _, _ := strings.Cut(asCSV, "\n")
	for name, text := range map[string]string{
		"semicolons":     replace(asCSV, ",", ";", "5400", "5400,0"),
		"tabs":           replace(asCSV, ",", "\t"),
		"padding":        replace(asCSV, ",", " , ", "\n", ",,\n"),
		"titles":         "Jobs of March, all users\n,,,,\n" + asCSV,
		"joined files":   replace(asCSV, "\n3,", "\n"+header+"\n3,"),
		"other headings": replace(asCSV, header, "Job ID,Submit Time,Duration (s),CPUs,WALLTIME"),
		"units":          replace(asCSV, "runtime", "runtime_min", "5400", "90", ",90,", ",1.5,", "86400", "1440"),
		"clock times":    replace(asCSV, "5400", "1:30:00", ",90,", ",1m 30s,", "86400", "1-00:00:00"),
		"US dates":       replace(asCSV, "2024-03-14T09", "3/14/2024 9", "2024-03-15T09:00:00", "3/15/2024 9:00 AM"),
		"day first":      replace(asCSV, "2024-03-14T", "12/03/2024 ", "2024-03-15T", "13/03/2024 "),
		"German dates":   replace(asCSV, "2024-03-14T", "14.03.2024 ", "2024-03-15T", "15.03.2024 "),
		"time zones":     replace(asCSV, "09:00:00,5400", "10:00:00+01:00,5400", "09:30:00", "09:30:00Z"),
		"start and end":  "id,submit,start,end,cores,estimate\n1,5,10,5410,4,7200\n2,1805,2000,2090,16,600\n3,86405,86405,172805,1,90000\n",
	} {
		wantThreeJobs(t, name, text, nil)
	}
}

func TestEveryDroppedRowHasItsReason(t *testing.T) {
	const rest = " -1 -1 -1 -1 -1 1 1 1 1 1 1 -1 -1\n"
	wantThreeJobs(t, "swf", asSWF+"4 0 0 -1 1"+rest+"5 0 0 0 1"+rest+"6 -1 0 9 1"+rest+"7 0 0 9 -1"+rest,
		map[string]int{noRuntime: 1, zeroTime: 1, noSubmit: 1, noCores: 1})
	wantThreeJobs(t, "csv", asCSV+"4,2024-03-16,n/a,1,\nTotal,2024-03-16,91890,21,97800\n", map[string]int{noRuntime: 1, totals: 1})
	wantThreeJobs(t, "sacct", asSacct+"3.batch|batch|2024-03-15T09:00:00|01:00||FAILED|1|\n3_1.0|a|Unknown|01:00||FAILED|1|\n"+
		"4|late|2024-03-16T09:00:00|05:00|10:00|RUNNING|1|\n5_[1-9]|queued|2024-03-16T09:00:00|00:00|10:00|PENDING|1|\n",
		map[string]int{jobStep: 2, stillRunning: 1, zeroTime: 1})
	wantThreeJobs(t, "batsim", replace(asBatsim, `"jobs": [`, `"jobs": [{"profile": "lost"}, {"profile": "mpi"}, {"profile": "day"},`, `"day": {`, `"mpi": {}, "day": {`),
		map[string]int{noProfile: 1, notADelay: 1, noSubmit: 1})
}

func TestJobNamedTotalIsAJob(t *testing.T) {
	if got, err := loadText(t, asCSV+"total,2024-03-16,60,1,\n"); err != nil || len(got.Tasks) != 4 {
		t.Fatalf("got %+v, %v", got, err)
	}
}

func TestSacctTextWithSeparatorsAndLineBreaks(t *testing.T) {
	wantThreeJobs(t, "separator in a name", replace(asSacct, "align", "zcat|align|sort"), nil)
	wantThreeJobs(t, "separator in a command", replace(asSacct, "sbatch f.sh", "sbatch --wrap 'a | b'"), nil)
	got := wantThreeJobs(t, "both", replace(asSacct, "align", "a|b", "sbatch f.sh", "sbatch --wrap 'cd x\nmake | tee log\n42'"), nil)
	if len(got.Notes) != 1 || !strings.Contains(got.Notes[0], "2, the first is line 4") {
		t.Errorf("the joined lines are not reported: %q", got.Notes)
	}
	wantThreeJobs(t, "line break in a name", replace(asSacct, "fold", "fo\nld"), nil)
}

func TestMemoryAndGPUs(t *testing.T) {
	const sacct = "JobID|Submit|Elapsed|NCPUS|NNodes|ReqMem|AllocTRES\n1|2024-03-14T09:00:00|01:00|4|2|"
	for text, want := range map[string]Task{
		sacct + "2Gc|":                                       {Memory: 8 << 30},
		sacct + "2Gn|":                                       {Memory: 4 << 30},
		sacct + "500|":                                       {Memory: 500 << 20},
		sacct + "2G|cpu=4,mem=3G,gres/gpu=2":                 {Memory: 3 << 30, GPUs: 2},
		"submit,runtime,memory,gpus\n0,1,2GiB,0.5":           {Memory: 2 << 30, GPUs: 1},
		"submit,runtime,memory_mib\n0,1,64":                  {Memory: 64 << 20},
		"1 0 0 9 4 -1 7 4 -1 1024 1 1 1 1 1 1 -1 -1 \n; end": {Memory: 4 << 20},
	} {
		got, err := loadText(t, text)
		if err != nil || got.Tasks[0].Memory != want.Memory || got.Tasks[0].GPUs != want.GPUs {
			t.Errorf("%q: got %+v, %v", text, got, err)
		}
	}
}

func TestEstimatesThatRepeatTheRuntimeAreWithheld(t *testing.T) {
	got, err := loadText(t, "submit,runtime,estimate,cores\n0,60,60,1\n5,70,70,1\n")
	if err != nil || got.Tasks[0].Estimate != 0 || got.Tasks[1].Estimate != 0 || len(got.Notes) != 1 {
		t.Fatalf("got %+v, %v", got, err)
	}
}

func TestBadFilesNameTheLineAndTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"":                                           "holds no jobs",
		"Dear colleague\n":                           "line 1: \"Dear colleague\" is neither",
		gzipped(asCSV)[:40]:                          "damaged or cut short",
		asSWF + "4 5 6\n":                            "line 5: an SWF job has 18 fields and this has 3",
		replace(asSWF, "1900", "soon"):               `line 3: field 2 is "soon"`,
		"name,runtime,cores\na,1,1\n":                "line 1: no column gives the submit time",
		"submit,runtime,Runtime\n0,1,2\n":            "line 1: two columns are named",
		"submit,runtime\n0,-1\n":                     "none of its 1 rows can be replayed (no runtime: 1)",
		asCSV + "a,b,2024-03-16,1,1,1\n":             "line 5: the header has 5 fields and this has 6",
		asCSV + "4,17,1,1,1\n":                       "line 5: submit is \"17\", which mixes dates and numbers",
		asCSV + "a\"b,2024-03-16,1,1,1\n":            `line 5: bare "`,
		"submit,runtime\n01/02/2024,5\n":             "line 2: submit is \"01/02/2024\", which may have the day or the month first",
		"submit,runtime\n45365.375,5\n":              "line 2: submit is \"45365.375\", which may be a spreadsheet's number",
		"submit;runtime\n0;1.250\n":                  "line 2: runtime is \"1.250\", which may have decimals or thousands",
		"submit,runtime\n0,1:30\n":                   "line 2: runtime is \"1:30\", which may be hours and minutes",
		"submit,runtime,memory\n0,1,512\n":           "line 2: memory is \"512\", which has no unit",
		asSacct + "4|cut|2024-03-16T09:00:00\n":      "line 5: the header has 8 fields and this has 3",
		"   JobID   Elapsed\n-------- ---------\n":   "line 1: sacct cuts long values short",
		replace(asBatsim, `"res": 4`, `"res": "4x"`): "line 3: jobs.res cannot be a JSON string",
		replace(asBatsim, `"short"}]`, `"short"},]`): "line 4: invalid character",
	} {
		if _, err := loadText(t, text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestALongSWFLogReadsAsOneOnAnyNumberOfCores(t *testing.T) {
	const rows = 20_000
	var text strings.Builder
	var want []Task
	for i := range rows {
		fmt.Fprintf(&text, "%d %d -1 %d 1 -1 -1 1 -1 -1 1 1 1 1 1 1 -1 -1\n; a remark\n", i, i/3, (i+1)%7)
		if (i+1)%7 > 0 {
			want = append(want, Task{Name: strconv.Itoa(i), Submit: seconds(float64(i / 3)), Runtime: seconds(float64((i + 1) % 7)), Cores: 1})
		}
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for _, cores := range []int{1, 2, 7} {
		runtime.GOMAXPROCS(cores)
		got, err := parse(text.String())
		if err != nil {
			t.Fatal(err)
		}
		if !slices.Equal(got.Tasks, want) || got.Rows != rows || got.Dropped[zeroTime] != rows-len(want) {
			t.Errorf("on %d cores: %d tasks of %d rows, dropped %v; want %d in order", cores, len(got.Tasks), got.Rows, got.Dropped, len(want))
		}
		if _, err := parse(text.String() + "end\n"); err == nil || !strings.HasPrefix(err.Error(), "line 40001: an SWF job has 18 fields") {
			t.Errorf("on %d cores a bad last line gave %v", cores, err)
		}
	}
}

func TestSummary(t *testing.T) {
	s := wantThreeJobs(t, "csv", asCSV, nil).Summary()
	if s.Runtime != 91890 || s.CoreTime != 4*5400+16*90+86400 || s.MaxCores != 16 || s.PeakCores != 20 || s.Span != 2*86400 {
		t.Errorf("got %+v", s)
	}
}

func FuzzParse(f *testing.F) {
	for _, text := range formats {
		f.Add(text)
	}
	f.Add("submit;start;end;memory;;\n1/2/24;1/2/24;13/2/24;1GiB\n")
	f.Add("JobID|Comment|Submit|Elapsed|ReqMem|AllocTRES|\n1|a\nb|2024-03-14|1:00|2Gc|cpu=1K|\n")
	f.Fuzz(func(t *testing.T, text string) {
		got, err := parse(text)
		if err != nil {
			return
		}
		if !addsUp(got) || got.Tasks[0].Submit != 0 {
			t.Fatalf("got %+v", got)
		}
		var latest time.Duration
		for _, task := range got.Tasks {
			if task.Submit < latest || task.Runtime <= 0 || task.Cores < 1 || task.Estimate < 0 || task.Memory < 0 || task.GPUs < 0 {
				t.Fatalf("kept %+v", task)
			}
			latest = task.Submit
		}
	})
}
