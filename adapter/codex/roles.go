package codex

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/advice"
	"github.com/metaharness/metaharness/internal/base/text"
)

// A role is Codex's word for a kind of subagent. Its file may hold any setting, hooks
// and MCP servers among them, so only these are taken (live: codex/subagents).
var roleKeys = strings.Fields(`name description developer_instructions nickname_candidates personality
	model model_reasoning_effort model_reasoning_summary model_verbosity`)

// takeRole reads a role's file, and says what it left out. It replaces an earlier role of that name.
func (l *launch) takeRole(file string) (ignored []string) {
	role, err := readTOML(l.host.Found[file])
	name, _ := role["name"].(string)
	if err != nil || name == "" {
		return []string{file + " (it is not TOML with a name)"}
	}
	var left []string
	for key := range role {
		if !slices.Contains(roleKeys, key) {
			left = append(left, key)
			delete(role, key)
		}
	}
	l.roles[name] = role
	if len(left) == 0 {
		return nil
	}
	return []string{withKeys(file, left)}
}

// planRoles adds those of --agents, and writes each role where Codex finds a user's own.
func (l *launch) planRoles() (err error) {
	if l.plan.Agents, err = adapter.ReadAgents(l.spec.Agents); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(l.plan.Agents)) {
		agent := l.plan.Agents[name]
		if len(agent.More) > 0 {
			return fmt.Errorf("%w %s: Codex takes a description, a prompt and a model; remove %s from %q",
				advice.Flag("agents"), l.spec.Agents.Path, text.List(slices.Sorted(maps.Keys(agent.More))), name)
		}
		l.roles[name] = table{"name": name, "description": agent.Description, "developer_instructions": agent.Prompt}
		if agent.Model != "" && agent.Model != "inherit" {
			l.roles[name]["model"] = agent.Model
		}
	}
	for i, name := range slices.Sorted(maps.Keys(l.roles)) {
		if own, _ := l.roles[name]["model"].(string); l.spec.Model != "" && own != "" && own != l.spec.Model {
			l.warn("AGENT_MODEL_IGNORED", fmt.Sprintf("--model binds subagents too, so %q does not run on %s", name, own))
			delete(l.roles[name], "model")
		}
		content, err := toml.Marshal(l.roles[name])
		if err != nil {
			return fmt.Errorf("writing the subagent %q: %w", name, err)
		}
		file := path.Join(codexHome(l.host.Scratch), "agents", fmt.Sprintf("%d.toml", i+1))
		l.plan.Copies = append(l.plan.Copies, adapter.Copy{To: file, Content: content})
	}
	return nil
}
