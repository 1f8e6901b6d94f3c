package claude

import (
	stdjson "encoding/json"
	"path"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/adapter/internal/wire"
	"github.com/metaharness/metaharness/internal/vendors/mcpname"
	"github.com/metaharness/metaharness/protocol"
)

const answerTool = "StructuredOutput"

// A tool has one name in the vendor's init record, and one at the hook.
type tool struct {
	op             protocol.Op
	listed, called string
}

var tools = []tool{
	{protocol.Shell, "Bash", "Bash"},
	{protocol.FileRead, "Read", "Read"},
	{protocol.FileEdit, "Edit", "Edit"},
	{protocol.FileWrite, "Write", "Write"},
	{protocol.DirList, "Glob", "Glob"},
	{protocol.Search, "Grep", "Grep"},
	{protocol.SubagentSpawn, "Task", "Agent"},
	{protocol.WebRead, "WebFetch", "WebFetch"},
	{protocol.SkillLoad, "Skill", "Skill"},
	{protocol.TaskTodo, "TodoWrite", "TodoWrite"},
}

func opOf(name string) protocol.Op {
	for _, t := range tools {
		if name == t.called || name == t.listed {
			return t.op
		}
	}
	return ""
}

// toolInput is the part of the ten tools' inputs that says what they reach.
type toolInput struct {
	FilePath  string `json:"file_path"`
	Path      string `json:"path"`
	Pattern   string `json:"pattern"`
	Glob      string `json:"glob"`
	Command   string `json:"command"`
	Args      string `json:"args"`
	Isolation string `json:"isolation"`
}

// A place is what the vendor resolves a path against.
type place struct{ cwd, home string }

// Describe puts in neutral terms a call that a hook outside a run was told of. A
// relative path starts from cwd. Only the ten tools get an operation.
func Describe(tool string, input stdjson.RawMessage, cwd, home string) (call adapter.Call, readable bool) {
	call = (&session{}).describe("", tool, input, place{cwd, home})
	return call, call.Objection != unreadable(tool)
}

func unreadable(tool string) string {
	return "The input of this " + tool + " call could not be read, so it was not run. Send it again with the documented fields."
}

// describe puts a call in neutral terms.
func (s *session) describe(id, name string, input stdjson.RawMessage, at place) adapter.Call {
	call := adapter.Call{ID: id, Name: name, Input: input, Dir: at.cwd, Answer: name == answerTool}
	if mcpname.Is(name) {
		wire.MCP(&call, name, s.evidence.MCPServers)
		return call
	}
	if call.Operation.Op = opOf(name); call.Operation.Op == "" {
		return call
	}
	var in toolInput
	if err := json.Unmarshal(input, &in, jsontext.AllowInvalidUTF8(true)); err != nil {
		call.Objection = unreadable(name)
		return call
	}
	var paths []string
	switch call.Operation.Op {
	case protocol.FileRead, protocol.FileWrite, protocol.FileEdit:
		paths = []string{at.absolute(in.FilePath)}
	case protocol.DirList:
		paths = at.searched(in.Path, in.Pattern)
	case protocol.Search:
		paths = at.searched(in.Path, in.Glob)
	case protocol.Shell:
		wire.Script(&call, in.Command)
	case protocol.SubagentSpawn:
		if in.Isolation != "" {
			call.Objection = "A subagent with its own worktree or machine is outside this run's controls. Start it without `isolation`."
		}
	case protocol.SkillLoad:
		if s.attachments && mentionsFile(in.Args) {
			call.Objection = "An @path in a skill's arguments would read a file with no decision. Pass the path without the @."
		}
	}
	writes := call.Operation.Op == protocol.FileWrite || call.Operation.Op == protocol.FileEdit
	for _, p := range paths {
		wire.Reach(&call, p, writes)
	}
	return call
}

func mentionsFile(args string) bool {
	for i, r := range args {
		if r == '@' && (i == 0 || !isWordByte(args[i-1])) {
			return true
		}
	}
	return false
}

func isWordByte(b byte) bool {
	return b == '_' || b == '-' || '0' <= b && b <= '9' || 'a' <= b|0x20 && b|0x20 <= 'z'
}

// settled returns a replacement input as the vendor would complete it, so that
// both seams see the same one (live: decisions/replace).
func settled(name string, input stdjson.RawMessage, at place) stdjson.RawMessage {
	op := opOf(name)
	var fields map[string]jsontext.Value
	if !slices.Contains([]protocol.Op{protocol.FileRead, protocol.FileWrite, protocol.FileEdit}, op) || json.Unmarshal(input, &fields) != nil {
		return input
	}
	var file string
	if json.Unmarshal(fields["file_path"], &file) == nil {
		fields["file_path"] = encode(path.Clean(at.absolute(file)))
	}
	if _, given := fields["replace_all"]; op == protocol.FileEdit && !given {
		fields["replace_all"] = jsontext.Value("false")
	}
	return encode(fields)
}
