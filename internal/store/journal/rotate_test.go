package journal

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/metaharness/metaharness/internal/dev/testkit"
)

func (f fixture) state() string { return filepath.Dir(f.dir) }

func (f fixture) rotate() Rotation {
	f.Helper()
	made, err := Rotate(f.env)
	testkit.Must(f.T, err)
	return made
}

// calls are those that a reader finds, which must find no unreadable line.
func (f fixture) calls() (calls []string) {
	for _, entry := range f.entries() {
		if entry.Call != "" {
			calls = append(calls, entry.Call)
		}
	}
	return calls
}

func (f fixture) wantCalls(want ...string) {
	f.Helper()
	if calls := f.calls(); !slices.Equal(calls, want) {
		f.Fatalf("the calls are %v, want %v", calls, want)
	}
}

func (f fixture) clone(t *testing.T) fixture {
	other := newFixture(t, 0)
	testkit.Must(t, os.CopyFS(other.state(), os.DirFS(f.state())))
	return other
}

// newSegmented has call-1 and call-2 in segment 1, call-3 in segment 2, and call-4 in the current one.
func newSegmented(t *testing.T) fixture {
	f := newFixture(t, 2)
	for _, call := range []string{"call-3", "call-4"} {
		f.rotate()
		testkit.Must(t, f.add(Entry{Call: call}))
	}
	return f
}

// places are all from 0 to n-1, or under -short the first, the middle and the last.
func places(n int) (all []int) {
	if testing.Short() {
		return []int{0, n / 2, n - 1}
	}
	for i := range n {
		all = append(all, i)
	}
	return all
}

// killAfter ends upkeep after so many steps, as a kill would, and reports whether it did.
// Its caller must not be a parallel test.
func killAfter(t *testing.T, steps int, upkeep func() error) (killed bool) {
	errKilled := errors.New("killed")
	whole := perform
	defer func() { perform = whole }()
	perform = func(all ...step) error {
		for _, step := range all {
			if steps == 0 {
				return errKilled
			}
			steps--
			testkit.Must(t, step())
		}
		return nil
	}
	err := upkeep()
	if errors.Is(err, errKilled) {
		return true
	}
	testkit.Must(t, err)
	return false
}

func TestSegmentsReadAndVerifyAsOneJournal(t *testing.T) {
	f := newFixture(t, 1)
	kept := Trust{Key: string(f.read(publicKeyName)), Earlier: f.read(checkpointName)}
	running := f.observer()
	testkit.Must(t, running.Append(Entry{Call: "call-2"}))
	if made := f.rotate(); made.Segment != 1 || made.Lines != 2 || made.Losses != nil || made.NewKey != "" {
		t.Errorf("%+v", made)
	}
	testkit.Must(t, running.Commit(Entry{Call: "call-3"}))
	f.wantCalls("call-1", "call-2", "call-3")
	audit := f.finds(kept, "")
	if audit.Entries != 4 || audit.Segments != 2 || !audit.Proves(Place{1, 2}) || audit.Proves(Place{1, 3}) {
		t.Errorf("%+v", audit)
	}
}

func TestAnEntryNamesItsHostAndUser(t *testing.T) {
	host, err := os.Hostname()
	testkit.Must(t, err)
	for _, entry := range newSegmented(t).entries() {
		if entry.Host != host || entry.User == "" {
			t.Errorf("%+v", entry)
		}
	}
}

func TestRotatingRecoversFromACutAtEachByte(t *testing.T) {
	whole := newFixture(t, 2)
	entries, hashes := whole.read(EntriesName), whole.read(hashesName)
	for _, length := range places(len(entries)) {
		for _, also := range []string{"nothing", "an append", "the hashes"} {
			t.Run(fmt.Sprint(length, " and ", also), func(t *testing.T) {
				t.Parallel()
				f := whole.clone(t)
				f.write(EntriesName, entries[:length])
				want := []string{"call-1", "call-2"}[:bytes.Count(entries[:length+1], []byte("\n"))]
				switch also {
				case "an append":
					testkit.Must(t, f.add(Entry{Call: "later"}))
					want = append(want, "later")
				case "the hashes":
					f.write(hashesName, hashes[:len(hashes)-40])
				}
				losses := f.rotate().Losses
				mended := also == "an append" && length == len(entries)-1 // it put the newline back
				if mended && losses == nil {
					return
				}
				if len(losses) != 1 || also != "the hashes" && losses[0].Proven != int64(len(want)) {
					t.Fatalf("%+v", losses)
				}
				testkit.Must(t, f.add(Entry{Call: "last"}))
				f.wantCalls(append(want, "last")...)
				if audit := f.finds(Trust{}, ""); !slices.Equal(audit.Losses, losses) {
					t.Errorf("%+v", audit)
				}
			})
		}
	}
}

var checkedNames = []string{
	EntriesName, checkpointName, publicKeyName, indexName,
	inSegment(1, EntriesName), inSegment(1, checkpointName), inSegment(1, publicKeyName), inSegment(2, EntriesName),
}

func TestEachDamagedByteIsFound(t *testing.T) {
	f := newSegmented(t)
	for _, name := range checkedNames {
		whole := f.read(name)
		for _, at := range places(len(whole)) {
			damaged := slices.Clone(whole)
			damaged[at] ^= 0x80
			f.write(name, damaged)
			if audit, err := Verify(f.dir, Trust{}); err != nil || audit.Problem == "" {
				t.Errorf("byte %d of %s: %+v, %v", at, name, audit, err)
			}
		}
		f.write(name, whole)
	}
}

func TestRotatingRecoversFromDamageToEachFile(t *testing.T) {
	whole := newSegmented(t)
	for _, name := range checkedNames {
		for kind, damage := range map[string]func(fixture){
			"removed": func(f fixture) { testkit.Must(f.T, os.Remove(filepath.Join(f.dir, name))) },
			"zeroed":  func(f fixture) { f.write(name, make([]byte, len(f.read(name)))) },
		} {
			t.Run(name+" "+kind, func(t *testing.T) {
				t.Parallel()
				f := whole.clone(t)
				damage(f)
				losses := f.rotate().Losses
				if len(losses) == 0 && name != publicKeyName { // which is made again from the private one
					t.Error("no loss went on record")
				}
				testkit.Must(t, f.add(Entry{Call: "last"}))
				if audit := f.finds(Trust{}, ""); !slices.Equal(audit.Losses, losses) {
					t.Errorf("%+v", audit)
				}
				want := []string{"call-1", "call-2", "call-3", "call-4", "last"}
				switch name {
				case inSegment(1, EntriesName):
					want = want[2:]
				case inSegment(2, EntriesName):
					want = slices.Delete(want, 2, 3)
				case EntriesName:
					want = slices.Delete(want, 3, 4)
				}
				f.wantCalls(want...)
			})
		}
	}
}

func TestALossStaysOnRecordAndHidesNoLaterDamage(t *testing.T) {
	f := newFixture(t, 3)
	kept := Trust{Earlier: f.read(checkpointName)}
	f.write(EntriesName, bytes.Replace(f.read(EntriesName), []byte("call-2"), []byte("call-9"), 1))
	f.rotate()
	f.finds(kept, "no segment begins with")
	if audit := f.finds(Trust{}, ""); !audit.Proves(Place{1, 1}) || audit.Proves(Place{1, 2}) {
		t.Errorf("%+v", audit)
	}
	closed := inSegment(1, EntriesName)
	f.write(closed, bytes.Replace(f.read(closed), []byte("call-9"), []byte("call-8"), 1))
	f.finds(Trust{}, "changed after its loss went on record")
	f.rotate()
	f.prune(tomorrow())
	f.rotate()
	if losses := f.finds(Trust{}, "").Losses; len(losses) != 2 || losses[0].Problem != "entry 2 was edited" {
		t.Errorf("%+v", losses)
	}
}

func TestNoSegmentLeavesTheChainUnseen(t *testing.T) {
	whole := newSegmented(t)
	older := whole.read(indexName)
	whole.rotate()

	f := whole.clone(t)
	testkit.Must(t, os.RemoveAll(segmentDir(f.dir, 2)))
	f.finds(Trust{}, "segment 2: its entries are gone")

	f = whole.clone(t)
	testkit.Must(t, os.RemoveAll(segmentDir(f.dir, 3)))
	f.write(indexName, older)
	f.finds(Trust{}, "not the one that the current segment began with")

	f = whole.clone(t)
	testkit.Must(t, os.RemoveAll(filepath.Join(f.dir, segmentsName)))
	testkit.Must(t, os.Remove(filepath.Join(f.dir, indexName)))
	f.finds(Trust{}, "the index")

	f = whole.clone(t)
	testkit.Must(t, os.CopyFS(segmentDir(f.dir, 4), os.DirFS(segmentDir(f.dir, 1))))
	f.finds(Trust{}, "segment 4: it is not in the index")
}

func TestRotatingReplacesALostKey(t *testing.T) {
	f := newSegmented(t)
	old := Trust{Key: string(f.read(publicKeyName))}
	testkit.Must(t, os.Remove(KeyFile(f.state())))
	made := f.rotate()
	testkit.Must(t, f.add(Entry{}))
	audit := f.finds(Trust{Key: made.NewKey}, "")
	if len(audit.Losses) != 1 || made.NewKey == "" || audit.Proves(Place{1, 1}) {
		t.Errorf("%+v", audit)
	}
	f.finds(old, "nothing vouches for the one that signs it now")
	f.dir = segmentDir(f.dir, 3)
	f.finds(old, "")
}

func TestARotationKilledAtEachStepLosesNothing(t *testing.T) {
	whole := newSegmented(t)
	stride := 1
	if testing.Short() {
		stride = 7
	}
	for steps, killed := 0, true; killed; steps += stride {
		f := whole.clone(t)
		running := f.observer()
		testkit.Must(t, running.Append(Entry{Call: "before"}))
		killed = killAfter(t, steps, func() error {
			_, err := Rotate(f.env)
			return err
		})
		f.finds(Trust{}, "")
		f.wantCalls("call-1", "call-2", "call-3", "call-4", "before")
		testkit.Must(t, running.Append(Entry{Call: "after"}))
		f.finds(Trust{}, "")
		if losses := f.rotate().Losses; losses != nil {
			t.Fatalf("after %d steps: %v", steps, losses)
		}
		f.wantCalls("call-1", "call-2", "call-3", "call-4", "before", "after")
	}
}

func TestWritersAndReadersGoOnThroughRotations(t *testing.T) {
	f := newFixture(t, 1)
	ctx, stop := context.WithCancel(t.Context())
	var written [3]int
	var busy sync.WaitGroup
	for lane := range written {
		j, err := Open(f.env)
		testkit.Must(t, err)
		defer j.Close()
		busy.Go(func() {
			for ; ctx.Err() == nil && written[lane] < 200; written[lane]++ {
				if err := j.Commit(Entry{Call: "call"}); err != nil {
					t.Error(err)
				}
			}
		})
	}
	busy.Go(func() {
		for ctx.Err() == nil {
			if audit, err := Verify(f.dir, Trust{}); err != nil || audit.Problem != "" {
				t.Errorf("%+v, %v", audit, err)
			}
		}
	})
	for range 4 {
		if made, err := Rotate(f.env); err != nil || made.Losses != nil {
			t.Errorf("%+v, %v", made, err)
		}
	}
	stop()
	busy.Wait()
	if calls := f.calls(); len(calls) != 1+written[0]+written[1]+written[2] {
		t.Errorf("%d calls, and %v were written after the first", len(calls), written)
	}
}

func TestFollowingMissesNothingAcrossRotations(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 1)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var seen []string
	visit := func(line Line) error {
		entry, err := line.Entry()
		seen = append(seen, entry.Call+string(entry.Kind))
		return err
	}
	testkit.Must(t, Read(ctx, f.dir, visit, func() error {
		if len(seen) > 1 {
			cancel()
			return nil
		}
		for _, call := range []string{"a", "b"} {
			testkit.Must(t, f.add(Entry{Call: call}))
			f.rotate()
		}
		return f.add(Entry{Call: "c"})
	}))
	if got := strings.Join(seen, " "); got != "call-1 a rotated b rotated c" {
		t.Errorf("saw %s", got)
	}
}

const sampleDir = "../../../cmd/metaharness/testdata/segments"

// The sample has a loss, a pruned segment, and a rotation that was killed in its handover.
func TestTheSampleOfSegmentsOpens(t *testing.T) {
	f := fixture{T: t, dir: sampleDir}
	if audit := f.finds(Trust{}, ""); audit.Segments != 3 || audit.Pruned != 1 || len(audit.Losses) != 1 {
		t.Errorf("%+v", audit)
	}
	f.wantCalls("call-3", "call-4")
}
