// Package hermetic judges the floor: twelve rows, and three more in a sandbox, that
// say whether a run was as controlled as it claims. The judgement is pure. Package runner carries out
// the runs.
package hermetic

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/protocol"
)

// A Pin is a frame, policy or context file, with its digest before the run and
// after it. After is empty when the file could not be read again.
type Pin struct {
	Path, Before, After string
}

// Judge returns the floor of a run. Missing evidence is never OK, so it can be
// asked before the launch and again after the handshake: a gap that it finds
// then is certain.
func Judge(plan *adapter.LaunchPlan, seen adapter.Evidence, pins []Pin) *protocol.Floor {
	floor := &protocol.Floor{Verdict: protocol.OK}
	type judged struct {
		id, evidence string
		finding
	}
	rows := []judged{
		{"h1a", "record", sameSet("plugins", plan.Declared.Plugins, seen.Plugins)},
		{"h1b", "record", outputStyle(seen)},
		{"h2", "record", settings(seen)},
		{"h3", "launch", environment(plan)},
		{"h4", "record", credential(plan.Credential, seen)},
		{"h5", "record", worse(sameSet("MCP servers", plan.Declared.MCPServers, seen.MCPServers), tools(plan, seen.Tools))},
		{"h6", "launch", imposed(plan, "h6")},
		{"h7", "record", workdir(plan.Workdir, seen.Cwd)},
		{"h8", "record", finding{cmp.Or(seen.Gates, protocol.Unknown), seen.GatesDetail}},
		{"h9", "record", version(plan, seen.Version)},
		{"h10", "digests", documents(pins)},
		{"h11", "launch", instructions(plan, seen.Instructions)},
	}
	if plan.Sandbox != nil {
		rows = append(rows, judged{"h12", "probe", probed(seen.Probes.Filesystem)}, judged{"h13", "probe", probed(seen.Probes.Network)}, judged{"h14", "probe", probed(seen.Probes.Credential)})
	}
	for _, row := range rows {
		required := isRequired(plan, row.id)
		floor.Rows = append(floor.Rows, protocol.FloorRow{Row: row.id, Verdict: row.verdict, Gating: required, Evidence: row.evidence, Detail: row.detail})
		if required && severity(row.verdict) > severity(floor.Verdict) {
			floor.Verdict = row.verdict
		}
	}
	return floor
}

func isRequired(plan *adapter.LaunchPlan, row string) bool {
	switch plan.Hermetic.Mode {
	case protocol.HermeticStrict:
		return row != "h6"
	case protocol.HermeticOn:
		return row != "h6" && row != "h9" && (row != "h7" || plan.Workdir.Scratch)
	}
	return row == "h8"
}

type finding struct {
	verdict protocol.Verdict
	detail  string
}

func ok(format string, args ...any) finding {
	return finding{protocol.OK, fmt.Sprintf(format, args...)}
}
func gap(format string, args ...any) finding {
	return finding{protocol.Gap, fmt.Sprintf(format, args...)}
}
func unreported(what string) finding {
	return finding{protocol.Unknown, "the vendor did not report its " + what}
}

func probed(probe adapter.Probe) finding {
	return finding{cmp.Or(probe.Verdict, protocol.Unknown), cmp.Or(probe.Detail, "the sandbox was not probed")}
}

func severity(v protocol.Verdict) int {
	return slices.Index([]protocol.Verdict{protocol.OK, protocol.Unknown, protocol.Gap}, v)
}

func worse(a, b finding) finding {
	switch {
	case a.verdict == b.verdict:
		return finding{a.verdict, a.detail + "; " + b.detail}
	case severity(b.verdict) > severity(a.verdict):
		return b
	}
	return a
}

func sameSet(what string, declared, reported []string) finding {
	if reported == nil {
		return unreported(what)
	}
	var faults []string
	if extra := without(reported, declared); len(extra) > 0 {
		faults = append(faults, "undeclared "+what+": "+text.List(extra))
	}
	if missing := without(declared, reported); len(missing) > 0 {
		faults = append(faults, "declared "+what+" that did not load: "+text.List(missing))
	}
	if len(faults) > 0 {
		return gap("%s", strings.Join(faults, "; "))
	}
	return ok("%s as declared (%d)", what, len(reported))
}

func tools(plan *adapter.LaunchPlan, reported []string) finding {
	switch {
	case plan.Declared.Tools != nil:
		return sameSet("tools", plan.Declared.Tools, reported)
	case reported == nil:
		return ok("this vendor does not list its tools")
	}
	return ok("the tools are the vendor's own: %s", text.List(reported))
}

func without(list, other []string) []string {
	return slices.DeleteFunc(slices.Clone(list), func(name string) bool { return slices.Contains(other, name) })
}

func outputStyle(seen adapter.Evidence) finding {
	switch {
	case seen.DefaultStyle == nil:
		return unreported("output style")
	case !*seen.DefaultStyle:
		return gap("the output style is %q", seen.OutputStyle)
	}
	return ok("the output style is the default")
}

func settings(seen adapter.Evidence) finding {
	switch {
	case seen.OtherSettings == nil:
		return unreported("settings sources")
	case len(seen.OtherSettings) > 0:
		return gap("other settings are in effect: %s", text.List(seen.OtherSettings))
	}
	return ok("no settings source but ours is in effect")
}

// imposed judges a row that only the launch can speak for.
func imposed(plan *adapter.LaunchPlan, row string) finding {
	for _, r := range plan.Hermetic.Unavailable {
		if r.Row == row {
			return gap("%s", r.Why)
		}
	}
	for _, r := range plan.Hermetic.Imposed {
		if r.Row == row {
			return ok("%s", r.How)
		}
	}
	return finding{protocol.Unknown, "the launch plan does not say"}
}

// instructions holds a stock run, which loads the workspace's files, to those.
func instructions(plan *adapter.LaunchPlan, loaded []string) finding {
	claim := imposed(plan, "h11")
	if !plan.Stock || claim.verdict != protocol.OK {
		return claim
	}
	foreign := slices.DeleteFunc(slices.Clone(loaded), func(file string) bool {
		return slices.ContainsFunc(plan.Declared.InstructionDirs, func(dir string) bool { return strings.HasPrefix(file, dir+"/") })
	})
	if len(foreign) > 0 {
		return gap("the vendor loads instruction files from outside the workspace: %s", text.List(foreign))
	}
	return ok("%s; the vendor loaded %s", claim.detail, cmp.Or(text.List(loaded), "none"))
}

func environment(plan *adapter.LaunchPlan) finding {
	claim := imposed(plan, "h3")
	scratchHome := slices.ContainsFunc(plan.Env, func(v adapter.Var) bool { return v.Name == "HOME" && v.Value == plan.Scratch.Home })
	if claim.verdict == protocol.OK && plan.Container != nil {
		return ok("the image's own environment and home, and a fixed list of variables")
	}
	if claim.verdict == protocol.OK && !scratchHome {
		return gap("HOME is not the scratch home")
	}
	return claim
}

func credential(declared adapter.Credential, seen adapter.Evidence) finding {
	switch others := slices.DeleteFunc(slices.Clone(seen.Credentials), func(form adapter.CredentialKind) bool { return form == declared.Form }); {
	case declared.Kind == "":
		return finding{protocol.Unknown, "no credential was declared"}
	case len(others) > 0:
		return gap("%s was declared, and the vendor reports %s", declared.Kind, text.List(others))
	case !seen.CredentialsFinal:
		return unreported("credential")
	case len(seen.Credentials) == 0:
		return gap("%s was declared, and the vendor reports no credential", declared.Kind)
	}
	return ok("%s was declared, and the vendor reports %s alone", declared.Kind, declared.Form)
}

func workdir(planned adapter.Workdir, cwd string) finding {
	switch {
	case !planned.Scratch:
		return gap("the agent works in place, in %s; --workspace gives it a scratch copy", planned.Path)
	case cwd == "":
		return unreported("working directory")
	case cwd != planned.Path:
		return gap("the vendor works in %s, not in %s", cwd, planned.Path)
	}
	return ok("the working directory is a scratch one")
}

func version(plan *adapter.LaunchPlan, reported string) finding {
	switch version := cmp.Or(reported, plan.Version); {
	case version != "" && !slices.Contains(plan.Verified, version):
		return gap("version %s is not a verified one (%s); --install fetches the pin", version, text.List(plan.Verified))
	case reported == "":
		return unreported("version")
	}
	return ok("version %s is a verified one", reported)
}

func documents(pins []Pin) finding {
	var changed []string
	for _, pin := range pins {
		if pin.After != pin.Before {
			changed = append(changed, pin.Path)
		}
	}
	switch {
	case len(changed) > 0:
		return gap("changed or removed during the run: %s", text.List(changed))
	case len(pins) == 0:
		return ok("the run pins no documents")
	}
	return ok("the pinned documents are unchanged (%d)", len(pins))
}
