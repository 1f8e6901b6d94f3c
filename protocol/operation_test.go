package protocol

import "testing"

func TestParseOperation(t *testing.T) {
	for s, want := range map[string]Operation{
		"shell":             {Op: Shell},
		"mcp.call:db":       {Op: MCPCall, Server: "db"},
		"mcp.call:db/query": {Op: MCPCall, Server: "db", Tool: "query"},
	} {
		if got, err := ParseOperation(s); err != nil || got != want || got.String() != s {
			t.Errorf("ParseOperation(%q) = %#v, %v; want %#v", s, got, err, want)
		}
	}
	for s, complaint := range map[string]string{
		"Bash":            "use one of file.read",
		"shell:ls":        "takes no server or tool",
		"mcp.call":        "per server or tool",
		"mcp.call:/query": "per server or tool",
		"mcp.call:db/":    "names no tool",
	} {
		_, err := ParseOperation(s)
		wantError(t, err, complaint)
	}
}

func TestAdmits(t *testing.T) {
	query := Operation{MCPCall, "db", "query"}
	for _, c := range []struct {
		admitted, call Operation
		want           bool
	}{
		{Operation{Op: Shell}, Operation{Op: Shell}, true},
		{Operation{Op: FileWrite}, Operation{Op: FileEdit}, false},
		{Operation{Op: Shell}, Operation{}, false},
		{query, query, true},
		{Operation{MCPCall, "db", ""}, query, true},
		{Operation{MCPCall, "d", ""}, query, false},
		{Operation{MCPCall, "db", "drop"}, query, false},
	} {
		if got := c.admitted.Admits(c.call); got != c.want {
			t.Errorf("%s admits %s: %t, want %t", c.admitted, c.call, got, c.want)
		}
	}
}
