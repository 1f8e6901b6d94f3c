package attach

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/metaharness/metaharness/internal/attach/claudeconfig"
)

// A setting is a text that we put at a path in a settings file.
type setting struct {
	Path  []string `json:"path"`
	Value string   `json:"value"`
}

// add puts our hooks and settings in, and returns the settings that were not there.
func (d *document) add(mode Mode, events []string, settings []setting) (added []setting, err error) {
	for _, event := range events {
		if err := d.push(claudeconfig.HookGroup{Hooks: []claudeconfig.Hook{mode.Hook(event)}}, "hooks", event); err != nil {
			return nil, err
		}
	}
	for _, s := range settings {
		switch there := d.find(s.Path...); {
		case there == nil:
			if _, err := d.ensure(hujson.String(s.Value), s.Path...); err != nil {
				return nil, err
			}
			added = append(added, s)
		case stringOf(there) != s.Value:
			return nil, fmt.Errorf("it sets %s to another value than telemetry needs; remove that, or leave out --otlp-endpoint", strings.Join(s.Path, "."))
		}
	}
	return added, nil
}

// strip takes out our hooks, each of the settings that is still as we left it, and
// the lists and objects that held only those, unless the original had them.
func (d *document) strip(settings []setting, original *document) {
	prune := func(path ...string) {
		if isEmpty(d.find(path...)) && (original == nil || original.find(path...) == nil) {
			d.remove(path...)
		}
	}
	var emptied []string
	if hooks, ok := cmp.Or(d.find("hooks"), &hujson.Value{}).Value.(*hujson.Object); ok {
		for i := range hooks.Members {
			if removeItems(&hooks.Members[i].Value, emptiedOfOurs) {
				emptied = append(emptied, stringOf(&hooks.Members[i].Name))
			}
		}
	}
	for _, event := range emptied {
		prune("hooks", event)
		prune("hooks")
	}
	for _, s := range settings {
		if stringOf(d.find(s.Path...)) == s.Value {
			if d.remove(s.Path...); len(s.Path) > 1 {
				prune(s.Path[0])
			}
		}
	}
}

// emptiedOfOurs leaves in a group any hook that the user has put beside ours.
func emptiedOfOurs(group *hujson.Value) bool {
	hooks := member(group, "hooks")
	return removeItems(hooks, func(hook *hujson.Value) bool { return IsOurs(stringOf(member(hook, "command"))) }) && isEmpty(hooks)
}
