package model

import (
	"cmp"
	"crypto/rand"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/internal/base/shell"
	"github.com/metaharness/metaharness/internal/vendors/mcpname"
	"github.com/metaharness/metaharness/protocol"
)

// Codex then answers with the command still running.
const longestWaitMS = 30000

// forCodex returns the call as a model would make it to Codex, which reads and
// searches through its shell, and writes by patches of whole lines.
func (c Call) forCodex(collaborates bool) outputItem {
	name, namespace, fields := c.Tool, "", map[string]jsontext.Value{}
	run := func(words ...string) { name, fields["cmd"] = "exec_command", encode(shell.Join(words)) }
	patch := func(body string) outputItem {
		return outputItem{Type: "custom_tool_call", Name: "apply_patch", Input: "*** Begin Patch\n" + body + "*** End Patch\n"}
	}
	switch c.Op {
	case protocol.FileWrite:
		return patch("*** Add File: " + c.Path + "\n" + marked("+", c.Content))
	case protocol.FileEdit:
		return patch("*** Update File: " + c.Path + "\n@@\n" + marked("-", c.Old) + marked("+", c.New))
	case protocol.FileRead:
		run("cat", c.Path)
	case protocol.DirList:
		run("rg", "--files", "--glob", cmp.Or(c.Pattern, "*"), cmp.Or(c.Path, "."))
	case protocol.Search:
		run("rg", "-e", c.Pattern, cmp.Or(c.Path, "."))
	case protocol.Shell:
		name, fields["cmd"], fields["yield_time_ms"] = "exec_command", encode(c.Command), encode(longestWaitMS)
	case protocol.TaskTodo:
		var plan []map[string]string
		for _, todo := range c.Todos {
			plan = append(plan, map[string]string{"step": todo, "status": "pending"})
		}
		name, fields["plan"] = "update_plan", encode(plan)
	case protocol.MCPCall:
		namespace, name = mcpname.Namespace(mcpname.SpellPlain(c.Server)), mcpname.SpellPlain(name)
		if c.Server == protocol.EmbedderServer {
			namespace = c.Server // its tools are no MCP server's to Codex
		}
	case protocol.WebRead:
		namespace, name, fields["open"] = "web", "run", encode([]map[string]string{{"ref_id": c.URL}})
	case protocol.SubagentSpawn:
		namespace, name, fields["message"] = "multi_agent_v1", "spawn_agent", encode(c.Prompt)
		if collaborates {
			namespace, fields["task_name"] = "collaboration", encode("task_"+strings.ToLower(rand.Text()[:8]))
		}
	case protocol.SkillLoad:
		name = "skill_load" // Codex has no such tool, and says so
	default:
		if before, after, found := strings.Cut(name, "."); found {
			namespace, name = before, after
		}
	}
	var freeform string
	if json.Unmarshal(c.Input, &freeform, lenient) == nil {
		return outputItem{Type: "custom_tool_call", Name: name, Input: freeform}
	}
	_ = json.Unmarshal(c.Input, &fields, lenient) // most calls have no input of their own
	return outputItem{Type: "function_call", Name: name, Namespace: namespace, Arguments: string(encode(fields))}
}

func marked(mark, text string) string {
	var b strings.Builder
	for line := range strings.Lines(text) {
		b.WriteString(mark + strings.TrimSuffix(line, "\n") + "\n")
	}
	return b.String()
}
