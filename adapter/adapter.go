// Package adapter says what it takes to drive one vendor's coding agent.
//
// An adapter is a deterministic state machine with no I/O. It spawns nothing
// and touches no file: a launch is a value, which the runner carries out. It
// reads no clock: an event's time is the vendor's, or absent. It drops
// nothing: a line that it can't map becomes an opaque event.
package adapter

import (
	"encoding/json"

	"github.com/metaharness/metaharness/protocol"
)

// An Adapter holds all that is particular to one vendor.
type Adapter interface {
	// Capabilities describes a run of one prompt, or a session.
	Capabilities(session bool) Capabilities

	// Distribution says how the vendor ships its binary.
	Distribution() Distribution

	// Survey lists what PlanLaunch needs to find in [Host.Found].
	Survey(Spec, Host) []Lookup

	// PlanLaunch turns a request into a launch, or says why it can't be one.
	PlanLaunch(Spec, Host) (*LaunchPlan, error)

	// NewSession returns the state of a run that was launched by plan. With a
	// nil plan it maps a recorded transcript, and holds and writes nothing.
	NewSession(plan *LaunchPlan) Session
}

// Capabilities is what an adapter delivers.
type Capabilities struct {
	Adapter        Identity                `json:"adapter"`
	VersionsPinned []string                `json:"versions_pinned"`
	Tiers          Tiers                   `json:"tiers"`
	Commands       map[string]Support      `json:"commands"`
	DecisionModes  []protocol.DecisionMode `json:"decision_modes"`
	Rendering      map[protocol.Op]*string `json:"rendering"` // nil when no single tool does it
	// Operations is left out when every operation is decided.
	Operations map[protocol.Op]Reach `json:"operations,omitempty"`
}

// A Reach says how an agent can carry out an operation.
type Reach string

// The three ways.
const (
	Decided      Reach = "decided"  // by a tool whose calls are held
	ThroughShell Reach = "shell"    // only by a shell call, which is decided as that
	Disabled     Reach = "disabled" // its tool is switched off
)

// Identity names an adapter. Its class is "harness" when the vendor keeps its
// own loop, tools and sessions.
type Identity struct {
	ID    string `json:"id"`
	Class string `json:"class"`
}

// Tiers are the four depths of control.
type Tiers struct {
	Registration Tier `json:"registration"` // which tools are offered
	Call         Tier `json:"call"`         // each call is decided
	Turn         Tier `json:"turn"`         // input between and within turns
	Kill         Tier `json:"kill"`         // the run can be stopped
}

// A Tier's status is delivered only when a live vector shows it.
type Tier string

// The statuses of a tier.
const (
	Delivered  Tier = "delivered"
	Unverified Tier = "unverified"
	Absent     Tier = "absent"
)

// Support says whether a command is honoured, which the zero value is.
type Support struct {
	Refused protocol.RefusalCode
	Reason  string
}

// MarshalJSON writes "honoured" or {"refused":CODE}.
func (s Support) MarshalJSON() ([]byte, error) {
	if s.Refused == "" {
		return []byte(`"honoured"`), nil
	}
	return json.Marshal(map[string]protocol.RefusalCode{"refused": s.Refused})
}

// A Distribution is the vendor's binary and its releases on npm.
type Distribution struct {
	Program  string    // its name on PATH
	Binary   string    // its path inside a package, unless the package has its own
	Releases []Release // the verified ones, the pin first
	// ProbeEnv keeps a start with --version away from any real service.
	ProbeEnv []string
}

// A Release is one version, with a package for each platform.
type Release struct {
	Version  string
	Packages map[string]Package // by platform, as in "linux-x64" or "linux-arm64-musl"
}

// A Package is an npm tarball and the hash that it must have.
type Package struct {
	Spec      string
	Integrity string
	Binary    string
}
