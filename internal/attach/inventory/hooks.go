package inventory

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/attach/claudeconfig"
	"github.com/metaharness/metaharness/internal/base/loosejson"
)

// A Hook is one handler, named by its event, with its secrets masked.
type Hook struct {
	Item
	Matcher string `json:"matcher,omitempty"`
	Handler
}

// A Handler is what a hook does, in the vendor's own fields.
type Handler struct {
	Type    string            `json:"type"`
	If      string            `json:"if,omitempty"`
	Command string            `json:"command,omitempty"`
	Args    []string          `json:"args,omitempty"`
	URL     string            `json:"url,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
	Prompt  string            `json:"prompt,omitempty"`
	Server  string            `json:"server,omitempty"`
	Tool    string            `json:"tool,omitempty"`
}

type hookEvents map[string][]struct {
	Matcher string    `json:"matcher"`
	Hooks   []Handler `json:"hooks"`
}

// carriedHooks are in the front matter of a skill, a command or an agent.
type carriedHooks struct {
	owner  Item
	events hookEvents
}

func (events hookEvents) flatten(origin Item) (hooks []Hook) {
	for _, event := range slices.Sorted(maps.Keys(events)) {
		origin.Name = event
		for _, group := range events[event] {
			for _, handler := range group.Hooks {
				hooks = append(hooks, Hook{origin, group.Matcher, handler})
			}
		}
	}
	return hooks
}

func (c *census) hooksIn(origin Item) []Hook {
	var file struct {
		Hooks hookEvents `json:"hooks"`
	}
	if !c.readJSON(origin.Path, &file) {
		return nil
	}
	return file.Hooks.flatten(origin)
}

func (c *census) listHooks() {
	first := map[string]string{}
	for _, source := range slices.Backward(c.sources) {
		for _, hook := range c.hooksIn(Item{Scope: source.Scope, Path: source.Path, Status: Active}) {
			c.restrict(&hook.Item, source.Scope == claudeconfig.Managed)
			if key := fmt.Sprintf("%q %q %q", hook.Name, hook.Matcher, hook.Handler); first[key] != "" {
				hook.mark(Shadowed, "equal hooks run once", first[key])
			} else if hook.inPlay() {
				first[key] = hook.Path
			}
			c.Hooks = append(c.Hooks, hook)
		}
	}
	for _, b := range c.bundles {
		for _, hook := range c.pluginHooks(b) {
			c.restrict(&hook.Item, b.Scope == claudeconfig.Managed)
			c.Hooks = append(c.Hooks, hook)
		}
	}
	for _, carried := range c.carried {
		origin := carried.owner
		origin.mark(Unverified, "in the front matter of "+origin.Name+", so it may run while that is in use", "")
		c.restrict(&origin, origin.Scope == claudeconfig.Managed)
		c.Hooks = append(c.Hooks, carried.events.flatten(origin)...)
	}
	for i := range c.Hooks {
		hook, m := &c.Hooks[i], c.masker
		if !slices.Contains([]string{"command", "http", "prompt", "agent", "mcp_tool"}, hook.Type) {
			hook.mark(Invalid, "unknown type, for which "+olderMeasured+" drops the whole file", "")
		}
		hook.Command, hook.Args, hook.Prompt = m.text(hook.Command), m.argv(hook.Args), m.text(hook.Prompt)
		hook.If, hook.URL, hook.Headers = m.text(hook.If), m.redactor.Text(m.address(hook.URL)), m.values(hook.Headers)
	}
	slices.SortStableFunc(c.Hooks, func(a, b Hook) int { return strings.Compare(a.Name, b.Name) })
}

func (c *census) pluginHooks(b bundle) (hooks []Hook) {
	paths, inline := c.parts(b, b.manifest.Hooks, "hooks/hooks.json")
	for _, path := range paths {
		hooks = append(hooks, c.hooksIn(b.origin(path))...)
	}
	for _, raw := range inline {
		var events hookEvents
		if loosejson.Decode(raw, &events) != nil {
			c.problem("%s: hooks must map each event to a list of matchers", b.manifestPath)
		}
		hooks = append(hooks, events.flatten(b.origin(b.manifestPath))...)
	}
	return hooks
}

// restrict applies the switches. Only the administrator's can stop a managed
// hook, or one of a plugin that the administrator enabled.
func (c *census) restrict(hook *Item, managed bool) {
	files := claudeconfig.HookSwitches(c.sources, managed)
	for _, key := range []string{"disableAllHooks", "allowManagedHooksOnly"} {
		if files[key] != "" {
			hook.mark(Disabled, key, files[key])
		}
	}
	c.lockToPlugins(hook, "hooks")
}
