package adapter

import "github.com/metaharness/metaharness/protocol"

// Where the broker listens inside a sandbox. The address is one that no program
// of the agent's will want for itself.
const (
	BrokerHost  = "127.0.77.1"
	ModelAddr   = BrokerHost + ":7701"
	EgressAddr  = BrokerHost + ":7702"
	BrokerModel = "http://" + ModelAddr
)

// A Broker carries a sandboxed or taped vendor's requests to the model, and is alone in
// holding the credential. The adapter plans it.
type Broker struct {
	Endpoint string   `json:"endpoint"`
	Paths    []string `json:"paths"` // the model's API, as path.Match patterns
	// Ignored are paths that the vendor asks for and does not need.
	Ignored []string `json:"ignored"`

	// A request must carry Prefix and Placeholder in Header, and goes on with
	// Prefix and Secret there, and with Headers.
	Header      string            `json:"header"`
	Prefix      string            `json:"-"`
	Placeholder string            `json:"-"`
	Secret      string            `json:"-"`
	Headers     map[string]string `json:"-"`
	// Source is the file that holds Secret. When there is one, it is read anew for each request.
	Source string `json:"source,omitempty"`

	// ClientCert and ClientKey are PEM files, for an endpoint that asks who is calling.
	ClientCert string `json:"client_cert,omitempty"`
	ClientKey  string `json:"client_key,omitempty"`
}

// A Sandbox is all of the machine that a vendor sees. The runner plans it.
type Sandbox struct {
	Writable []string `json:"writable"`
	ReadOnly []string `json:"read_only"`
	// Hidden are the places that are probed from inside, and must not be there.
	Hidden     []string `json:"hidden"`
	AllowHosts []string `json:"allow_hosts"`
	// Argv is the command that holds it: bubblewrap's, or a container engine's.
	Argv []string `json:"argv"`
}

// A Container is the image that a vendor runs in. The runner plans it, with a [Sandbox].
type Container struct {
	Image string `json:"image"` // as the operator named it
	// ID is the digest of the image's content, and Digests are those of registries that have it.
	ID      string   `json:"id,omitzero"`
	Digests []string `json:"digests,omitzero"`
	Engine  string   `json:"engine,omitzero"`
	User    string   `json:"user,omitzero"`
	Memory  string   `json:"memory,omitzero"`
	CPUs    string   `json:"cpus,omitzero"`
	// OwnFiles says that the workspace is the image's own folder.
	OwnFiles bool     `json:"own_files,omitzero"`
	Brought  []string `json:"brought"` // the host's files that the vendor needs
}

// Probes are what was found from inside a sandbox, before the vendor started.
type Probes struct{ Filesystem, Network, Credential Probe }

// A Probe is the verdict of one row.
type Probe struct {
	Verdict protocol.Verdict
	Detail  string
}
