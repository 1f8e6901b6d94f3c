package runner

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/metaharness/metaharness/adapter/claude"
)

func TestBadToolsAreRefusedWithTheirFix(t *testing.T) {
	tool := func(name, schema string) string {
		return `[{"name":"` + name + `","description":"d","input_schema":` + schema + `}]`
	}
	const object = `{"type":"object"}`
	dir := t.TempDir()
	save := func(name, content string) string {
		file := filepath.Join(dir, name)
		if err := os.WriteFile(file, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		return file
	}
	for declared, want := range map[string]string{
		`[]`:                                      "it has no tools; want [",
		`{"name":"a"}`:                            "; want [",
		`[{"name":"a","inputSchema":{}}]`:         "inputSchema",
		`[{"name":"a"}]`:                          "has no description",
		`[{"name":"a","description":"d"}]`:        "needs a JSON Schema of an object",
		tool("a", `{"type":"string"}`):            "needs a JSON Schema of an object",
		tool("a", `{"type":"object","$ref":"#"}`): "refers to itself",
		tool("look-up", object):                   "a name that a vendor would change",
		tool(strings.Repeat("a", 50), object):     "a name that a vendor would change",
		tool(strings.Repeat("a", 49), object):     `the server "embedder" has the name that --tools needs`,
	} {
		_, err := Plan(t.Context(), claude.Adapter{}, Options{
			Prompt: "go", ToolsFile: save("tools.json", declared), Environ: []string{"HOME=" + dir},
			MCPConfigs: []string{save("mcp.json", `{"mcpServers":{"embedder":{"command":"true"}}}`)},
		})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", declared, err, want)
		}
	}
}
