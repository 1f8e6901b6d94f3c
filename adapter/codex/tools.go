package codex

import (
	stdjson "encoding/json"
	"path"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/adapter/internal/wire"
	"github.com/metaharness/metaharness/internal/base/shell"
	"github.com/metaharness/metaharness/internal/vendors/mcpname"
	"github.com/metaharness/metaharness/protocol"
)

// The tools, by their names at the hook.
const (
	shellTool = "Bash"
	patchTool = "apply_patch"
	planTool  = "update_plan"
	webTool   = "webrun"
)

// The tools that start a subagent, and those that give one more to do. Codex has two sets.
var (
	spawnTools   = []string{"collaborationspawn_agent", "spawn_agent", "multi_agent_v1spawn_agent"}
	taskTools    = []string{"collaborationfollowup_task", "multi_agent_v1send_input"}
	contactTools = []string{"collaborationsend_message", "multi_agent_v1resume_agent"}
)

// bookkeepingTools change nothing outside the conversation, and start no work. create_goal
// is not among them, since Codex then starts turn after turn.
var bookkeepingTools = strings.Fields(planTool + ` get_goal update_goal clockcurr_time clocksleep
	request_user_input request_user_input_async send_message_to_user_async send_user_message_async
	list_mcp_resources list_mcp_resource_templates list_agent_models
	collaborationlist_agents collaborationwait_agent collaborationinterrupt_agent
	multi_agent_v1wait_agent multi_agent_v1close_agent`)

type toolInput struct {
	Command string `json:"command,omitzero"`
	Path    string `json:"path,omitzero"`
	Server  string `json:"server,omitzero"`
}

// describe puts a call in neutral terms.
func (s *session) describe(id, name string, input stdjson.RawMessage, dir string) adapter.Call {
	call := adapter.Call{ID: id, Name: name, Input: input, Dir: dir}
	var in toolInput
	readable := json.Unmarshal(input, &in) == nil
	switch {
	case s.describeEmbedders(&call):
		readable = true
	case name == shellTool:
		call.Operation.Op = protocol.Shell
		wire.Script(&call, in.Command)
	case name == patchTool:
		readable = readPatch(&call, in.Command) && readable
	case name == "view_image":
		call.Operation.Op = protocol.FileRead
		wire.Reach(&call, absolute(dir, in.Path), false)
	case name == "read_mcp_resource":
		wire.MCP(&call, mcpname.Join(in.Server, name), s.Seen.MCPServers)
	case name == webTool:
		call.Operation.Op = protocol.WebRead
	case slices.Contains(bookkeepingTools, name):
		call.Operation.Op, readable = protocol.TaskTodo, true
	case slices.Contains(slices.Concat(spawnTools, taskTools, contactTools), name):
		readable = s.readTask(&call)
	default:
		wire.MCP(&call, name, s.Seen.MCPServers)
		s.restoreToolName(&call)
		readable = true
	}
	if !readable {
		call.Objection = "The input of this " + name + " call could not be read, so it was not run. Send it again in the documented form."
	}
	return call
}

// readTask describes a message to a subagent. The older set of tools hands it over as a
// user's, in which a $name loads a skill and an item reads a file (live: codex/subagents).
func (s *session) readTask(call *adapter.Call) (readable bool) {
	call.Operation.Op = protocol.SubagentSpawn
	var task struct {
		Message string `json:"message"`
		Model   string `json:"model"`
		Items   []struct {
			Type string `json:"type"`
			Text string `json:"text"`
			Path string `json:"path"`
		} `json:"items"`
	}
	readable = json.Unmarshal(call.Input, &task) == nil
	if s.boundModel != "" && task.Model != "" && task.Model != s.boundModel {
		call.Objection = "Every agent of this run uses " + s.boundModel +
			", so this call was not run. Send it again with no model."
	}
	if strings.HasPrefix(call.Name, "collaboration") {
		return readable
	}
	loadsSkill := len(s.skillMentions(task.Message)) > 0
	for _, item := range task.Items {
		if item.Type == "skill" || item.Type == "mention" || len(s.skillMentions(item.Text)) > 0 {
			loadsSkill = true
		} else if item.Path != "" {
			wire.Reach(call, absolute(call.Dir, item.Path), false)
		}
	}
	if len(call.Paths) > 0 {
		call.Also = append(call.Also, protocol.FileRead)
	}
	if loadsSkill {
		call.Also = append(call.Also, protocol.SkillLoad)
	}
	return readable
}

// restoreToolName undoes the vendor's spelling, since frames and policies use the
// server's own (live: codex/operations).
func (s *session) restoreToolName(call *adapter.Call) {
	op := &call.Operation
	if op.Op != protocol.MCPCall {
		return
	}
	named := slices.DeleteFunc(slices.Clone(s.tools[op.Server]), func(tool string) bool { return tool != op.Tool && mcpname.SpellPlain(tool) != op.Tool })
	if len(named) != 1 {
		call.Objection = "No one tool of this server was listed under that name, so the call was not run."
		return
	}
	op.Tool, call.Subjects = named[0], []string{"mcp:" + op.Server + "/" + named[0]}
}

func absolute(dir, file string) string {
	if path.IsAbs(file) || dir == "" {
		return file
	}
	return dir + "/" + file
}

// readPatch makes each file of a patch a subject. It takes every line that could
// be a header for one, and the permission prompt checks the vendor's own reading against it.
func readPatch(call *adapter.Call, patch string) (readable bool) {
	var ops []protocol.Op
	for line := range strings.Lines(patch) {
		header, file, _ := strings.Cut(strings.TrimSpace(line), ":")
		if !strings.HasPrefix(header, "***") {
			continue
		}
		op := map[string]protocol.Op{
			"*** Add File": protocol.FileWrite, "*** Delete File": protocol.FileWrite, "*** Move to": protocol.FileWrite, "*** Update File": protocol.FileEdit,
		}[header]
		if op == "" {
			continue
		}
		if wire.Reach(call, absolute(call.Dir, strings.TrimSpace(file)), true); !slices.Contains(ops, op) {
			ops = append(ops, op)
		}
	}
	if len(ops) > 0 {
		call.Operation.Op, call.Also = ops[0], ops[1:]
	}
	return len(ops) > 0
}

// scriptOf takes the script out of the vendor's `SHELL -c SCRIPT`, which is quoted as for a shell.
func scriptOf(commandLine string) (script string, ok bool) {
	words := shell.Split(commandLine)
	if len(words) != 3 {
		return commandLine, false
	}
	isShell := slices.Contains([]string{"sh", "bash", "zsh"}, path.Base(words[0]))
	if !isShell || words[1] != "-c" && words[1] != "-lc" {
		return commandLine, false
	}
	return words[2], true
}
