package mcpproxy

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/metaharness/metaharness/internal/dev/testkit"
	"github.com/metaharness/metaharness/internal/surface/mcphttp"
	"github.com/metaharness/metaharness/internal/surface/mcpwire"
)

const bearer = "Bearer placeholder"

// onLoopback serves only those who bring the bearer.
func onLoopback(t *testing.T, handler http.Handler) *mcphttp.Server {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != bearer {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	address, err := mcphttp.ParseURL(server.URL + "/mcp?key=not-to-be-shown")
	if err != nil {
		t.Fatal(err)
	}
	return &mcphttp.Server{URL: address, Header: http.Header{"Authorization": {bearer}}, Tell: func(string) {}}
}

func overHTTP(t *testing.T, server *mcp.Server, options mcp.StreamableHTTPOptions) *mcphttp.Server {
	return onLoopback(t, mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &options))
}

func TestOfficialSDKOverHTTP(t *testing.T) {
	for name, with := range map[string]struct {
		version string
		options mcp.StreamableHTTPOptions
	}{
		"a session":       {mcpwire.HandshakeVersion, mcp.StreamableHTTPOptions{}},
		"plain JSON":      {mcpwire.HandshakeVersion, mcp.StreamableHTTPOptions{JSONResponse: true}},
		"stateless":       {mcpwire.StatelessVersion, mcp.StreamableHTTPOptions{Stateless: true}},
		"stateless, JSON": {mcpwire.StatelessVersion, mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: true}},
	} {
		t.Run(name, func(t *testing.T) {
			server := sdkServer("notes")
			schema := json.RawMessage(`{"type":"object","properties":{"message":{"type":"string","x-mcp-header":"Message"}}}`)
			server.AddTool(&mcp.Tool{Name: "echo", InputSchema: schema}, func(_ context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
				return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: string(r.Params.Arguments)}}}, nil
			})
			r := newRig(t, setup{enforce: true, approve: []string{"sign"}, remote: overHTTP(t, server, with.options)})
			c := r.connect(with.version)
			if got := c.InitializeResult().ProtocolVersion; got != with.version {
				t.Fatalf("the version is %s", got)
			}
			for _, err := range c.Tools(t.Context(), nil) {
				if err != nil {
					t.Fatal(err)
				}
			}
			c.call("echo", arguments{Message: "naïve"}, "naïve")
			c.call("write", arguments{SQL: "DELETE FROM users"}, "SQL_UNBOUNDED_WRITE")
			c.call("write", arguments{}, "1")
			c.call("sign", arguments{}, "2") // the server asks too
			c.declines.Store(true)
			c.call("sign", arguments{}, "APPROVAL_DECLINED")
			c.call("count", arguments{}, "2")
			c.Close()
			<-r.done
			if left := slices.Collect(server.Sessions()); r.exitCode != 0 || !with.options.Stateless && len(left) > 0 {
				t.Errorf("exit code %d, and %d sessions were left on the server", r.exitCode, len(left))
			}
		})
	}
}

func TestABrokenStreamIsTakenUpAndTheCallIsNotSentAgain(t *testing.T) {
	server := sdkServer("notes")
	var runs atomic.Int64
	mcp.AddTool(server, &mcp.Tool{Name: "slow"}, func(_ context.Context, r *mcp.CallToolRequest, _ arguments) (*mcp.CallToolResult, any, error) {
		r.Extra.CloseSSEStream(mcp.CloseSSEStreamArgs{RetryAfter: time.Millisecond})
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: fmt.Sprint("run ", runs.Add(1))}}}, nil, nil
	})
	remote := overHTTP(t, server, mcp.StreamableHTTPOptions{EventStore: mcp.NewMemoryEventStore(nil)})
	newRig(t, setup{remote: remote}).connect(mcpwire.HandshakeVersion).call("slow", arguments{}, "run 1")
}

func TestACancelledCallEndsOnTheServer(t *testing.T) {
	for _, version := range []string{mcpwire.HandshakeVersion, mcpwire.StatelessVersion} {
		server, ended := sdkServer("notes"), make(chan struct{})
		ctx, cancel := context.WithCancel(t.Context())
		mcp.AddTool(server, &mcp.Tool{Name: "wait"}, func(ctx context.Context, _ *mcp.CallToolRequest, _ arguments) (*mcp.CallToolResult, any, error) {
			cancel()
			select {
			case <-ctx.Done():
				close(ended)
			case <-t.Context().Done():
			}
			return nil, nil, ctx.Err()
		})
		stateless := version == mcpwire.StatelessVersion
		remote := overHTTP(t, server, mcp.StreamableHTTPOptions{Stateless: stateless, PropagateRequestCancellation: stateless})
		c := newRig(t, setup{remote: remote}).connect(version)
		_, _ = c.CallTool(ctx, &mcp.CallToolParams{Name: "wait", Arguments: arguments{}})
		select {
		case <-ended:
		case <-time.After(testkit.Patience):
			t.Errorf("on %s, the server's work went on", version)
		}
	}
}

func TestEachFailureOverHTTPAnswersTheRequest(t *testing.T) {
	reply := func(status int, kind, body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", kind)
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(status)
			_, _ = io.WriteString(w, body)
		}
	}
	const own = "{\n\"jsonrpc\":\"2.0\",\"id\":1,\n\"error\":{\"code\":-32603,\"message\":\"its own words\"}}"
	for want, handler := range map[string]http.HandlerFunc{
		"HTTP 403; give its credential": reply(403, "text/plain", "no"),
		"redirects are not followed":    reply(307, "text/plain", ""),
		"is no answer to the request":   reply(200, "text/html", "<html>"),
		"its own words":                 reply(400, "application/json", own),
		"own words":                     reply(200, "text/event-stream", ": hello\r\ndata: nonsense\r\n\r\ndata: "+strings.ReplaceAll(own, "\n", "\r\ndata:")+"\r\n\r\n"),
		"the call may have run":         reply(200, "text/event-stream", `data: {"jsonrpc"`),
		"failed: EOF":                   func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
	} {
		r := newRig(t, setup{remote: onLoopback(t, handler)})
		r.client.says(`{"jsonrpc":"2.0","id":1,"method":"ping"}`)
		if got := r.client.getsError("1", mcpwire.CodeInternal, want); strings.Contains(got.Error.Message, "not-to-be-shown") {
			t.Errorf("the URL's query is in %q", got.Error.Message)
		}
	}
}

func TestTheServersOwnStreamAndItsEnd(t *testing.T) {
	const changed = `{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}`
	r := newRig(t, setup{remote: onLoopback(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		switch {
		case strings.Contains(string(body), `"initialize"`):
			w.Header().Set("Mcp-Session-Id", "s")
			_, _ = io.WriteString(w, `{"jsonrpc":"2.0","id":1,"result":{"protocolVersion":"2025-11-25"}}`)
		case strings.Contains(string(body), "ping"):
			w.WriteHeader(http.StatusNotFound)
		case r.Method == http.MethodGet && r.Header.Get("Mcp-Session-Id") == "s":
			w.Header().Set("Content-Type", "text/event-stream")
			_, _ = io.WriteString(w, "retry: 30000\ndata: "+changed+"\n\n")
		}
	}))})
	r.client.says(`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{}}`)
	r.client.says(`{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	r.client.next()
	r.client.gets(changed)
	r.client.says(`{"jsonrpc":"2.0","id":2,"method":"ping"}`)
	r.client.getsError("2", mcpwire.CodeInternal, "no longer knows the session")
	if <-r.done; r.exitCode != 1 {
		t.Errorf("exit code %d", r.exitCode)
	}
}
