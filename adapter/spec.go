package adapter

import (
	"encoding/json"
	"strings"
	"time"

	"github.com/metaharness/metaharness/protocol"
)

// A Spec is the run that was asked for, with every file already read and every
// path absolute.
type Spec struct {
	Prompt string
	Images []protocol.Image // go with the prompt; each has its data and its type
	// Stock gives the model what it gets from the bare vendor: its tools and system
	// prompt, and the workspace's instruction files, skills and subagents.
	Stock       bool
	Hermetic    protocol.HermeticMode
	Decisions   protocol.DecisionMode
	Credentials CredentialKind // empty: the default of the hermetic mode
	Frame       *protocol.Frame
	Offer       []protocol.Op // nil: every operation that has a tool
	AddDirs     []string

	// Sandbox asks for a [Broker] in the plan. It comes only with a hermetic mode.
	Sandbox bool
	// Tape asks for a [Broker] in any world, so that the runner sees all that goes to the model.
	Tape bool

	// MayRunShell is false when no decision could admit a shell call.
	MayRunShell bool

	Model        string
	Effort       string
	MaxTurns     int
	MaxBudgetUSD float64
	// CountTokens asks for [Evidence.Tokens] to be as exact as it can be during a turn.
	CountTokens   bool
	ModelEndpoint string

	SystemPrompt *Document // replaces the vendor's own
	Agents       *Document // see [ReadAgents]
	// VendorArgs are added to the vendor's command line, unless they would undo a control.
	VendorArgs []string

	Context    []Document
	MCPConfigs []Document
	Tools      []protocol.Tool // the embedder's own, for a [ToolSession]
	PluginDirs []string
	Env        []string // NAME=VALUE, or NAME for the operator's value

	Session      bool
	Partial      bool
	OutputSchema json.RawMessage
	Resume       *Document // the vendor's session file from an earlier run
}

// IsHermetic reports whether the operator's home and environment are shut out.
func (s Spec) IsHermetic() bool {
	return s.Hermetic == protocol.HermeticOn || s.Hermetic == protocol.HermeticStrict
}

// A Document is a file's content, and its path for messages.
type Document struct {
	Path    string
	Content []byte
}

// A CredentialKind says where a run's one credential comes from.
type CredentialKind string

// The kinds of credential.
const (
	OperatorLogin CredentialKind = "operator-login"
	APIKey        CredentialKind = "api-key"
	OAuthToken    CredentialKind = "oauth-token"
	AuthToken     CredentialKind = "auth-token"
	Bedrock       CredentialKind = "bedrock"
	Vertex        CredentialKind = "vertex"
	Foundry       CredentialKind = "foundry"
	NoCredential  CredentialKind = "none"
)

// CredentialKinds lists every kind.
func CredentialKinds() []CredentialKind {
	return []CredentialKind{OperatorLogin, APIKey, OAuthToken, AuthToken, Bedrock, Vertex, Foundry, NoCredential}
}

// A Host is all that a plan may know about the machine.
type Host struct {
	OS  string   // as runtime.GOOS
	Env []string // the operator's environment
	Now time.Time
	Run string // the run's identifier
	// Placeholder is a secret of this run alone, which a sandboxed vendor holds in the credential's place.
	Placeholder string
	// BrokerURL is where the broker listens for a vendor that is not confined. Empty means [BrokerModel].
	BrokerURL string

	Vendor  []string // the command that starts the vendor
	Version string   // the vendor's, or empty when it would not say

	Scratch Scratch
	// Workdir, during a survey, has only the Path of a folder that is worked in
	// place, or the Source of a copy that is still to be made.
	Workdir Workdir
	// HookCommand hands its stdin to a [HookSession] as one line, in a plan with HookLines.
	HookCommand []string

	// Found answers the adapter's survey: content by path, or by the name of a
	// command. What is absent has no entry; what is unreadable has a nil one.
	Found map[string][]byte
}

// Getenv returns a variable of the operator's.
func (h Host) Getenv(name string) string {
	value, _ := h.LookupEnv(name)
	return value
}

// LookupEnv is like os.LookupEnv on the operator's environment.
func (h Host) LookupEnv(name string) (value string, ok bool) {
	for _, entry := range h.Env {
		if v, match := strings.CutPrefix(entry, name+"="); match {
			value, ok = v, true
		}
	}
	return value, ok
}

// Scratch is a run's private folder, which is removed when the run ends.
type Scratch struct {
	Root string `json:"root"`
	Home string `json:"home"`
	Tmp  string `json:"tmp"`
}

// Workdir is where the agent works.
type Workdir struct {
	Path    string `json:"path"`
	Scratch bool   `json:"scratch"`          // made for this run
	Source  string `json:"source,omitempty"` // the folder that it is a copy of
}

// Original is the user's own folder, which is there before the run. It is empty
// for a scratch folder that is no copy.
func (w Workdir) Original() string {
	if w.Scratch {
		return w.Source
	}
	return w.Path
}

// A Lookup asks for the files in Dir that match Pattern, or for the output of
// a command, which is filed under Name.
type Lookup struct {
	Dir, Pattern string
	Name         string
	Command      []string
}
