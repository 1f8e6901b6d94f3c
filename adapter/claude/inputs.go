package claude

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v4"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/adapter/internal/wire"
	"github.com/metaharness/metaharness/internal/base/advice"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/vendors/claudefiles"
	"github.com/metaharness/metaharness/protocol"
)

func (l *launch) planInputs() error {
	for _, dir := range l.spec.AddDirs {
		l.arg("--add-dir", dir)
	}
	var instructions []string
	for _, document := range l.spec.Context {
		instructions = append(instructions, string(document.Content))
	}
	skills, err := l.planPlugins()
	if err != nil {
		return err
	}
	// With attachments off, the vendor doesn't tell the model which skills exist.
	if l.hermetic && !l.spec.Stock && len(skills) > 0 {
		instructions = append(instructions, "These skills can be loaded with the Skill tool:\n"+strings.Join(skills, "\n"))
	}
	l.plan.Instructions = strings.Join(instructions, "\n\n")
	if file := l.spec.SystemPrompt; file != nil {
		l.plan.SystemPrompt = string(file.Content)
	}
	if resume := l.spec.Resume; resume != nil {
		l.arg("--resume", l.copy("resume.jsonl", adapter.Document{Path: resume.Path, Content: withoutRunningCost(resume.Content)}))
		l.arg("--fork-session") // a session of its own, kept where any other is
	}
	return l.planMCP()
}

// agentKeys are those of a subagent that start nothing and bear on no decision.
var agentKeys = []string{"tools", "disallowedTools", "skills", "maxTurns", "effort", "background"}

func (l *launch) planAgents() (err error) {
	if l.plan.Agents, err = adapter.ReadAgents(l.spec.Agents); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(l.plan.Agents)) {
		for _, key := range slices.Sorted(maps.Keys(l.plan.Agents[name].More)) {
			if !slices.Contains(agentKeys, key) {
				return fmt.Errorf("%w %s: %q of the agent %q can't be honoured; use only description, prompt, model, %s",
					advice.Flag("agents"), l.spec.Agents.Path, key, name, text.List(agentKeys))
			}
		}
		if model := l.plan.Agents[name].Model; model != "" && model != "inherit" && l.spec.Model != "" && model != l.spec.Model {
			l.warn("AGENT_MODEL_IGNORED", "--model binds subagents too, so the agent %q does not get %s", name, model)
		}
	}
	return nil
}

// withoutRunningCost keeps a resumed run's totals its own (live: resume/goes-on).
func withoutRunningCost(session []byte) []byte {
	var kept []byte
	for line := range bytes.Lines(session) {
		if !bytes.HasPrefix(line, []byte(`{"type":"cost-state"`)) {
			kept = append(kept, line...)
		}
	}
	return kept
}

func (l *launch) planMCP() error {
	filled, err := adapter.FillMCPConfigs(l.spec, l.host)
	if err != nil {
		return err
	}
	if filled.Unset != nil && l.hermetic {
		return filled.Unset
	}
	if filled.Unset != nil { // the vendor may yet find it in the operator's settings
		l.warn("MCP_VARIABLE_UNSET", "%v", filled.Unset)
	}
	for i, config := range filled.Configs {
		l.arg("--mcp-config", l.copy(fmt.Sprintf("mcp-%d.json", i+1), config))
		hasValues := !bytes.Equal(config.Content, l.spec.MCPConfigs[i].Content)
		l.plan.Copies[len(l.plan.Copies)-1].ReadOnce = hasValues // (live: mcp/variables)
	}
	filled.MaskIn(l.plan)
	l.plan.Declared.MCPServers = slices.Sorted(maps.Keys(filled.Servers))
	if len(l.spec.Tools) > 0 {
		l.plan.Declared.MCPServers = append(l.plan.Declared.MCPServers, protocol.EmbedderServer)
	}
	return nil
}

// planPlugins returns a line for each skill.
func (l *launch) planPlugins() (skills []string, err error) {
	for _, dir := range l.spec.PluginDirs {
		var manifest struct {
			Name       string         `json:"name"`
			LSPServers jsontext.Value `json:"lspServers"`
		}
		if data, found := l.host.Found[path.Join(dir, claudefiles.PluginManifest)]; found {
			if err := json.Unmarshal(text.TrimBOM(data), &manifest); err != nil {
				return nil, fmt.Errorf("%w %s: %s: %w",
					advice.Flag("plugin-dir"), dir, claudefiles.PluginManifest, text.ExplainJSON(data, err))
			}
		}
		if _, found := l.host.Found[path.Join(dir, ".lsp.json")]; found || manifest.LSPServers != nil {
			return nil, fmt.Errorf("%w %s: its language servers would start with no decision; give a copy of the plugin without them",
				advice.Flag("plugin-dir"), dir)
		}
		// This spelling leaves out the plugin's MCP servers (live: inputs/plugin).
		l.arg("--plugin-dir-no-mcp", dir)
		l.plan.Declared.Plugins = append(l.plan.Declared.Plugins, dir)
		for _, file := range wire.FoundUnder(l.host, path.Join(dir, "skills")+"/") {
			name := cmp.Or(manifest.Name, path.Base(dir)) + ":" + path.Base(path.Dir(file))
			if about := frontMatter(l.host.Found[file]); !about.Hidden {
				skills = append(skills, "- "+name+": "+strings.Join(strings.Fields(about.Description), " "))
			}
		}
	}
	return skills, nil
}

type skillAbout struct {
	Description string `yaml:"description"`
	Hidden      bool   `yaml:"disable-model-invocation"`
}

// frontMatter is empty for a skill whose header doesn't parse, which is then
// listed by name alone.
func frontMatter(skill []byte) skillAbout {
	var about skillAbout
	if yaml.Unmarshal(header(skill), &about) != nil {
		return skillAbout{}
	}
	return about
}
