package journal

import (
	"cmp"
	"errors"
	"path/filepath"
	"time"
)

// A Pruning dropped the entries of old segments.
type Pruning struct {
	Before   time.Time `json:"before"`
	Segments []int     `json:"segments"`
	Lines    int64     `json:"lines"`
	Bytes    int64     `json:"bytes"`
}

// Prune drops the entries of each closed segment that has none as late as before.
// It refuses a journal with damage that is not on record, since that is evidence.
func Prune(environ []string, before time.Time) (Pruning, error) {
	pruning := Pruning{Before: before.UTC(), Segments: []int{}}
	j, done, err := openForUpkeep(environ)
	if err != nil {
		return pruning, err
	}
	defer done()
	if err := j.Append(); err != nil { // which finds the key, or why there is none
		return pruning, err
	}
	s, err := takeSnapshot(j.dir, lockToRead, nil)
	if err != nil {
		return pruning, err
	}
	defer s.close()
	e := examination{snapshot: s, key: j.key.public}
	if err := e.run(); err != nil {
		return pruning, err
	}
	if problems := e.problems(); len(problems) > 0 {
		return pruning, damaged(j.dir, errors.New(problems[0].String()))
	}

	var steps []step
	for _, f := range e.closed {
		old := cmp.Or(f.Newest, f.Closed).Before(before)
		if old && !f.Pruned && !f.Found.Gone {
			f.Pruned = true
			pruning.Segments = append(pruning.Segments, f.Number)
			pruning.Lines += f.Found.Lines
			pruning.Bytes += f.Found.Bytes
		}
		if f.Pruned { // now, or by a pruning that may have been killed
			steps = append(steps, dropEntries(segmentDir(j.dir, f.Number))...)
		}
	}
	if len(pruning.Segments) > 0 {
		if err := j.Commit(Entry{Surface: Log, Kind: Pruned, Pruning: &pruning}); err != nil {
			return pruning, err
		}
	}
	return pruning, cannotWrite(perform(steps...))
}

func dropEntries(segmentDir string) (steps []step) {
	for _, name := range []string{EntriesName, hashesName, nextName} {
		steps = append(steps, remove(filepath.Join(segmentDir, name)))
	}
	return steps
}
