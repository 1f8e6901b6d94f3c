package runner

import (
	"errors"
	"fmt"
)

// ReadFile returns a file of up to 4 MiB as the agent sees it, in whatever world, with
// the run's secrets masked. It is for showing what a held call would change.
func (r *Run) ReadFile(path string) (content []byte, err error) {
	const limit = 4 << 20
	err = errors.New("the agent has ended")
	r.locked(func() {
		if !r.done {
			content, err = r.bounds.files.ReadStart(path, limit+1)
		}
	})
	if len(content) > limit {
		return nil, fmt.Errorf("it is larger than %d MiB", limit>>20)
	}
	return r.mask(content), err
}
