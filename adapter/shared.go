package adapter

import (
	"cmp"
	"slices"

	"github.com/metaharness/metaharness/internal/decide/protected"
	"github.com/metaharness/metaharness/protocol"
)

// GatedCapabilities are those of an adapter that holds each call and has sessions.
func GatedCapabilities(id Identity, versions []string, session bool) Capabilities {
	turn, turnCommand := Delivered, Support{}
	if !session {
		turn = Unverified
		turnCommand = Support{Refused: protocol.UnsupportedControl, Reason: "a run of one prompt takes no more input; start it with --session"}
	}
	return Capabilities{
		Adapter:        id,
		VersionsPinned: versions,
		Tiers:          Tiers{Registration: Delivered, Call: Delivered, Turn: turn, Kill: Delivered},
		Commands: map[string]Support{
			"tool.decide": {}, "tool.answer": {}, "interrupt": {}, "halt": {}, "finish": {},
			"message.inject": turnCommand, "steer": turnCommand, "frame.set": turnCommand,
			"permission.set": {Refused: protocol.UnsupportedControl, Reason: "our decisions override the vendor's permission modes; use frame.set in a --session"},
		},
		DecisionModes: []protocol.DecisionMode{protocol.DecideByFrame, protocol.DecideByAsking, protocol.DecideByObserve},
	}
}

// NewPlan begins a plan with what is the same for every vendor.
func NewPlan(adapter string, verified []string, spec Spec, host Host) *LaunchPlan {
	return &LaunchPlan{
		Format: PlanFormat, Adapter: adapter, Run: host.Run, Version: host.Version, Verified: verified,
		Argv: slices.Clone(host.Vendor), Workdir: host.Workdir, Scratch: host.Scratch,
		Prompt: spec.Prompt, Frame: spec.Frame, OutputSchema: spec.OutputSchema, Session: spec.Session, Partial: spec.Partial,
		Stock: spec.Stock, Images: spec.Images, CountTokens: spec.CountTokens, Tools: spec.Tools,
		ProtectedNames: protected.RunsLater(),
	}
}

// Attest says which rows of the floor a launch imposes. The adapter gives, for each
// row that is its own, how that is done, and why it is not if it is not.
func (p *LaunchPlan) Attest(spec Spec, ambientInputs []string, own map[string][2]string) {
	p.Hermetic = protocol.HermeticLaunch{
		Mode: cmp.Or(spec.Hermetic, protocol.HermeticOff), Decisions: cmp.Or(spec.Decisions, protocol.DecideByFrame),
		Imposed: []protocol.ImposedRow{}, Unavailable: []protocol.UnavailableRow{}, AmbientInputs: append([]string{}, ambientInputs...),
	}
	unless := func(holds bool, whyNot string) string { return map[bool]string{false: whyNot}[holds] }
	common := map[string][2]string{
		"h4":  {"one credential is handed over", unless(p.Credential.Kind != "", "the vendor finds its own credential")},
		"h6":  {"the credential is in no environment or file of the run", p.Credential.Exposure},
		"h7":  {"a scratch working directory", unless(p.Workdir.Scratch, "the agent works in place")},
		"h9":  {"the vendor's version is a verified one", unless(slices.Contains(p.Verified, p.Version), "the vendor's version is "+cmp.Or(p.Version, "not known"))},
		"h10": {"digests before and after the run", ""},
	}
	for _, id := range []string{"h1a", "h1b", "h2", "h3", "h4", "h5", "h6", "h7", "h8", "h9", "h10", "h11"} {
		if row := cmp.Or(own[id], common[id], [2]string{"", "the adapter does not impose it"}); row[1] == "" {
			p.Hermetic.Imposed = append(p.Hermetic.Imposed, protocol.ImposedRow{Row: id, How: row[0]})
		} else {
			p.Hermetic.Unavailable = append(p.Hermetic.Unavailable, protocol.UnavailableRow{Row: id, Why: row[1]})
		}
	}
}
