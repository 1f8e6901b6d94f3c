package terraform

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/internal/decide/guard"
	"github.com/metaharness/metaharness/internal/decide/guard/options"
)

const maxPlan = 64 << 20

// A plan is what a verdict needs of `show -json`. The resources' values hold
// secrets, so no finding quotes one.
type plan struct {
	FormatVersion   string           `json:"format_version"`
	PlannedValues   *struct{}        `json:"planned_values"`
	ResourceChanges []resourceChange `json:"resource_changes"`
	Errored         bool             `json:"errored"`
	Complete        *bool            `json:"complete"` // OpenTofu and older Terraforms don't say
	DeferredChanges []struct{}       `json:"deferred_changes"`
}

type resourceChange struct {
	Address string `json:"address"`
	Mode    string `json:"mode"`
	Deposed string `json:"deposed"`
	Reason  string `json:"action_reason"`
	Change  struct {
		Actions []string       `json:"actions"`
		Before  jsontext.Value `json:"before"`
		After   jsontext.Value `json:"after"`
		Unknown jsontext.Value `json:"after_unknown"`
	} `json:"change"`
}

// Plan judges a plan, as `show -json` prints it. Each finding about a resource
// has its address as its part.
func Plan(s *guard.Scan, planJSON []byte) {
	if len(planJSON) > maxPlan {
		s.Report(guard.TooLarge, "", fmt.Sprintf("the plan is larger than %d MiB", maxPlan>>20))
		return
	}
	var p plan
	err := json.Unmarshal(planJSON, &p)
	switch major, _, _ := strings.Cut(p.FormatVersion, "."); {
	case err != nil:
		// The error is left out, since it may quote a value.
		s.Report(planInvalid, "", "the plan is not well-formed JSON of a plan's shape")
		return
	case p.FormatVersion == "", p.PlannedValues == nil && p.ResourceChanges == nil && !p.Errored:
		s.Report(planInvalid, "", "the JSON is not a plan; it may be state")
	case major != "0" && major != "1":
		s.Report(planInvalid, p.FormatVersion, "the plan's format is newer than this guard")
	case p.Errored:
		s.Report(planInvalid, "", "planning failed, so the plan doesn't show every change")
	case p.Complete != nil && !*p.Complete, len(p.DeferredChanges) > 0:
		s.Report(planIncomplete, "", "the plan leaves some changes for a later one")
	}
	reportChanges(s, p.ResourceChanges)
}

func reportChanges(s *guard.Scan, changes []resourceChange) {
	// A report holds only so many findings of a code, so each gives the total.
	totals := map[string]int{}
	for _, change := range changes {
		rule, _ := change.effect()
		totals[rule.Code]++
	}
	for _, change := range changes {
		rule, verb := change.effect()
		if verb == "" {
			continue
		}
		message := verb + " " + change.Address
		if change.Deposed != "" {
			message += " (its deposed object " + change.Deposed + ")"
		}
		if why := change.why(); why != "" {
			message += ", since " + why
		}
		if total := totals[rule.Code]; total > 1 {
			message += fmt.Sprintf(" (one of %d)", total)
		}
		s.Report(rule, change.Address, message)
	}
}

// effect gives no verb for a change that loses nothing.
func (r resourceChange) effect() (rule guard.Rule, verb string) {
	actions := r.Change.Actions
	unknown := func(action string) bool { return !options.Among(action, "no-op create read update open") }
	switch {
	case r.Mode == "data" || r.Mode == "ephemeral":
	case slices.Contains(actions, "delete") && slices.Contains(actions, "create"):
		return planReplace, "replaces"
	case slices.Contains(actions, "delete"):
		return planDelete, "deletes"
	case slices.Contains(actions, "forget"):
		return planForget, "stops managing"
	case len(actions) == 0 || slices.ContainsFunc(actions, unknown):
		return planInvalid, "takes an unknown action on"
	default:
		if attribute, found := r.emptied(); found {
			return planEmpties, "removes every block of a list in " + attribute + " of"
		}
	}
	return guard.Rule{}, ""
}

func (r resourceChange) why() string {
	switch r.Reason {
	case "replace_because_cannot_update":
		return "a changed attribute can't be updated in place"
	case "replace_because_tainted":
		return "it is tainted"
	case "replace_by_request":
		return "-replace names it"
	case "replace_by_triggers":
		return "its replace_triggered_by has changed"
	case "delete_because_no_resource_config", "delete_because_no_module", "delete_because_no_move_target":
		return "it is no longer in the configuration"
	case "delete_because_count_index", "delete_because_each_key", "delete_because_wrong_repetition":
		return "its count or for_each has changed"
	}
	return ""
}
