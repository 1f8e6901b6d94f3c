package model

import (
	"cmp"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/internal/vendors/mcpname"
	"github.com/metaharness/metaharness/protocol"
)

// forClaude returns the call as a model would make it to Claude Code. It is
// written apart from the adapter's table, so that each checks the other.
func (c Call) forClaude() (name string, input []byte) {
	fields := map[string]jsontext.Value{}
	set := func(pairs ...string) {
		for i := 0; i < len(pairs); i += 2 {
			fields[pairs[i]] = encode(pairs[i+1])
		}
	}
	switch name = c.Tool; c.Op {
	case protocol.FileRead:
		name = "Read"
		set("file_path", c.Path)
	case protocol.FileWrite:
		name = "Write"
		set("file_path", c.Path, "content", c.Content)
	case protocol.FileEdit:
		name = "Edit"
		set("file_path", c.Path, "old_string", c.Old, "new_string", c.New)
	case protocol.DirList:
		name = "Glob"
		set("path", cmp.Or(c.Path, "."), "pattern", cmp.Or(c.Pattern, "*"))
	case protocol.Search:
		name = "Grep"
		set("path", cmp.Or(c.Path, "."), "pattern", c.Pattern, "output_mode", "content")
	case protocol.Shell:
		name = "Bash"
		set("command", c.Command)
	case protocol.WebRead:
		name = "WebFetch"
		set("url", c.URL, "prompt", cmp.Or(c.Prompt, "What does the page say?"))
	case protocol.SkillLoad:
		name = "Skill"
		set("skill", c.Skill)
	case protocol.SubagentSpawn:
		name = "Agent"
		set("description", "scripted subagent", "prompt", c.Prompt, "subagent_type", "general-purpose")
	case protocol.TaskTodo:
		name = "TodoWrite"
		var todos []map[string]string
		for _, todo := range c.Todos {
			todos = append(todos, map[string]string{"content": todo, "activeForm": todo, "status": "pending"})
		}
		fields["todos"] = encode(todos)
	case protocol.MCPCall:
		name = mcpname.Join(c.Server, c.Tool)
	}
	if c.Input != nil && json.Unmarshal(c.Input, &fields, lenient) != nil {
		return name, encode(string(c.Input)) // the vendor then tells the script's author
	}
	return name, encode(fields)
}

func (c Call) subagentPrompt() string {
	input := struct {
		Prompt string `json:"prompt"`
	}{c.Prompt}
	_ = json.Unmarshal(c.Input, &input, lenient) // most calls have no input of their own
	return input.Prompt
}
