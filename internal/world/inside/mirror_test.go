package inside

import (
	"errors"
	"os"
	"syscall"
	"testing"
)

func TestAMirrorShowsOnlyThePipesThatAreNew(t *testing.T) {
	theirs, ours := t.TempDir(), t.TempDir()
	m := &Mirror{world: local{}, theirs: theirs, ours: ours, pulled: listing{}}
	err := errors.Join(syscall.Mkfifo(theirs+"/old", 0o600), m.Pull(t.Context()), syscall.Mkfifo(theirs+"/new", 0o600), m.Pull(t.Context()))
	if err != nil {
		t.Fatal(err)
	}
	if files, err := os.ReadDir(ours); len(files) != 1 || files[0].Name() != "new" || files[0].Type() != os.ModeNamedPipe {
		t.Errorf("the mirror has %v: %v", files, err)
	}
}
