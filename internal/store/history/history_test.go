package history

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/metaharness/metaharness/internal/dev/testkit"
	"github.com/metaharness/metaharness/internal/store/record"
)

const (
	january  = "20260101-000000-aaaaaaaa"
	february = "20260201-000000-bbbbbbbb"
	march    = "20260301-000000-cccccccc"
)

// begin starts a record of 1,000 bytes.
func begin(t *testing.T, dir, id string) *record.Record {
	t.Helper()
	r, err := record.Create(filepath.Join(dir, id))
	testkit.Must(t, err)
	t.Cleanup(r.Abandon)
	testkit.Must(t, r.Put(record.Events, func(w io.Writer) error { _, err := w.Write(make([]byte, 1000)); return err }))
	testkit.Must(t, r.Put(record.Plan, func(io.Writer) error { return nil }))
	return r
}

func threeRuns(t *testing.T) (dir string, getenv func(string) string) {
	t.Helper()
	state := t.TempDir()
	getenv = func(string) string { return state }
	dir, err := Dir(getenv)
	testkit.Must(t, err)
	for _, id := range []string{february, march, january} {
		begin(t, dir, id).Abandon()
	}
	return dir, getenv
}

func ids(runs []Sized) (ids []string) {
	for _, run := range runs {
		ids = append(ids, run.ID)
	}
	return ids
}

func TestResolve(t *testing.T) {
	dir, getenv := threeRuns(t)
	// Its id sorts first, but it started later in the same second.
	const later = "20260301-000000-22222222"
	begin(t, dir, later)
	testkit.Must(t, os.Chtimes(filepath.Join(dir, later, record.Plan), time.Time{}, time.Now().Add(time.Minute)))
	t.Chdir(t.TempDir())
	testkit.Must(t, os.Mkdir("cccccccc", 0o700))
	for word, want := range map[string]string{
		Last: dir + "/" + later, january: dir + "/" + january, "bbbbbbbb": dir + "/" + february,
		"cccccccc": "cccccccc", "./last": "./last", "../" + january: "../" + january, "": "",
	} {
		if got, err := Resolve(getenv, word); got != want || err != nil {
			t.Errorf("%q is %q, %v; want %q", word, got, err, want)
		}
	}
	if _, err := Resolve(getenv, "dddddddd"); err == nil || !strings.Contains(err.Error(), "`metaharness runs` lists") {
		t.Errorf("an unknown id gave %v", err)
	}
	if id := NewID(); time.Since(StartOf(id)).Abs() > time.Hour {
		t.Errorf("%s started at %v", id, StartOf(id))
	}
}

func TestPrune(t *testing.T) {
	mid := time.Date(2026, 2, 15, 0, 0, 0, 0, time.UTC)
	for name, c := range map[string]struct {
		limits  Limits
		held    string
		removed []string
	}{
		"by age":            {Limits{Before: mid}, "", []string{january, february}},
		"by size":           {Limits{MaxSize: new(int64(2000))}, "", []string{january}},
		"by either":         {Limits{Before: mid, MaxSize: new(int64(2000))}, "", []string{january, february}},
		"all fit":           {Limits{MaxSize: new(int64(3000))}, "", nil},
		"one is being read": {Limits{MaxSize: new(int64(2000))}, january, []string{february}},
		"a dry run":         {Limits{MaxSize: new(int64(0)), DryRun: true}, march, []string{january, february}},
	} {
		t.Run(name, func(t *testing.T) {
			dir, _ := threeRuns(t)
			if c.held != "" {
				defer record.Hold(filepath.Join(dir, c.held))()
			}
			got, err := Prune(dir, c.limits)
			testkit.Must(t, err)
			left := 3 - len(c.removed)
			if !slices.Equal(ids(got.Removed), c.removed) || strings.Join(ids(got.InUse), "") != c.held || got.KeptBytes != int64(left)*1000 {
				t.Errorf("got %+v, want %v removed", got, c.removed)
			}
			if c.limits.DryRun {
				left = 3
			}
			if entries, _ := os.ReadDir(dir); len(entries) != left {
				t.Errorf("%v are left, want %d", entries, left)
			}
		})
	}
}

func TestPruneTakesOnlyFinishedRuns(t *testing.T) {
	dir, elsewhere := t.TempDir(), t.TempDir()
	running, justMade := begin(t, dir, january), NewID()
	begin(t, elsewhere, february).Abandon()
	testkit.Must(t, os.Symlink(filepath.Join(elsewhere, february), filepath.Join(dir, february)))
	for _, name := range []string{justMade, "notes", doomedPrefix + march} {
		testkit.Must(t, os.Mkdir(filepath.Join(dir, name), 0o700))
	}
	everything := Limits{MaxSize: new(int64(0))}
	got, err := Prune(dir, everything)
	testkit.Must(t, err)
	entries, _ := os.ReadDir(dir)
	if len(got.Removed) > 0 || !slices.Equal(ids(got.InUse), []string{january, justMade}) || len(entries) != 4 || !record.BeingWritten(running.Dir) {
		t.Fatalf("got %+v, and %v are left", got, entries)
	}
	running.Abandon()
	release := record.Hold(dir)
	if _, err := Prune(dir, everything); err == nil {
		t.Error("it pruned while all the runs were being read")
	}
	release()
	if got, err = Prune(dir, everything); err != nil || !slices.Equal(ids(got.Removed), []string{january}) {
		t.Errorf("once the run was cut off: %+v, %v", got, err)
	}
}

func TestACutOffRunIsNotRunningWhileItIsRead(t *testing.T) {
	run := begin(t, t.TempDir(), january)
	defer record.Hold(run.Dir)()
	if !record.BeingWritten(run.Dir) {
		t.Error("a run that goes on was taken for one that was cut off")
	}
	run.Abandon()
	if record.BeingWritten(run.Dir) {
		t.Error("its reader was taken for its writer")
	}
}
