package journal

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/metaharness/metaharness/internal/base/advice"
	"github.com/metaharness/metaharness/internal/base/filelock"
)

// An append holds the lock for a fraction of a millisecond.
const (
	// patience is the wait of a caller that must have the lock.
	patience = 10 * time.Second

	// A caller that only observes looks at the holder this often. It gives up on
	// one that is stopped, on one that has neither worked nor written for
	// idleLimit, and on any after busyLimit.
	lookEvery = 50 * time.Millisecond
	idleLimit = 500 * time.Millisecond
	busyLimit = 2 * time.Second
)

func lockPatiently(f *os.File, mode filelock.Mode) error {
	err := mode.Until(f, func(waited time.Duration) bool { return waited >= patience })
	if errors.Is(err, filelock.ErrHeld) {
		return heldBy(filelock.HoldersOf(f), f)
	}
	return cannotLock(f, err)
}

func heldBy(holders filelock.Holders, f *os.File) error {
	fix := "resume or end a metaharness that is suspended"
	if len(holders) > 0 {
		fix = "wait for that process, or end it"
	}
	for _, holder := range holders {
		if holder.State == filelock.Stopped {
			fix = fmt.Sprintf("resume it with `kill -CONT %d`, or end it", holder.PID)
		}
	}
	return advice.Restate(filelock.ErrHeld, fmt.Sprintf("%s holds the journal's lock on %s", holders, f.Name()), fix)
}

func cannotLock(f *os.File, err error) error {
	if err == nil {
		return nil
	}
	cause := fmt.Sprintf("%s can't be locked: %v", f.Name(), err)
	return advice.Restate(err, cause, "set XDG_STATE_HOME to a file system that has flock")
}

const (
	stallName   = "stalled"
	stallFormat = "metaharness.journal-stall/1"
)

// A stall is a wait that was given up. It is left in the folder, so that the next
// append, of any process, need not wait for the same holder again.
type stall struct {
	Format   string           `json:"format"`
	Progress progress         `json:"entries"`
	Holders  filelock.Holders `json:"holders"`
}

// A progress changes whenever an entry is written.
type progress struct {
	Bytes    int64 `json:"bytes"`
	Modified int64 `json:"modified_ns"`
}

func progressOf(entries *os.File) progress {
	info, err := entries.Stat()
	if err != nil {
		return progress{}
	}
	return progress{info.Size(), info.ModTime().UnixNano()}
}

// lasts reports whether nothing was written since, and the holders are as they were.
func (s stall) lasts(entries *os.File) bool {
	changed := func(then filelock.Holder) bool {
		now, _ := filelock.Process(then.PID)
		return now != then
	}
	return s.Format == stallFormat && s.Progress == progressOf(entries) && !slices.ContainsFunc(s.Holders, changed)
}

// A briefWait is how a caller that only observes takes the lock.
type briefWait struct {
	last stall // kept here too, since the disk may be full
}

func (w *briefWait) lock(entries *os.File, mode filelock.Mode) error {
	if err := mode.Try(entries); !errors.Is(err, filelock.ErrHeld) {
		return cannotLock(entries, err)
	}
	stallFile := filepath.Join(filepath.Dir(entries.Name()), stallName)
	if w.stalled(entries, stallFile) {
		return w.tryAgain(entries, mode)
	}
	seen := watch{entries: entries, progress: progressOf(entries)}
	if err := mode.Until(entries, seen.enough); !errors.Is(err, filelock.ErrHeld) {
		return cannotLock(entries, err)
	}
	w.last = stall{stallFormat, seen.progress, seen.holders}
	if data, err := json.Marshal(w.last); err == nil {
		_ = os.WriteFile(stallFile, append(data, '\n'), 0o600) // without it, the next process waits too
	}
	return heldBy(seen.holders, entries)
}

func (w *briefWait) stalled(entries *os.File, stallFile string) bool {
	if w.last.lasts(entries) {
		return true
	}
	w.last = stall{}
	data, err := os.ReadFile(stallFile)
	if err != nil {
		return false
	}
	if json.Unmarshal(data, &w.last) == nil && w.last.lasts(entries) {
		return true
	}
	_ = os.Remove(stallFile) // one that stays is passed over again
	return false
}

// tryAgain allows for a holder that has let go unseen, and an append that has just begun.
func (w *briefWait) tryAgain(entries *os.File, mode filelock.Mode) error {
	err := mode.Until(entries, func(waited time.Duration) bool {
		return w.last.Holders.Any(filelock.Stopped) || waited >= time.Millisecond
	})
	if errors.Is(err, filelock.ErrHeld) {
		return heldBy(w.last.Holders, entries)
	}
	return cannotLock(entries, err)
}

// A watch tells a holder that is stuck from one that is slow, or from a queue of them.
type watch struct {
	entries  *os.File
	progress progress
	holders  filelock.Holders

	lookedAt, activeAt time.Duration
}

func (w *watch) enough(waited time.Duration) bool {
	if waited < w.lookedAt+lookEvery {
		return false
	}
	before := w.progress
	w.lookedAt = waited
	w.progress = progressOf(w.entries)
	w.holders = filelock.HoldersOf(w.entries)
	if w.progress != before || w.holders.Any(filelock.Working) {
		w.activeAt = waited
	}
	return w.holders.Any(filelock.Stopped) || waited >= w.activeAt+idleLimit || waited >= busyLimit
}
