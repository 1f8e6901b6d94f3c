package journal

import (
	"errors"
	"fmt"
	"syscall"

	"github.com/metaharness/metaharness/internal/base/advice"
)

const rotateToRecover = "run `metaharness log rotate`, which puts the loss on record and lets the journal go on"

// damaged is a fault in what the journal holds.
func damaged(dir string, err error) error {
	if errors.Is(err, errNewer) {
		return advice.Restate(err, "a later release wrote the journal in "+dir, errNewer.Error())
	}
	return advice.Restate(err, fmt.Sprintf("the journal in %s is damaged: %v", dir, err), rotateToRecover)
}

// cannotWrite adds the fix to an error of the file system's.
func cannotWrite(err error) error {
	if _, explained := errors.AsType[*advice.Error](err); explained || err == nil {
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
	return advice.Restate(err, fmt.Sprintf("the journal can't be written: %v", err), fix)
}
