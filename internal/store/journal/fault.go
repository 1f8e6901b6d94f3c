package journal

import (
	"errors"
	"fmt"
	"syscall"
)

// A Fault is why the journal can't be written, and what its user can do.
type Fault struct {
	Cause string `json:"cause"`
	Fix   string `json:"fix"`

	err error
}

func (f *Fault) Error() string { return f.Cause + "; " + f.Fix }

func (f *Fault) Unwrap() error { return f.err }

const rotateToRecover = "run `metaharness log rotate`, which puts the loss on record and lets the journal go on"

// damaged is a fault in what the journal holds.
func damaged(dir string, err error) error {
	if errors.Is(err, errNewer) {
		return &Fault{fmt.Sprintf("a later release wrote the journal in %s", dir), errNewer.Error(), err}
	}
	return &Fault{fmt.Sprintf("the journal in %s is damaged: %v", dir, err), rotateToRecover, err}
}

// cannotWrite adds the fix to an error of the file system's.
func cannotWrite(err error) error {
	if _, explained := errors.AsType[*Fault](err); explained || err == nil {
		return err
	}
	fix := "make that path writable, or set XDG_STATE_HOME to a folder that is"
	switch {
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		fix = "free some space on that disk"
	case errors.Is(err, syscall.EFBIG):
		fix = "run `metaharness log rotate` to start a new file, or raise `ulimit -f`"
	case errors.Is(err, syscall.EIO):
		fix = "check that disk"
	}
	return &Fault{fmt.Sprintf("the journal can't be written: %v", err), fix, err}
}
