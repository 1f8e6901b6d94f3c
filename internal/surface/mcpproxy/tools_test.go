package mcpproxy

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/metaharness/metaharness/internal/surface/mcpwire"
)

func TestOnTools(t *testing.T) {
	lists, vanished := make(chan string, 9), errors.New("a tool has vanished")
	r := guarded(t, setup{onTools: func(names []string) error {
		if lists <- fmt.Sprint(names); len(names) == 0 {
			return vanished
		}
		return nil
	}})
	r.passes(`{"id":1,"method":"tools/list"}`)
	r.returns(`{"id":1,"result":{"tools":[{"name":"a"}],"nextCursor":"2"}}`)
	r.passes(`{"id":2,"method":"tools/list","params":{"cursor":"unheard of"}}`)
	r.returns(`{"id":2,"result":{"tools":[]}}`)
	r.passes(`{"id":3,"method":"tools/list"}`)
	r.returns(`{"id":3,"error":{"code":1}}`)
	r.passes(`{"id":4,"method":"tools/list","params":{"cursor":"2"}}`)
	r.returns(`{"result":{"tools":[{"description":"` + strings.Repeat("x", 3*partSize) + `","name":"b"}]},"id":4}`)
	if len(lists) != 1 || <-lists != "[a b]" {
		t.Fatal("the list was not reported once, and whole")
	}

	r.passes(`{"id":5,"method":"tools/list"}`)
	r.server.says(`{"id":5,"result":{"tools":[]}}` + "\n" + `{"method":"note"}`)
	r.client.getsError("5", mcpwire.CodeInternal, vanished.Error())
	r.client.says(`{"method":"note"}`)
	if <-r.done; !errors.Is(r.err, vanished) {
		t.Errorf("Serve returned %v", r.err)
	}
	r.ended(r.exitCode)
}

func TestListTools(t *testing.T) {
	for _, role := range []string{"notes", "stateless notes"} {
		if names, err := ListTools(t.Context(), testServer(role)); err != nil || fmt.Sprint(names) != "[count sign write]" {
			t.Errorf("%s: %v, %v", role, names, err)
		}
	}
	_, err := ListTools(t.Context(), exec.Command("sh", "-c", "echo no database >&2; exit 4"))
	if err == nil || !strings.Contains(err.Error(), "exit code 4") || !strings.Contains(err.Error(), "no database") {
		t.Error(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := ListTools(ctx, exec.Command("sleep", "100")); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}

func TestDefaultName(t *testing.T) {
	for command, want := range map[string]string{
		"./bin/db-server --port 1": "db-server",
		"npx -y @modelcontextprotocol/server-postgres@0.6.2 postgres://u:p@h": "server-postgres",
		"npx @playwright/mcp@latest":                                          "playwright",
		"uvx mcp-server-git==1.2":                                             "mcp-server-git",
		"node /opt/notes/dist/index.js":                                       "notes",
		"python3.12 -m notes.server":                                          "notes",
		"node server.js":                                                      "node",
		"uvx --token secret some-server":                                      "uvx",
	} {
		if got := DefaultName(strings.Fields(command)); got != want {
			t.Errorf("%s: %s", command, got)
		}
	}
}
