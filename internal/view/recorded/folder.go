package recorded

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/loosejson"
	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/batch"
	"github.com/metaharness/metaharness/internal/store/record"
	"github.com/metaharness/metaharness/internal/store/tape"
	"github.com/metaharness/metaharness/protocol"
)

// A Condition says how far a record can be believed.
type Condition string

// The conditions of a record.
const (
	Whole   Condition = "whole"
	CutOff  Condition = "cut_off"
	Changed Condition = "changed" // it does not match its manifest
	Missing Condition = "missing" // a batch lists it, and it is not there
	// Unstarted is a batch's run that never got as far as a record.
	Unstarted Condition = "unstarted"
)

// A Folder is a record, and what has been found wrong with it so far.
type Folder struct {
	Dir       string    `json:"dir"`
	Condition Condition `json:"condition"`
	Problems  []string  `json:"problems"`
	// Files are those that its manifest lists.
	Files []record.Entry `json:"-"`
}

// Open checks a record against its manifest.
func Open(dir string) Folder {
	f := Folder{Dir: dir, Condition: Whole}
	if isRecord(dir) {
		f.checkManifest()
	} else {
		f.note(Missing, "the folder holds no record")
	}
	return f
}

// OpenRegrade opens the record that holds a batch's check log, if that is a later check's.
// Its damage is f's too, since the grade rests on it.
func (f *Folder) OpenRegrade(checkLog string) (later Folder, found bool) {
	dir := filepath.Dir(checkLog)
	if checkLog == "" || dir == f.Dir || !isRecord(dir) {
		return Folder{}, false
	}
	later = Open(dir)
	for _, problem := range later.Problems {
		f.note(later.Condition, "in %s, %s", dir, problem)
	}
	return later, true
}

// Started reports whether a batch's run should have a record.
func Started(result batch.Result) bool {
	return result.Record != "" && (result.Status != batch.NotRun || isRecord(result.Record))
}

// isRecord wants two of a record's files: any may be lost, and any folder may have one by chance.
func isRecord(dir string) bool {
	found := 0
	for _, name := range []string{record.Events, record.Plan, record.Transcript, record.ManifestName} {
		if realpath.Exists(filepath.Join(dir, name)) {
			found++
		}
	}
	return found >= 2
}

// Damage says what is wrong, as in "cut off: …".
func Damage(condition Condition, problems []string) string {
	return strings.ReplaceAll(string(condition), "_", " ") + ": " + strings.Join(problems, "; ")
}

// note keeps the worst condition: to remove the manifest must not hide a change.
func (f *Folder) note(condition Condition, format string, args ...any) {
	if f.Condition == Whole || f.Condition == CutOff {
		f.Condition = condition
	}
	f.Problems = append(f.Problems, fmt.Sprintf(format, args...))
}

func (f *Folder) checkManifest() {
	if _, err := os.Lstat(filepath.Join(f.Dir, record.ManifestName)); errors.Is(err, fs.ErrNotExist) {
		f.note(CutOff, "there is no %s, which a run writes last", record.ManifestName)
		return
	}
	f.Read(record.ManifestName, func(*os.File) error {
		manifest, err := record.Open(f.Dir)
		if err != nil {
			return err
		}
		f.Files = manifest.Files
		problem, err := manifest.Problem()
		if problem != "" {
			f.note(Changed, "%s", problem)
		}
		return err
	})
}

// Read uses a file if the record has it. It follows no link: what is made of a record is passed around.
func (f *Folder) Read(name string, use func(*os.File) error) {
	path := filepath.Join(f.Dir, name)
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return // the manifest knows whether it should be there
	}
	if err == nil && !info.Mode().IsRegular() {
		err = errors.New("it is not a plain file")
	}
	var file *os.File
	if err == nil {
		file, err = os.Open(path)
	}
	if err == nil {
		defer file.Close()
		err = use(file)
	}
	if err != nil {
		f.note(Changed, "%s can't be read: %v", name, err)
	}
}

// Plan is nil when there is none that can be read.
func (f *Folder) Plan() (plan *adapter.LaunchPlan) {
	f.Read(record.Plan, func(file *os.File) error {
		var read adapter.LaunchPlan
		err := json.UnmarshalRead(file, &read, loosejson.Options)
		if err == nil {
			plan = &read
		}
		return err
	})
	return plan
}

// Tape is nil for a run that has none. One that is damaged is read as far as it goes.
func (f *Folder) Tape() (read *tape.Tape) {
	f.Read(record.Tape, func(file *os.File) (err error) {
		if read, err = tape.Read(file); read.Torn {
			f.note(CutOff, "the last line of %s is torn", record.Tape)
			return nil
		}
		return err
	})
	return read
}

// Events hands over each event that can be read, with its line from 1.
func (f *Folder) Events(take func(event protocol.Event, line int)) {
	closed := false
	f.Read(record.Events, func(file *os.File) error {
		return f.ScanEvents(file, func(event protocol.Event, line int) {
			_, closes := event.Payload.(*protocol.StreamClosed)
			closed = closed || closes
			take(event, line)
		})
	})
	if !closed {
		f.note(CutOff, "the events end without stream.closed, so there is no verdict")
	}
}

// ScanEvents is [Folder.Events] for a caller who has the file open, as to follow it while it grows.
func (f *Folder) ScanEvents(events io.Reader, take func(event protocol.Event, line int)) error {
	skipped, err := record.ReadEvents(events, take)
	if skipped.Torn > 0 {
		f.note(CutOff, "line %d of %s, the last, is torn", skipped.Torn, record.Events)
	}
	if skipped.Damaged > 0 {
		f.note(Changed, "line %d of %s is no event; unreadable lines are left out (%d)",
			skipped.FirstDamaged, record.Events, skipped.Damaged)
	}
	return err
}
