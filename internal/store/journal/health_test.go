package journal

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/metaharness/metaharness/internal/base/filelock"
	"github.com/metaharness/metaharness/internal/dev/testkit"
)

func TestARunningWriterFollowsTheJournalThatIsInPlace(t *testing.T) {
	for name, change := range map[string]func(fixture) error{
		"removed":            func(f fixture) error { return os.RemoveAll(f.dir) },
		"removed with a key": func(f fixture) error { return os.RemoveAll(f.state()) },
		"moved":              func(f fixture) error { return os.Rename(f.dir, f.dir+".old") },
		"moved with its key": func(f fixture) error { return os.Rename(f.state(), f.state()+".old") },
		"begun anew": func(f fixture) error {
			testkit.Must(f.T, os.RemoveAll(f.state()))
			return f.add(Entry{})
		},
		"put back as a copy": func(f fixture) error {
			testkit.Must(f.T, os.Rename(f.dir, f.dir+".old"))
			return os.CopyFS(f.dir, os.DirFS(f.dir+".old"))
		},
		"without hashes": func(f fixture) error { return os.Remove(filepath.Join(f.dir, hashesName)) },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, 1)
			running := f.observer()
			testkit.Must(t, running.Commit(Entry{}))
			testkit.Must(t, change(f))
			testkit.Must(t, running.Commit(Entry{Call: "after"}))
			f.finds(Trust{}, "")
			if calls := f.calls(); len(calls) == 0 || calls[len(calls)-1] != "after" {
				t.Errorf("the calls are %v", calls)
			}
		})
	}
}

func TestAnAppendAndADiagnosisNameTheSameCauseAndFix(t *testing.T) {
	for _, c := range []struct {
		cause, fix string
		harm       func(fixture)
	}{
		{"journal.key is gone", "log rotate", func(f fixture) { testkit.Must(f.T, os.Remove(KeyFile(f.state()))) }},
		{"journal.key is damaged", "log rotate", func(f fixture) { f.write("../journal.key", nil) }},
		{"signed by another key", "log rotate", func(f fixture) {
			f.write("../journal.key", newFixture(f.T, 1).read("../journal.key"))
		}},
		{"its checkpoint is gone", "log rotate", func(f fixture) { f.write(checkpointName, nil) }},
		{"its checkpoint: it is not signed", "log rotate", func(f fixture) { f.write(checkpointName, []byte("x")) }},
		{"neither its entries nor its hashes", "log rotate", func(f fixture) {
			f.write(EntriesName, f.read(EntriesName)[:40])
			f.write(hashesName, f.read(hashesName)[:40])
		}},
		{"not a plain file", "remove it", func(f fixture) {
			testkit.Must(f.T, os.Remove(filepath.Join(f.dir, EntriesName)))
			testkit.Must(f.T, os.Symlink(os.DevNull, filepath.Join(f.dir, EntriesName)))
		}},
		{"not a directory", "XDG_STATE_HOME", func(f fixture) {
			testkit.Must(f.T, os.RemoveAll(f.dir))
			f.write("", nil)
		}},
		{"stopped", "kill -CONT", func(f fixture) { f.holder(filelock.Stopped) }},
	} {
		t.Run(c.cause, func(t *testing.T) {
			f := newFixture(t, 1)
			running := f.observer()
			testkit.Must(t, running.Append(Entry{}))
			if fault := Diagnose(f.env); fault != nil {
				t.Fatal(fault)
			}
			c.harm(f)
			fault := Diagnose(f.env)
			if fault == nil || !strings.Contains(fault.Problem, c.cause) || !strings.Contains(fault.Fix, c.fix) {
				t.Fatalf("the diagnosis is %v", fault)
			}
			if err := running.Append(Entry{}); err == nil || err.Error() != fault.Error() {
				t.Fatalf("an append gave %v, and the diagnosis is %v", err, fault)
			}
			if c.fix == "log rotate" {
				f.rotate()
				testkit.Must(t, running.Append(Entry{}))
				f.finds(Trust{}, "")
			}
		})
	}
}

func TestADiagnosisMakesNoJournal(t *testing.T) {
	f := newFixture(t, 0)
	if fault := Diagnose(f.env); fault != nil {
		t.Fatal(fault)
	}
	if made, err := os.ReadDir(filepath.Dir(f.state())); err != nil || len(made) > 0 {
		t.Errorf("%v, %v", made, err)
	}
}
