package journal

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/metaharness/metaharness/internal/base/advice"
	"github.com/metaharness/metaharness/internal/base/filelock"
	"github.com/metaharness/metaharness/internal/base/realpath"
)

// Diagnose says why an append to the environment's journal would fail now, or
// returns nil. It changes no entry, and waits only a moment for the lock.
func Diagnose(environ []string) *advice.Error {
	state, err := stateOf(environ)
	if err != nil {
		return &advice.Error{Problem: "the journal has no place", Fix: "set HOME or XDG_STATE_HOME to an absolute path"}
	}
	fault, _ := errors.AsType[*advice.Error](cannotWrite(diagnose(state)))
	return fault
}

func diagnose(state string) error {
	dir := Dir(state)
	openable := 0
	for _, name := range writtenNames {
		switch err := tryOpening(filepath.Join(dir, name)); {
		case err == nil:
			openable++
		case !errors.Is(err, fs.ErrNotExist):
			return err
		}
	}
	var wait briefWait
	s, err := takeSnapshot(dir, func(entries *os.File) error { return wait.lock(entries, filelock.Exclusive) }, nil)
	if err != nil {
		return err
	}
	defer s.close()
	if err := diagnoseHead(state, s); err != nil {
		return err
	}
	err = tryWriting(dir)
	if errors.Is(err, fs.ErrPermission) && openable == len(writtenNames) && len(s.current) > 0 {
		return nil // an append makes no file
	}
	return err
}

// diagnoseHead asks what catchUp does.
func diagnoseHead(state string, s *snapshot) error {
	if len(s.current) == 0 && s.begun {
		return damaged(s.dir, errNoCheckpoint)
	}
	if len(s.current) == 0 {
		_, err := firstKey(state)
		return err
	}
	key, err := loadKey(state)
	if err != nil {
		return err
	}
	head, err := openHead(s.dir, s.current, key)
	if err != nil || head.covers(&hashFile{File: s.hashes, recent: map[int64]tlog.Hash{}}) {
		return err
	}
	_, err = hashesOfSigned(s.dir, s.entries, head)
	return err
}

func tryOpening(path string) error {
	f, err := os.OpenFile(path, os.O_RDWR|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	return needsPlainFile(path, info)
}

// tryWriting fills a nameless file where dir is or would be. Unlike the disk's
// count of free blocks, that heeds a quota.
func tryWriting(dir string) error {
	for !realpath.Leads(dir) && dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
	}
	f, err := os.CreateTemp(dir, ".probe-")
	if err == nil {
		defer f.Close()
		err = os.Remove(f.Name())
	}
	if err == nil {
		_, err = f.Write(make([]byte, maxText))
	}
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return &fs.PathError{Op: "write in", Path: dir, Err: failed.Err}
	}
	return err
}
