package adapter

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/protocol"
)

// PlanFormat tags a plan in JSON.
const PlanFormat = "metaharness.plan/1"

// Mask stands in for a secret.
const Mask = "[masked]"

// ShortestSecret is what is looked for in text. No real credential is shorter, and
// a short word would be found everywhere.
const ShortestSecret = 8

// SecretFD is the descriptor on which the vendor finds a piped credential.
const SecretFD = 3

// A LaunchPlan is a launch as a value. Its JSON holds no secret.
type LaunchPlan struct {
	Format   string   `json:"format"`
	Adapter  string   `json:"adapter"`
	Run      string   `json:"run"`
	Version  string   `json:"vendor_version"`
	Verified []string `json:"verified_versions"`

	Argv     []string        `json:"argv"`
	Env      []Var           `json:"env"` // sorted
	Workdir  Workdir         `json:"workdir"`
	Scratch  Scratch         `json:"scratch"`
	Settings json.RawMessage `json:"settings"`
	Hook     json.RawMessage `json:"hook"`
	// HookLines asks the runner to listen for [Host.HookCommand].
	HookLines bool   `json:"hook_lines,omitzero"`
	Copies    []Copy `json:"copies"`

	Sandbox   *Sandbox   `json:"sandbox,omitempty"`
	Container *Container `json:"container,omitempty"`
	// PackageFile names a file that marks the folder, above the vendor's binary, that it needs whole.
	// Programs are those that it needs on PATH. A world brings the first, and checks the second.
	PackageFile string   `json:"package_file,omitzero"`
	Programs    []string `json:"programs,omitzero"`
	Broker      *Broker  `json:"broker,omitempty"`

	Credential Credential              `json:"credential"`
	Hermetic   protocol.HermeticLaunch `json:"hermetic"`
	Declared   Declared                `json:"declared"`

	// ProtectedNames are the files and folders, at any depth, and
	// ProtectedDirs the folders, that file tools never write.
	ProtectedNames []string `json:"protected_names"`
	ProtectedDirs  []string `json:"protected_dirs"`
	// InheritedNames are the files and folders that the vendor, under Stock, also loads from higher in the repository.
	InheritedNames []string `json:"-"`
	// OwnDirs lie in the scratch folder, and the vendor tells the model to use them, as for
	// the output of background work. File tools may reach them like the workspace.
	OwnDirs []string `json:"own_dirs,omitzero"`

	Prompt       string          `json:"prompt"`
	Instructions string          `json:"instructions"` // added to the system prompt
	Frame        *protocol.Frame `json:"frame"`
	OutputSchema json.RawMessage `json:"output_schema"`
	Session      bool            `json:"session"`
	Partial      bool            `json:"partial"`

	Stock        bool             `json:"stock,omitzero"`
	SystemPrompt string           `json:"system_prompt,omitzero"` // in the place of the vendor's
	Agents       map[string]Agent `json:"agents,omitzero"`
	Tools        []protocol.Tool  `json:"tools,omitzero"` // the embedder's own
	Images       []protocol.Image `json:"-"`
	CountTokens  bool             `json:"-"`

	// MaxTurns and Conversation are for a session that itself limits the model's replies,
	// and hands over the conversation that is resumed, in the vendor's form.
	MaxTurns     int             `json:"max_turns,omitzero"`
	Conversation json.RawMessage `json:"-"`

	// Masked are the secrets of the launch beside its credential, such as an MCP server's token.
	Masked []string `json:"-"`

	Warnings []protocol.Warning `json:"warnings"`
}

// Secrets are masked wherever they turn up.
func (p *LaunchPlan) Secrets() []string { return slices.Concat(p.Credential.Secrets, p.Masked) }

// A Var is one variable of the vendor's environment.
type Var struct {
	Name, Value string
	Secret      bool // the value stays out of the plan's JSON
}

// MarshalText writes NAME=VALUE, with a secret value masked.
func (v Var) MarshalText() ([]byte, error) {
	if v.Secret {
		return []byte(v.Name + "=" + Mask), nil
	}
	return []byte(v.Name + "=" + v.Value), nil
}

// UnmarshalText reads what MarshalText wrote.
func (v *Var) UnmarshalText(entry []byte) error {
	v.Name, v.Value, _ = strings.Cut(string(entry), "=")
	v.Secret = v.Value == Mask
	return nil
}

// A Copy is a file that is put in the scratch folder before the start.
type Copy struct {
	To      string `json:"to"`
	From    string `json:"from,omitempty"` // empty when the adapter made it
	Content []byte `json:"-"`
	Link    bool   `json:"link,omitzero"` // it is a symbolic link to From
	// ReadOnce marks a file that the vendor reads only as it starts. It is removed before the prompt is sent.
	ReadOnce bool `json:"read_once,omitzero"`
}

// Credential is how the vendor gets its one credential.
type Credential struct {
	// Kind is empty when the vendor finds its own.
	Kind CredentialKind `json:"kind"`
	// Form is the kind that the vendor will report: a login arrives as an
	// OAuth token, and a placeholder as an API key.
	Form CredentialKind `json:"form"`
	// Exposure says how the agent's shell could read it, if it could.
	Exposure string `json:"exposure,omitempty"`

	Piped   string   `json:"-"` // written to [SecretFD]
	Account string   `json:"-"` // that a login belongs to
	Secrets []string `json:"-"` // masked wherever they turn up
}

// Declared is what the vendor must report having loaded, and nothing more.
type Declared struct {
	Tools      []string `json:"tools"`   // nil when the vendor does not list them
	Plugins    []string `json:"plugins"` // folders
	MCPServers []string `json:"mcp_servers"`
	// InstructionDirs, under Stock, are the folders whose instruction files may be loaded.
	InstructionDirs []string `json:"instruction_dirs,omitzero"`
}
