package mcpproxy

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/metaharness/metaharness/internal/base/xdg"
	"github.com/metaharness/metaharness/internal/dev/vendortest"
	"github.com/metaharness/metaharness/internal/surface/mcpwire"
)

type arguments struct {
	SQL     string `json:"sql,omitempty"`
	Message string `json:"message,omitempty"`
}

// serveWithSDK is the test binary as a server that the official SDK runs.
func serveWithSDK(role string) {
	if err := sdkServer(role).Run(context.Background(), &mcp.StdioTransport{}); err != nil {
		log.Fatal(err)
	}
}

func sdkServer(role string) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: role}, &mcp.ServerOptions{PageSize: 2})
	add := func(name string, run func(*mcp.CallToolRequest, arguments) (*mcp.CallToolResult, error)) {
		mcp.AddTool(server, &mcp.Tool{Name: name}, func(_ context.Context, r *mcp.CallToolRequest, a arguments) (*mcp.CallToolResult, any, error) {
			result, err := run(r, a)
			return result, nil, err
		})
	}
	say := func(v any) *mcp.CallToolResult {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: fmt.Sprint(v)}}}
	}
	var runs atomic.Int64
	add("count", func(*mcp.CallToolRequest, arguments) (*mcp.CallToolResult, error) { return say(runs.Load()), nil })
	add("write", func(*mcp.CallToolRequest, arguments) (*mcp.CallToolResult, error) { return say(runs.Add(1)), nil })
	add("sign", func(r *mcp.CallToolRequest, _ arguments) (*mcp.CallToolResult, error) {
		if r.Params.RequestState == "signing" && len(r.Params.InputResponses) == 1 {
			return say(runs.Add(1)), nil
		}
		who := &mcp.ElicitParams{Message: "Who signs?", RequestedSchema: json.RawMessage(`{"type":"object","properties":{}}`)}
		return &mcp.CallToolResult{RequestState: "signing", InputRequests: mcp.InputRequestMap{"who": who}}, nil
	})
	switch role {
	case "postgres":
		add("query", func(_ *mcp.CallToolRequest, a arguments) (*mcp.CallToolResult, error) {
			out, err := exec.Command(os.Getenv("PSQL"), "-XAtc", a.SQL).Output()
			return say(strings.TrimSpace(string(out))), err
		})
	case "stateless notes":
		server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
			return func(ctx context.Context, method string, r mcp.Request) (mcp.Result, error) {
				if method == mcpwire.Initialize {
					return nil, &jsonrpc.Error{Code: codeNoMethod}
				}
				return next(ctx, method, r)
			}
		})
	}
	return server
}

// An sdkClient is the official client on a rig, with a person who answers its dialogs.
type sdkClient struct {
	*mcp.ClientSession
	t        *testing.T
	declines atomic.Bool
	dialogs  atomic.Int64
}

func (r *rig) connect(version string) *sdkClient {
	r.t.Helper()
	c := &sdkClient{t: r.t}
	client := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, &mcp.ClientOptions{
		ElicitationHandler: func(_ context.Context, asked *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			if c.dialogs.Add(1); c.declines.Load() || !strings.HasPrefix(asked.Params.Message, "Run ") {
				return &mcp.ElicitResult{Action: "decline"}, nil
			}
			return &mcp.ElicitResult{Action: "accept", Content: map[string]any{"approve": true}}, nil
		},
	})
	var err error
	if c.ClientSession, err = client.Connect(r.t.Context(), &mcp.IOTransport{Reader: r.client.in, Writer: r.client.out}, &mcp.ClientSessionOptions{ProtocolVersion: version}); err != nil {
		r.t.Fatal(err)
	}
	r.t.Cleanup(func() { c.Close() })
	return c
}

// call wants words in the result's text, or in the error of a blocked call.
func (c *sdkClient) call(tool string, a arguments, want string) {
	c.t.Helper()
	var got string
	result, err := c.CallTool(c.t.Context(), &mcp.CallToolParams{Name: tool, Arguments: a})
	if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok && refusal.Code == codeBlocked {
		got = refusal.Message
	} else if err == nil && !result.IsError {
		for _, content := range result.Content {
			if text, ok := content.(*mcp.TextContent); ok {
				got += text.Text
			}
		}
	}
	if !strings.Contains(got, want) {
		c.t.Errorf("%s: got %q, %v; want %q", tool, got, err, want)
	}
}

func TestOfficialSDKOnBothSides(t *testing.T) {
	for version, way := range map[string]route{mcpwire.HandshakeVersion: byElicitation, mcpwire.StatelessVersion: byRetry} {
		t.Run(version, func(t *testing.T) {
			r := newRig(t, setup{approve: []string{"write", "sign"}, command: testServer("notes")})
			c := r.connect(version)
			c.call("write", arguments{}, "1")
			c.call("sign", arguments{}, "2")
			c.declines.Store(true)
			c.call("write", arguments{}, "APPROVAL_DECLINED")
			c.call("count", arguments{}, "2")
			if asked := r.entries()[0].Detail; c.dialogs.Load() != 4 || asked != string(way) {
				t.Errorf("%d dialogs, by %s; want three of ours and the server's own", c.dialogs.Load(), asked)
			}
		})
	}
}

// serverEverything fetches the protocol's reference server into the user's cache.
func serverEverything(t *testing.T) *exec.Cmd {
	const name, version = "@modelcontextprotocol/server-everything", "2026.8.31"
	if testing.Short() && os.Getenv("CI") == "" {
		t.Skip("needs " + name)
	}
	cache, err := xdg.Cache(os.Getenv)
	if err != nil {
		t.Fatal(err)
	}
	dir := filepath.Join(cache, "server-everything", version)
	if _, err := os.Stat(dir); err != nil {
		staging := fmt.Sprintf("%s.%d", dir, os.Getpid())
		defer os.RemoveAll(staging)
		npm := exec.CommandContext(t.Context(), "npm", "install", "--prefix", staging, "--ignore-scripts", "--no-audit", "--no-fund", name+"@"+version)
		if out, err := npm.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s\n`go test -short ./...` leaves out the tests that need it", err, out)
		}
		_ = os.Rename(staging, dir) // another test run may have been first
	}
	cmd := exec.Command(vendortest.Tool(t, "node"), filepath.Join(dir, "node_modules", name, "dist/index.js"), "stdio")
	cmd.Env = []string{"HOME=" + t.TempDir()}
	return cmd
}

func TestServerEverything(t *testing.T) {
	t.Parallel()
	direct, err := ListTools(t.Context(), serverEverything(t))
	if err != nil {
		t.Fatal(err)
	}
	var listed atomic.Int64
	r := newRig(t, setup{enforce: true, approve: []string{"get-tiny-image"}, command: serverEverything(t), onTools: func(names []string) error {
		listed.Store(int64(len(names)))
		return nil
	}})
	c := r.connect("")
	if tools, err := c.ListTools(t.Context(), nil); err != nil || len(tools.Tools) < len(direct) || len(tools.Tools) != int(listed.Load()) {
		t.Fatalf("%v, beside %v: %v", tools, direct, err)
	}
	resources, err := c.ListResources(t.Context(), nil)
	if err == nil {
		_, err = c.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: resources.Resources[0].URI})
	}
	if _, promptErr := c.GetPrompt(t.Context(), &mcp.GetPromptParams{Name: "simple-prompt"}); err != nil || promptErr != nil {
		t.Error(err, promptErr)
	}
	var calls sync.WaitGroup
	for i := range 20 {
		message := fmt.Sprint(i, strings.Repeat("é", i*5000), i)
		calls.Go(func() { c.call("echo", arguments{Message: message}, message) })
	}
	calls.Wait()
	c.call("echo", arguments{Message: "x", SQL: "DELETE FROM users"}, "SQL_UNBOUNDED_WRITE")
	c.call("trigger-elicitation-request", arguments{}, "declined")
	c.call("get-tiny-image", arguments{}, "image")
	if c.dialogs.Load() != 2 {
		t.Errorf("%d dialogs, want the server's and ours", c.dialogs.Load())
	}
}
