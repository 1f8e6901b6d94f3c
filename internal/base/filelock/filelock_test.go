package filelock

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"
)

func TestWhichModesKeepEachOtherOut(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lock")
	for _, first := range []Mode{Shared, Exclusive} {
		for _, second := range []Mode{Shared, Exclusive} {
			held, err := Open(path, os.O_CREATE, first.Wait)
			if err != nil {
				t.Fatal(err)
			}
			other, err := Open(path, os.O_RDONLY, second.Try)
			if keptOut := first == Exclusive || second == Exclusive; errors.Is(err, ErrHeld) != keptOut {
				t.Errorf("mode %d after %d: %v", second, first, err)
			}
			_, _ = held.Close(), other.Close()
		}
	}
}

func TestAWaitGivesUpOrGetsTheLock(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lock")
	held, err := Open(path, os.O_CREATE, Exclusive.Wait)
	if err != nil {
		t.Fatal(err)
	}
	defer held.Close()
	waiter, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer waiter.Close()
	if err := Shared.Until(waiter, func(time.Duration) bool { return true }); !errors.Is(err, ErrHeld) {
		t.Errorf("giving up: %v", err)
	}
	if holders := HoldersOf(waiter); runtime.GOOS == "linux" && (len(holders) != 1 || holders[0].PID != os.Getpid()) {
		t.Errorf("it is held by %v", holders)
	}
	freeIt := func(time.Duration) bool {
		Unlock(held)
		return false
	}
	if err := Shared.Until(waiter, freeIt); err != nil {
		t.Errorf("once it is free: %v", err)
	}
}
