package journal

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/drover-sched/drover/actors/credential"
)

func TestSalvageKeepsABeginningAndOwnsUpToTheRest(t *testing.T) {
	path, entries := filled(t)
	whole := must(os.ReadFile(path))
	shortened := 0
	for start := 0; start < len(whole); start += pageBytes {
		dir, content := t.TempDir(), slices.Clone(whole)
		clear(content[start:][:pageBytes])
		check(t, os.WriteFile(filepath.Join(dir, databaseName), content, 0o600))
		var machine list
		salvaged := must(salvage(dir, &machine))
		kept := machine.all()
		if !slices.Equal(kept, entries[:len(kept)]) {
			t.Fatalf("with a hole at %d, the entries are not a beginning of the journal", start)
		}
		if len(kept) < len(entries) {
			shortened++
			if !salvaged.Damaged {
				t.Errorf("with a hole at %d, entries are lost in silence", start)
			}
		}
	}
	if pages := len(whole) / pageBytes; shortened == 0 || shortened > pages-2 { // the headers hold no entry
		t.Errorf("%d of %d holes cost entries", shortened, pages)
	}
}

func TestRecoverKeepsTheOldJournal(t *testing.T) {
	path, entries := filled(t)
	before := must(os.ReadFile(path))
	config := Config{Dir: filepath.Dir(path), ID: "a", Advertise: "localhost:1", Key: credential.New()}
	var first, second list
	salvaged := must(Recover(config, &first, func() error { return nil }))
	if old := must(os.ReadFile(filepath.Join(salvaged.Old, databaseName))); !slices.Equal(old, before) || salvaged.Damaged || salvaged.Lost > 0 {
		t.Errorf("a whole journal gives %+v", salvaged)
	}
	must(salvage(config.Dir, &second)) // which now has a snapshot alone
	if !slices.Equal(second.all(), entries) {
		t.Errorf("%d of %d entries are in the new journal", len(second.all()), len(entries))
	}
}

func FuzzScavenge(f *testing.F) {
	f.Add([]byte("\x00\x00\x00\x00\x00\x00\x00\x00\x02\x00\x01\x00\x00\x00\x00\x00\x01\x00\x00\x00\x10\x00\x00\x00\x03\x00\x00\x00\xff\xff\xff\xfflog"))
	f.Fuzz(func(_ *testing.T, database []byte) { scavenge(database) })
}
