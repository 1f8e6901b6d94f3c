// Package codex drives OpenAI's Codex CLI as `codex app-server`.
//
// Calls pass two seams. The first is a PreToolUse hook, whose command relays each
// call to the runner, and where calls are decided. The second is the server's
// approval request, which passes only what the first allowed. DESIGN.md gives the reasons.
//
// A name in parentheses, such as (live: codex/decisions), is the vector of
// `metaharness conformance codex --live` that holds a claim about the vendor.
package codex

import (
	"strings"

	"golang.org/x/mod/semver"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/protocol"
)

// Adapter is the adapter for Codex. Its zero value is ready to use.
type Adapter struct{}

var _ adapter.Adapter = Adapter{}

var identity = adapter.Identity{ID: "codex", Class: "harness"}

// pin is also the first version that is known to obey a hook's onFailure.
const pin = "0.177.3"

// Capabilities implements [adapter.Adapter].
func (Adapter) Capabilities(session bool) adapter.Capabilities {
	c := adapter.GatedCapabilities(identity, []string{pin}, session)
	c.Tiers.Registration = adapter.Absent // the model's name picks the tools
	tools := map[protocol.Op]*string{protocol.Shell: new("exec_command"), protocol.FileWrite: new(patchTool), protocol.FileEdit: new(patchTool), protocol.TaskTodo: new(planTool)}
	c.Rendering, c.Operations = map[protocol.Op]*string{}, map[protocol.Op]adapter.Reach{}
	for _, op := range protocol.Ops() {
		c.Rendering[op], c.Operations[op] = tools[op], adapter.Decided
		switch op {
		case protocol.FileRead, protocol.DirList, protocol.Search:
			c.Operations[op] = adapter.ThroughShell
		case protocol.WebRead, protocol.SkillLoad, protocol.SubagentSpawn:
			c.Operations[op] = adapter.Disabled
		}
	}
	return c
}

// Distribution implements [adapter.Adapter]. Each hash is the npm registry's dist.integrity.
func (Adapter) Distribution() adapter.Distribution {
	packages := map[string]adapter.Package{}
	for _, p := range []struct{ platform, target, integrity string }{
		{"linux-x64", "x86_64-unknown-linux-musl", "sha512-l6avzBA53njl5CfebGNa2PN/sYb7QrNMgb598P9SRgpGmemNGVrt3IeW8Ov4ZCsZdMzkoZvl897mBzR+RjzRmg=="},
		{"linux-arm64", "aarch64-unknown-linux-musl", "sha512-UKpOueFYuSQzb9g004tLHgrGbTTBSQ9NVU5AOLxI+urQkaXayKKrEUj5SJtnmdmm8ADSboSICNIT3EUplwoXPA=="},
		{"darwin-x64", "x86_64-apple-darwin", "sha512-ofzyeHvPpOqMtcl0W1pz3SqaC4mPsHNUe+w5agMqPE+ru1exL+w3JWpvoyxUCo5X/koE7LwvvWW0zbJPtVSR+A=="},
		{"darwin-arm64", "aarch64-apple-darwin", "sha512-/4rFPacshtHKmpRinmg62hWbwsz0B6Wyg9obRGdqMxrRzMMIGIgaqudqZ7mJQY2GbOa7dG251WDX8Lwq1zGEow=="},
	} {
		packages[p.platform] = adapter.Package{Spec: "@openai/codex@" + pin + "-" + p.platform, Integrity: p.integrity, Binary: "vendor/" + p.target + "/bin/codex"}
		if strings.HasPrefix(p.platform, "linux") {
			packages[p.platform+"-musl"] = packages[p.platform]
		}
	}
	return adapter.Distribution{Program: "codex", Releases: []adapter.Release{{Version: pin, Packages: packages}}}
}

// whyTooOld is empty for a version from the pin on.
func whyTooOld(version string) string {
	if semver.Compare("v"+version, "v"+pin) > 0 || version == pin {
		return ""
	}
	return "Codex " + version + " is not known to obey a hook's onFailure, so a hook that fails could let a call run; use " + pin + " or later, which --install fetches"
}
