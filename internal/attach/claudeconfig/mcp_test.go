package claudeconfig_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/metaharness/metaharness/internal/attach/claudeconfig"
)

func TestMCPServers(t *testing.T) {
	root := t.TempDir()
	write := func(name, content string) {
		t.Helper()
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(strings.ReplaceAll(content, "$ROOT", root)), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write("state.json", `{"mcpServers":{"db":{"type":"http","url":"u"},"typeless":{"url":"u"}},
		"projects":{"/other":7,"$ROOT/repo":{"mcpServers":{"db":{"command":5},"notes":{"command":"local"}}}}}`)
	write("repo/.git/HEAD", "")
	write(".mcp.json", "{\n,")
	write("repo/.mcp.json", `{"mcpServers":{"db":{"command":"top"},"no":{"command":"no"}}}`)
	write("repo/sub/.mcp.json", `{"mcpServers":{"db":{"command":"near"},"null":{"command":"x","args":null}}}`)
	write("repo/sub/.claude/settings.json", `{"disabledMcpjsonServers":["no"]}`)
	places := claudeconfig.Places{Dir: root + "/repo/sub", Config: root + "/config", State: root + "/state.json", Managed: root + "/etc"}

	servers, errs := places.MCPServers()
	var got []string
	for _, s := range servers {
		got = append(got, fmt.Sprintf("%s %s %s: %v", s.Scope, s.Name, s.Command+s.URL, s.Err))
	}
	if diff := cmp.Diff([]string{
		`local db : "command" must be a string`,
		`local notes local: <nil>`,
		`project db near: <nil>`,
		`project null x: "args" must be a list of strings`,
		`project db top: <nil>`,
		`project no no: rejected by disabledMcpjsonServers`,
		`user db u: <nil>`,
		`user typeless : it needs a "command", or a "type" and a "url"`,
	}, got); diff != "" {
		t.Error(diff)
	}
	if len(errs) != 1 || !strings.Contains(errs[0].Error(), "line 2") {
		t.Errorf("errors = %v, want the broken file's line", errs)
	}

	write("etc/managed-mcp.json", `{"mcpServers":{"notes":{"command":"managed"}}}`)
	servers, _ = places.MCPServers()
	for _, s := range servers {
		if (s.Err == nil) != (s.Scope == claudeconfig.Managed) {
			t.Errorf("beside managed-mcp.json, %s %s has the error %v", s.Scope, s.Name, s.Err)
		}
	}
}
