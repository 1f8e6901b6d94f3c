// Package mcpproxy stands between an MCP client on stdio and its server. It relays
// their lines as they are, and puts each tools/call through the gate first.
//
// One goroutine reads the client and decides its lines in order; another streams
// the server's. The first only queues what it has to write, so a full pipe in one
// direction never stops the other, and a held call is state, not a blocked reader.
package mcpproxy

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"time"

	"github.com/metaharness/metaharness/internal/decide/gate"
)

// Options say which calls to decide.
type Options struct {
	Gate *gate.Gate
	// Name is the server's, in the policy, the dialog and the journal.
	Name string
	// Approve lists the tools that need approval whatever the policy says.
	Approve []string
	// Dir is where the server runs.
	Dir string
	// OnTools, if set, gets the server's tools each time the client has fetched
	// them all, before the last page is relayed. An error ends the session.
	OnTools func(names []string) error
}

// ExitNotStarted is the exit code for a server that could not be started.
const ExitNotStarted = 127

// How long a server has to end by itself once its stdin is closed, and after SIGTERM.
const (
	idleGrace = 2 * time.Second
	busyGrace = 10 * time.Second
	termGrace = 2 * time.Second
)

var (
	errClientGone = errors.New("the client has gone")
	errServerGone = errors.New("the server has ended")
	errSignalled  = errors.New("the proxy was told to end")
)

// Serve starts the server, and relays until either side or ctx ends. It returns
// the server's exit code, and an error if it did not start or OnTools failed. A
// read of stdin may outlast it; what that read brings is dropped.
func Serve(ctx context.Context, options Options, server *exec.Cmd, stdin io.Reader, stdout io.Writer) (exitCode int, err error) {
	if server.Stderr == nil {
		server.Stderr = os.Stderr
	}
	p, err := start(server)
	if err != nil {
		return ExitNotStarted, err
	}
	defer p.close()
	return serve(ctx, options, p, p.stdin, stdin, stdout)
}

// An upstream is a server at work. Reading it gives its lines.
type upstream interface {
	io.Reader
	ended() <-chan struct{}
	// stop gives it some time to end by itself, now that its input is closed.
	stop(ctx context.Context, grace time.Duration) (exitCode int)
	// ending tells a client how it ended.
	ending(exitCode int) string
}

func serve(ctx context.Context, options Options, server upstream, input io.WriteCloser, stdin io.Reader, stdout io.Writer) (exitCode int, err error) {
	ctx, abort := context.WithCancel(ctx)
	defer abort()
	s := newSession(options, input, stdout, abort)
	read := inBackground(func() { s.readClient(stdin) })
	relayed := inBackground(func() { s.relayServer(server) })

	cause, grace := errServerGone, idleGrace
	select {
	case <-read:
		if cause = errClientGone; s.busy() {
			grace = busyGrace
		}
	case <-ctx.Done():
		cause = errSignalled
	case <-server.ended():
	case <-relayed:
	case <-s.toServer.done:
	}
	s.end(cause)
	exitCode = server.stop(ctx, grace)

	await(ctx, relayed)
	s.finish(server.ending(exitCode) + " before it answered")
	await(ctx, s.toClient.done)
	return exitCode, s.failed()
}

func inBackground(work func()) <-chan struct{} {
	done := make(chan struct{})
	go func() {
		defer close(done)
		work()
	}()
	return done
}

// await waits for a slow client as long as it takes, but only briefly once ctx has ended.
func await(ctx context.Context, done <-chan struct{}) {
	select {
	case <-done:
	case <-ctx.Done():
		endsWithin(done, time.Second, nil)
	}
}

// endsWithin waits for done, until the limit or until impatient is closed.
func endsWithin(done <-chan struct{}, limit time.Duration, impatient <-chan struct{}) bool {
	select {
	case <-done:
		return true
	case <-impatient:
	case <-time.After(limit):
	}
	return false
}
