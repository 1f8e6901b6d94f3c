package journal

import (
	"errors"
	"os"

	"github.com/metaharness/metaharness/internal/base/advice"
	"github.com/metaharness/metaharness/internal/base/filelock"
)

func (j *Journal) lock(entries *os.File) error {
	if j.Observing {
		return j.brief.lock(entries, filelock.Exclusive)
	}
	return lockPatiently(entries, filelock.Exclusive)
}

func (j *Journal) unlock() { filelock.Unlock(j.entries) }

// mostReopenings ends a race with something that replaces the files without end.
const mostReopenings = 100

var errRestless = advice.With(errors.New("the journal's files keep being replaced"), "stop the program that does that")

// hold takes the lock on the files that are the journal now, which may not be
// those that were opened, and returns their checkpoint.
func (j *Journal) hold(lock func(*os.File) error) (signed []byte, err error) {
	if j.closed {
		return nil, errors.New("the journal is closed")
	}
	for range mostReopenings {
		notLocked := lock(j.entries)
		if !j.inPlace() {
			j.unlock()
			if err := j.reopen(); err != nil {
				return nil, err
			}
			continue
		}
		if notLocked != nil {
			return nil, notLocked
		}
		signed, err := readSmall(j.current)
		if err == nil && !handoverBegun(j.dir, signed) {
			return signed, nil
		}
		if err == nil {
			err = finishHandover(j.dir)
		}
		j.unlock()
		if err != nil {
			return nil, cannotWrite(err)
		}
	}
	return nil, errRestless
}

func (j *Journal) reopen() error {
	files, err := openFiles(j.dir)
	if err != nil {
		return err
	}
	j.closeFiles()
	j.files, j.signedHead = files, nil
	return nil
}
