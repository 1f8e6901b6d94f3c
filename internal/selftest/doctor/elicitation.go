package doctor

import (
	"fmt"

	"github.com/metaharness/metaharness/internal/attach"
	"github.com/metaharness/metaharness/internal/attach/claudeconfig"
	"github.com/metaharness/metaharness/internal/attach/inventory"
	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/base/text"
)

// elicitation finds the hooks that can answer an approval dialog in the person's
// place (live: protect/elicitation-hook). Our own never answer.
func (e examination) elicitation(version string) Check {
	dir, _ := realpath.Abs(".") // then only the user's own settings are read
	places, err := claudeconfig.Find(e.env, dir)
	if err != nil {
		return Check{"approvals", Warn, "the settings were not read: " + err.Error(), "set HOME"}
	}
	var found []string
	for _, hook := range inventory.Take(places, e.env, version).Hooks {
		if (hook.Name == "Elicitation" || hook.Name == "ElicitationResult") && !attach.IsOurs(hook.Command) {
			found = append(found, fmt.Sprintf("%s in %s (%s)", hook.Name, hook.Path, hook.Status))
		}
	}
	if len(found) > 0 {
		return Check{"approvals", Warn, "hooks that can answer an MCP approval in your place: " + text.List(found), "remove them before you rely on `protect` or `proxy mcp --approve`"}
	}
	return Check{"approvals", OK, "no Elicitation or ElicitationResult hook can answer an MCP approval in this folder", ""}
}
