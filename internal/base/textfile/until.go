package textfile

import "context"

// Until gives up on read when ctx ends. A file may be a pipe that nobody writes,
// and no signal ends that wait. What read touches must not be used after an error.
func Until[T any](ctx context.Context, read func() (T, error)) (T, error) {
	var value T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
		return *new(T), context.Cause(ctx)
	}
}
