package journal

import (
	"fmt"
	"os"

	"github.com/metaharness/metaharness/internal/base/filelock"
)

// openForUpkeep keeps other rotations and prunings out, and finishes a rotation that was killed.
func openForUpkeep(environ []string) (j *Journal, done func(), err error) {
	state, err := stateOf(environ)
	if err != nil {
		return nil, nil, err
	}
	if !begun(Dir(state)) {
		return nil, nil, NoneIn(Dir(state))
	}
	lock := func(folder *os.File) error { return lockPatiently(folder, filelock.Exclusive) }
	folder, err := filelock.Open(Dir(state), os.O_RDONLY, lock)
	if err != nil {
		return nil, nil, cannotWrite(err)
	}
	if j, err = Open(environ); err != nil {
		_ = folder.Close() // it was only locked
		return nil, nil, err
	}
	done = func() {
		j.Close()
		_ = folder.Close()
	}
	if _, err := j.hold(j.lock); err != nil {
		done()
		return nil, nil, err
	}
	j.unlock()
	return j, done, nil
}

// NoneIn is the error for a journal that was never written.
func NoneIn(dir string) error {
	return fmt.Errorf("there is no journal in %s; the first run, exec, hook or proxy makes one", dir)
}
