package claude

import (
	stdjson "encoding/json"
	"path"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/adapter/internal/wire"
	"github.com/metaharness/metaharness/internal/base/optional"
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

// stockTools are the vendor's others that fit an operation. Those that only keep
// the agent's own books are task.todo. The rest are admitted by name alone.
var stockTools = map[string]protocol.Op{
	"NotebookEdit": protocol.FileEdit, "MultiEdit": protocol.FileEdit,
	"Monitor":   protocol.Shell,
	"WebSearch": protocol.WebRead,
	"Workflow":  protocol.SubagentSpawn, "SendMessage": protocol.SubagentSpawn,
	"TaskCreate": protocol.TaskTodo, "TaskGet": protocol.TaskTodo, "TaskList": protocol.TaskTodo, "TaskUpdate": protocol.TaskTodo,
	"TaskOutput": protocol.TaskTodo, "TaskStop": protocol.TaskTodo, "ToolSearch": protocol.TaskTodo, "ReportFindings": protocol.TaskTodo,
}

const (
	enterWorktree = "EnterWorktree"
	exitWorktree  = "ExitWorktree"
)

// schedules reports whether a tool has the vendor send itself a prompt later.
func schedules(name string) bool { return name == "CronCreate" || name == "ScheduleWakeup" }

func opOf(name string) protocol.Op {
	for _, t := range tools {
		if name == t.called || name == t.listed {
			return t.op
		}
	}
	return stockTools[name]
}

// toolInput is the part of the tools' inputs that says what they reach.
type toolInput struct {
	FilePath  string         `json:"file_path"`
	Path      string         `json:"path"`
	Pattern   string         `json:"pattern"`
	Glob      string         `json:"glob"`
	Command   string         `json:"command"`
	Args      jsontext.Value `json:"args"`
	Isolation string         `json:"isolation"`

	Notebook string         `json:"notebook_path"`
	Script   string         `json:"scriptPath"`
	Socket   jsontext.Value `json:"ws"`
	To       string         `json:"to"`
	Prompt   string         `json:"prompt"`
	Durable  jsontext.Value `json:"durable"`
}

// A place is what the vendor resolves a path against.
type place struct{ cwd, home string }

// Describe puts in neutral terms a call that a hook outside a run was told of. A
// relative path starts from cwd.
func Describe(tool string, input stdjson.RawMessage, cwd, home string) (call adapter.Call, readable bool) {
	call = (&session{}).describe("", tool, input, place{cwd, home})
	return call, call.Objection != unreadable(tool)
}

func unreadable(tool string) string {
	return "The input of this " + tool + " call could not be read, so it was not run. Send it again with the documented fields."
}

// describe puts a call in neutral terms.
func (s *session) describe(id, name string, input stdjson.RawMessage, at place) adapter.Call {
	call := adapter.Call{ID: id, Name: name, Input: input, Dir: at.cwd, Root: s.worktreeOf(at.cwd), Answer: name == answerTool}
	if mcpname.Is(name) {
		wire.MCP(&call, name, s.Seen.MCPServers)
		return call
	}
	if call.Operation.Op = opOf(name); call.Operation.Op == "" && name != enterWorktree && !schedules(name) {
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
		if name == "NotebookEdit" {
			paths = []string{at.absolute(in.Notebook)}
		}
	case protocol.DirList:
		paths = at.searched(in.Path, in.Pattern)
	case protocol.Search:
		paths = at.searched(in.Path, in.Glob)
	case protocol.Shell:
		wire.Script(&call, in.Command)
		if in.Socket != nil {
			call.Operation.Op = "" // it opens a connection, and runs no command
		}
	case protocol.SubagentSpawn:
		s.describeSpawn(&call, in, at)
	case "":
		describeUnfitting(&call, in, at)
	case protocol.SkillLoad:
		if s.attachments && mentionsFile(optional.Value(wire.StringOf(in.Args))) {
			call.Objection = "An @path in a skill's arguments would read a file with no decision. Pass the path without the @."
		}
	}
	writes := call.Operation.Op == protocol.FileWrite || call.Operation.Op == protocol.FileEdit
	for _, p := range paths {
		wire.Reach(&call, p, writes)
	}
	return call
}

func (s *session) describeSpawn(call *adapter.Call, in toolInput, at place) {
	switch {
	case in.Isolation == "worktree" && s.plan != nil && s.plan.Stock:
		call.Also = []protocol.Op{protocol.FileWrite}
	case in.Isolation != "":
		call.Objection = "A subagent with its own worktree or machine is outside this run's controls. Start it without `isolation`."
	case strings.Contains(in.To, ":"):
		call.Operation.Op = "" // an address of another session
	case in.Script != "":
		wire.Reach(call, at.absolute(in.Script), false)
	}
}

// describeUnfitting says what a tool with no operation would reach.
func describeUnfitting(call *adapter.Call, in toolInput, at place) {
	if call.Name == enterWorktree {
		if in.Path != "" {
			wire.Reach(call, at.absolute(in.Path), false)
		}
		return
	}
	if mentionsFile(in.Prompt) || strings.HasPrefix(in.Prompt, "/") {
		call.Objection = "An @path or a /command in a scheduled prompt would act with no decision. Write it in plain words."
	}
	if in.Durable != nil && string(in.Durable) != "false" {
		wire.Reach(call, at.absolute(".claude/scheduled_tasks.json"), true)
	}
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
	if !slices.Contains([]protocol.Op{protocol.FileRead, protocol.FileWrite, protocol.FileEdit}, op) || stockTools[name] != "" || json.Unmarshal(input, &fields) != nil {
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
