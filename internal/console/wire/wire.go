// Package wire is what a machine and its console say to each other.
//
// Each is a POST of JSON. The machine signs its request and the console its reply,
// with the keys that they pinned at enrolment, so a proxy between them can forge
// neither. No clock is compared: every request is harmless when it is repeated.
package wire

import (
	"net"
	"net/url"
	"strings"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/metaharness/metaharness/internal/decide/approval"
	"github.com/metaharness/metaharness/internal/store/journal"
)

// The paths, which carry the protocol's version.
const (
	EnrollPath   = "/machine/1/enroll"
	HelloPath    = "/machine/1/hello"
	PushPath     = "/machine/1/push"
	OfferPath    = "/machine/1/offer"
	UploadPath   = "/machine/1/upload"
	WitnessPath  = "/machine/1/witness"
	AskPath      = "/machine/1/ask"
	AwaitPath    = "/machine/1/await"
	WithdrawPath = "/machine/1/withdraw"
)

// The limits that both sides keep to.
const (
	MaxBody = 8 << 20
	// MaxPayload is the entries of one push, a piece of a record, or a held call. It fits a body in base64.
	MaxPayload = 4 << 20
	MaxItems   = 1000 // entries in one push, or records in one offer
	MaxRecord  = 256 << 20
	// LongestPoll is how long a request is held open, which is less than proxies commonly allow.
	LongestPoll = 25 * time.Second
)

// A Problem is the body of each reply that is not 200.
type Problem struct {
	Error string `json:"error"`
}

// Nothing is a message with no content.
type Nothing struct{}

// Enroll is signed with the key that it brings.
type Enroll struct {
	Token string `json:"token"`
}

// Enrolled tells a machine what the console calls it.
type Enrolled struct {
	Name  string `json:"name"`
	Owner string `json:"owner"`
}

// A Hello is what a machine says of itself before it pushes.
type Hello struct {
	Version string `json:"version"`
	Policy  Policy `json:"policy"`
}

// A Policy is the one that holds in a machine's home folder.
type Policy struct {
	Files     []string `json:"files"`
	Digest    string   `json:"digest"` // of their content
	AtConsole bool     `json:"at_console"`
	Problem   string   `json:"problem,omitempty"`
}

// Standing is how far the console has a machine's journal.
type Standing struct {
	Marks  map[int]Mark `json:"marks"`  // by segment
	Alarms []string     `json:"alarms"` // that no admin has acknowledged
}

// A Mark is how many entries the console has of a segment. The zero one is none.
type Mark struct {
	// Chain numbers one history of the segment. A rewrite ends it, and another begins.
	Chain int64 `json:"chain"`
	Size  int64 `json:"size"`
}

// A Push continues one segment from its mark. The journal must have been read after
// that mark was learned. So a checkpoint that falls short of it was cut, and not overtaken.
type Push struct {
	journal.Witnessed
	After   Mark    `json:"after"`
	Entries []Entry `json:"entries"`
	// Proof shows that the checkpoint extends the segment as it stands with these entries.
	Proof tlog.TreeProof `json:"proof"`

	Damage string `json:"damage,omitempty"` // that the machine found itself
	// Unprovable says that the entries were pruned or lost, and Gone that the whole segment is.
	Unprovable bool `json:"unprovable,omitzero"`
	Gone       bool `json:"gone,omitzero"`
}

// An Entry is a line of the journal, or only the hash of one that can't be sent.
type Entry struct {
	Line []byte     `json:"line,omitempty"`
	Leaf *tlog.Hash `json:"leaf,omitzero"`
}

// Pushed acknowledges what is on the console's disk.
type Pushed struct {
	Mark   Mark     `json:"mark"`
	Added  int      `json:"added"`
	Alarms []string `json:"alarms"` // that this push raised
}

// Records names run records by the digests of their manifests: those that a machine
// has, and in reply those that the console lacks.
type Records struct {
	Manifests []string `json:"manifests"`
}

// An Upload is a piece of a record. The first piece is its whole manifest.
type Upload struct {
	Manifest string `json:"manifest"`
	Piece
	Data []byte `json:"data"`
}

// A Piece is a place in a record. In reply it is the one to send next, or has no file when the record is whole.
type Piece struct {
	File   string `json:"file"`
	Offset int64  `json:"offset"`
}

// A Question is a held call. Its nonce is known only to the process that holds the
// call, so an answer that names the question's digest fits no other, and none later.
type Question struct {
	Nonce    string           `json:"nonce"`
	Request  approval.Request `json:"request"`
	NotOwner bool             `json:"not_owner"`

	Host      string `json:"host"`
	User      string `json:"user"`
	Principal string `json:"principal,omitempty"`
}

// An Ask posts a question. It gives the time left, since the two clocks may differ.
type Ask struct {
	Question []byte `json:"question"`
	LeftMS   int64  `json:"left_ms"`
}

// Posted says where approvers find a question.
type Posted struct {
	ID   string `json:"id"`
	Link string `json:"link"`
}

// A Wait names a question, to await its answer or to withdraw it.
type Wait struct {
	ID      string `json:"id"`
	Expired bool   `json:"expired,omitzero"` // is why it is withdrawn
}

// A Signed is a note that the console has signed. An empty one is no answer yet.
type Signed struct {
	Note string `json:"note"`
}

// IsLoopback reports whether a host, with or without a port, is this machine.
func IsLoopback(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	return strings.EqualFold(name, "localhost") || net.ParseIP(name).IsLoopback()
}
