package mcpproxy

import (
	"context"
	"io"
	"time"

	"github.com/metaharness/metaharness/internal/surface/mcphttp"
)

// ServeHTTP is [Serve] for a server on Streamable HTTP. The exit code is 1 if the
// server ended the session, and else 0.
func ServeHTTP(ctx context.Context, options Options, server mcphttp.Server, stdin io.Reader, stdout io.Writer) (exitCode int, err error) {
	conn := mcphttp.Open(server)
	return serve(ctx, options, remote{conn}, conn.Input, stdin, stdout)
}

type remote struct{ *mcphttp.Conn }

func (r remote) ended() <-chan struct{} { return r.Done() }

func (r remote) stop(ctx context.Context, grace time.Duration) int {
	endsWithin(r.Done(), grace, ctx.Done())
	r.End()
	<-r.Done()
	if r.Expired() {
		return 1
	}
	return 0
}

func (remote) ending(int) string { return "the session with the server ended" }
