// Package filelock locks files between processes, with flock(2). A lock belongs
// to an open file: closing that frees it, and so does the end of its process.
package filelock

import (
	"errors"
	"os"
	"syscall"
	"time"
)

// A Mode says who else may hold the lock.
type Mode int

// The modes.
const (
	Shared    Mode = syscall.LOCK_SH
	Exclusive Mode = syscall.LOCK_EX
)

// ErrHeld says that someone else has the lock.
var ErrHeld error = syscall.EWOULDBLOCK

// Wait takes the lock, however long that takes.
func (m Mode) Wait(f *os.File) error { return syscall.Flock(int(f.Fd()), int(m)) }

// Try takes the lock, or returns [ErrHeld].
func (m Mode) Try(f *os.File) error { return syscall.Flock(int(f.Fd()), int(m)|syscall.LOCK_NB) }

// Until tries for the lock until it has it, or giveUp says so.
func (m Mode) Until(f *os.File, giveUp func(waited time.Duration) bool) error {
	began := time.Now()
	for pause := 20 * time.Microsecond; ; pause = min(2*pause, 2*time.Millisecond) {
		if err := m.Try(f); !errors.Is(err, ErrHeld) || giveUp(time.Since(began)) {
			return err
		}
		time.Sleep(pause)
	}
}

// Within is a way to lock that gives up after a time.
func (m Mode) Within(limit time.Duration) func(*os.File) error {
	return func(f *os.File) error {
		return m.Until(f, func(waited time.Duration) bool { return waited > limit })
	}
}

// Unlock frees the lock of a file that stays open.
func Unlock(f *os.File) { _ = syscall.Flock(int(f.Fd()), syscall.LOCK_UN) } // closing unlocks too

// Open opens a file or a folder, and locks it with a mode's Wait, Try or Within.
func Open(path string, flag int, lock func(*os.File) error) (*os.File, error) {
	f, err := os.OpenFile(path, flag, 0o600)
	if err != nil {
		return nil, err
	}
	if err := lock(f); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}
