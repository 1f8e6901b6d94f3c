package rejudge

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/decide/gate"
	"github.com/metaharness/metaharness/internal/decide/guard"
	"github.com/metaharness/metaharness/internal/decide/guard/terraform"
	"github.com/metaharness/metaharness/internal/store/journal"
	"github.com/metaharness/metaharness/internal/store/redact"
	"github.com/metaharness/metaharness/internal/surface/wrap"
	"github.com/metaharness/metaharness/internal/vendors"
	"github.com/metaharness/metaharness/internal/vendors/mcpname"
	"github.com/metaharness/metaharness/protocol"
)

// whatIsMissing says why the entry is not the whole call, if it is not.
func whatIsMissing(e journal.Entry) string {
	texts := slices.Concat([]string{e.Command, string(e.Input)}, e.Argv, e.Paths)
	switch {
	case slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(text, redact.Mark) }):
		return "a secret in it was redacted"
	case slices.ContainsFunc(texts, journal.WasCut), jsontext.Value(e.Input).Kind() == '"':
		return "it was too long to be recorded whole"
	case !filepath.IsAbs(e.Dir):
		return "its folder is not on record"
	case e.Tool == "" && len(e.Argv) == 0:
		return "it was not a well-formed call"
	}
	return ""
}

// callOf undoes what the gate made of a call for the journal.
func callOf(e journal.Entry, servers []string) (call gate.Call, known bool) {
	call.Call = adapter.Call{Name: e.Tool, Dir: e.Dir, Input: e.Input, Command: e.Command}
	known = true
	switch {
	case len(e.Argv) > 0:
		call.Argv = e.Argv
	case e.Command != "":
		call.Operation.Op = protocol.Shell
		call.Input, _ = json.Marshal(map[string]string{"command": e.Command}, jsontext.AllowInvalidUTF8(true))
	case mcpname.Is(e.Tool):
		call.Operation = mcpOperation(e, servers)
	case len(e.Input) > 0:
		call.Call = vendors.DescribeRecorded(e.Tool, e.Input, e.Dir)
		if len(call.Paths) == len(e.Paths) {
			for i, path := range e.Paths {
				call.Paths[i].Path = path // with the home folder of that day
			}
		}
		known = len(call.Paths) == len(e.Paths)
	default:
		known = describeFiles(&call.Call, e.Paths)
	}
	if !slices.Contains(call.Resources(), e.Resource) {
		call.Resource = e.Resource // the operator's name for it
	}
	return call, known
}

// mcpOperation prefers the resource, which has the names as the server spells them.
func mcpOperation(e journal.Entry, servers []string) protocol.Operation {
	named, _ := strings.CutPrefix(e.Resource, "mcp:")
	server, tool, _ := strings.Cut(named, "/")
	if _, fits := mcpname.ToolOf(e.Tool, server); !fits {
		server, tool = mcpname.Split(e.Tool, servers...)
	}
	return protocol.Operation{Op: protocol.MCPCall, Server: server, Tool: tool}
}

// describeFiles is for a tool of which only the paths are on record.
func describeFiles(call *adapter.Call, paths []string) (known bool) {
	op := vendors.DescribeRecorded(call.Name, []byte("{}"), call.Dir).Operation.Op
	call.Operation.Op = op
	for _, path := range paths {
		call.Paths = append(call.Paths, adapter.PathUse{Path: path, Write: op != protocol.FileRead})
	}
	if len(paths) == 1 {
		call.Input, _ = json.Marshal(map[string]string{"file_path": paths[0]}, jsontext.AllowInvalidUTF8(true))
	}
	return op != "" || len(paths) == 0
}

// readsMore reports whether exec would have looked at a saved plan, or at stdin.
func readsMore(call gate.Call, at folder) bool {
	if _, _, appliesPlan := terraform.ShowArgs(call.Argv); appliesPlan {
		return true
	}
	without := at.policy.Examine(call, at.site)
	call.Stdin = guard.Input{Given: true, Unknown: true}
	return wrap.MissesScript(at.policy.Examine(call, at.site), without)
}
