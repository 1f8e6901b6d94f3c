package batch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/world/keeper"
)

// Of a command's output, this much is kept of the start and as much of the end.
const keptOutput = 512 << 10

// A command is a task's setup or its check.
type command struct {
	name, script string
	dir, log     string
	env          []string // as --env takes them
	trusted      bool     // no code of the agent's runs in it
	limit        time.Duration
}

// An ending is how a command ended.
type ending struct {
	code    *int
	problem string // empty for exit 0
}

// run leaves no process behind, even if the batch is killed. An error means that
// the command came to no end of its own.
func (c command) run(ctx context.Context) (_ ending, err error) {
	k, err := keeper.Start()
	if err != nil {
		return ending{}, err
	}
	defer func() { _ = k.Close() }() // a folder left in TMPDIR is swept by the next run
	// The keeper's own stdio are sockets, on which `> /dev/stderr` would fail.
	pipe := filepath.Join(k.Scratch.Root, "output")
	finishLog, err := logPipe(pipe, c.log)
	if err != nil {
		return ending{}, err
	}
	defer func() { err = errors.Join(err, finishLog()) }()
	started, err := k.Launch(keeper.Command{
		Argv: []string{"/bin/sh", "-c", `exec /bin/sh -ec "$1" "$0" </dev/null >"$2" 2>&1`, c.name, c.script, pipe},
		Env:  c.environ(k.Scratch.Scratch), Dir: c.dir,
	})
	if err != nil {
		return ending{}, fmt.Errorf("starting the %s: %w", c.name, err)
	}
	limited, stop := context.WithTimeout(ctx, c.limit)
	defer stop()
	select {
	case <-started.Gone():
	case <-limited.Done():
		started.Kill()
		<-started.Gone()
		return ending{problem: fmt.Sprintf("the %s took longer than %s", c.name, c.limit)}, ctx.Err()
	}
	process := started.Wait()
	if process.Code == nil || *process.Code > 128 {
		// A scheduler signals all of a job's processes, and ours may be a moment late.
		sleep(ctx, time.Second)
	}
	switch {
	case process.Code != nil && *process.Code == 0:
		return ending{code: process.Code}, nil
	case process.Code != nil:
		return ending{process.Code, fmt.Sprintf("the %s exited with %d", c.name, *process.Code)}, ctx.Err()
	case process.Signal != nil:
		return ending{problem: fmt.Sprintf("the %s was killed by signal %d", c.name, *process.Signal)}, ctx.Err()
	}
	return ending{}, fmt.Errorf("the %s was lost with its keeper", c.name)
}

// logPipe makes a named pipe, and copies what comes through it until finish is called.
func logPipe(pipe, path string) (finish func() error, err error) {
	if err := syscall.Mkfifo(pipe, 0o600); err != nil {
		return nil, err
	}
	held, err := os.OpenFile(pipe, os.O_RDWR, 0) // so that the reader neither waits for a writer nor sees an early end
	if err != nil {
		return nil, err
	}
	reader, err := os.Open(pipe)
	if err != nil {
		return nil, errors.Join(err, held.Close())
	}
	copied := make(chan error, 1)
	go func() {
		copied <- keepEnds(reader, path)
		_, _ = io.Copy(io.Discard, reader) // a full disk must not stall the command
		_ = reader.Close()
	}()
	return func() error {
		_ = reader.SetReadDeadline(time.Now().Add(2 * time.Second)) // for a process that could not be killed
		return errors.Join(held.Close(), <-copied)
	}, nil
}

// keepEnds writes the start and the end of a stream to a file.
func keepEnds(r io.Reader, path string) error {
	log, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	if _, err := io.CopyN(log, r, keptOutput); errors.Is(err, io.EOF) || os.IsTimeout(err) {
		return nil
	} else if err != nil {
		return err
	}
	var tail []byte
	var rest int
	for chunk, ended := make([]byte, 32<<10), false; !ended; {
		n, err := r.Read(chunk)
		tail, rest, ended = append(tail, chunk[:n]...), rest+n, err != nil
		if len(tail) > 2*keptOutput {
			tail = slices.Delete(tail, 0, len(tail)-keptOutput)
		}
	}
	if rest > keptOutput {
		tail = append(fmt.Appendf(nil, "\n[%d bytes left out]\n", rest-keptOutput), tail[len(tail)-keptOutput:]...)
	}
	_, err = log.Write(tail)
	return err
}

// environ is a hermetic run's, with the task's own variables. The check runs the
// agent's code, so it gets nothing of the operator's that could be a credential.
func (c command) environ(folder adapter.Scratch) (env []string) {
	values := map[string]string{}
	for name, variable := range adapter.HermeticEnv(adapter.Host{Env: os.Environ(), Scratch: folder}) {
		if c.trusted || !variable.Secret {
			values[name] = variable.Value
		}
	}
	for _, variable := range c.env {
		name, value, set := strings.Cut(variable, "=")
		if !set && c.trusted {
			value, set = os.LookupEnv(name)
		}
		if set {
			values[name] = value
		}
	}
	for name, value := range values {
		env = append(env, name+"="+value)
	}
	slices.Sort(env)
	return env
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}
