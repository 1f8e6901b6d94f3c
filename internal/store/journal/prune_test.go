package journal

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/metaharness/metaharness/internal/dev/testkit"
)

func tomorrow() time.Time { return time.Now().Add(24 * time.Hour) }

func (f fixture) prune(before time.Time) []int {
	f.Helper()
	pruning, err := Prune(f.env, before)
	testkit.Must(f.T, err)
	return pruning.Segments
}

func TestPruningDropsOnlyWholeOldSegments(t *testing.T) {
	f := newSegmented(t)
	last := Trust{Earlier: f.read(inSegment(1, checkpointName))}
	entries := f.entries()
	if pruned := f.prune(entries[1].At); len(pruned) != 0 {
		t.Fatalf("pruned %v, whose last entry is not before that time", pruned)
	}
	if pruned := f.prune(entries[3].At); !slices.Equal(pruned, []int{1}) {
		t.Fatalf("pruned %v", pruned)
	}
	f.wantCalls("call-3", "call-4")
	f.finds(last, "")
	if pruned := f.prune(tomorrow()); !slices.Equal(pruned, []int{2}) {
		t.Fatalf("pruned %v", pruned)
	}
	f.rotate()
	f.wantCalls("call-4")
	if audit := f.finds(last, ""); audit.Pruned != 2 || len(audit.Losses) > 0 {
		t.Errorf("%+v", audit)
	}
}

func TestAPrunedSegmentIsStillChecked(t *testing.T) {
	f := newSegmented(t)
	f.prune(tomorrow())
	f.write(inSegment(1, EntriesName), f.read(EntriesName))
	f.finds(Trust{}, "segment 1")
	testkit.Must(t, os.RemoveAll(segmentDir(f.dir, 1)))
	f.finds(Trust{}, "segment 1: its checkpoint was changed or removed")
}

func TestOnlyASignedEntryPrunes(t *testing.T) {
	f := newSegmented(t)
	forged := `{"format":"` + Format + `","kind":"pruned","pruning":{"segments":[1]}}` + "\n"
	f.write(EntriesName, append(f.read(EntriesName), forged...))
	testkit.Must(t, os.Remove(filepath.Join(f.dir, inSegment(1, EntriesName))))
	if losses := f.rotate().Losses; len(losses) != 2 || losses[1].Segment != 1 {
		t.Errorf("%+v", losses)
	}
}

func TestPruningKeepsDamageThatIsNotOnRecord(t *testing.T) {
	f := newSegmented(t)
	closed := inSegment(1, EntriesName)
	f.write(closed, append(f.read(closed), "{}\n"...))
	if _, err := Prune(f.env, tomorrow()); err == nil || !strings.Contains(err.Error(), "log rotate") {
		t.Errorf("pruning gave %v", err)
	}
	f.read(closed)
}

func TestAPruningKilledAtEachStepIsFinishedByTheNext(t *testing.T) {
	whole := newSegmented(t)
	for steps, killed := 0, true; killed; steps++ {
		f := whole.clone(t)
		killed = killAfter(t, steps, func() error {
			_, err := Prune(f.env, tomorrow())
			return err
		})
		f.finds(Trust{}, "")
		f.prune(time.Time{})
		f.wantCalls("call-4")
	}
}
