package model

import (
	"cmp"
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
func (c Call) forCodex() outputItem {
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
	case protocol.WebRead, protocol.SkillLoad, protocol.SubagentSpawn:
		name = strings.ReplaceAll(string(c.Op), ".", "_") // a run has no such tool, and the vendor says so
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
