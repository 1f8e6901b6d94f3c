// Package tape writes and reads all that a run sent to its model, and all that came back.
//
// A tape is JSON Lines, and is only ever added to, so one that was cut off reads as far as it goes.
// Its first line has the format and the [Start]. Each later line has one of these:
//
//	request  what was sent, with its number
//	answer   what came back for that number
//	call     a tool call of the run's events, and its agent's last request; no answer names a call within a script
//
// Each request repeats the whole conversation, so a body is stored as parts: the value of each member,
// and of a list, each element. Parts are numbered from 0 as they first appear. A field of a body keeps the
// leading parts of the same field in the request that it is like, and then lists the rest, each as one of:
//
//	{"new":VALUE}                            the next number
//	{"old":N}                                that part again
//	{"old":N,"head":H,"put":TEXT,"tail":T}   the next number: the first H bytes of part N, TEXT, and its last T
//
// The last form is for a cache marker, which moves from one message to the next.
package tape

import (
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/store/modelapi"
	"github.com/metaharness/metaharness/protocol"
)

// Format tags a tape.
const Format = "metaharness.tape/1"

// A Start is what a rerun needs beside the plan. None of it lets an agent do anything.
type Start struct {
	Began time.Time `json:"began"`
	Files Files     `json:"files,omitzero"`
	// Parent is the run that this one repeats or forks, and Resumes the record that it goes on from.
	Parent  Parent `json:"parent,omitzero"`
	Resumes string `json:"resumes,omitzero"`
	// Masks is the kind of credential that the parent masked, for a rerun that has none of its own.
	Masks adapter.CredentialKind `json:"masks,omitzero"`

	Model        string            `json:"model,omitzero"`
	Effort       string            `json:"effort,omitzero"`
	MaxTurns     int               `json:"max_turns,omitzero"`
	Offer        []protocol.Op     `json:"offer,omitzero"`
	Seeds        map[string]string `json:"seeds,omitempty"`
	Images       []protocol.Image  `json:"images,omitempty"`
	Context      []Document        `json:"context,omitempty"`
	SystemPrompt *Document         `json:"system_prompt,omitzero"`
	Agents       *Document         `json:"agents,omitzero"`
}

// Files say what a workspace held at the start. They are zero for a run that had none, or had a ref.
type Files struct {
	Commit string `json:"commit,omitzero"`
	Branch Branch `json:"branch,omitzero"`
	// Removed are the commit's files that were not there. The record's archive has all others that differed.
	Removed []string `json:"removed,omitempty"`
	// Digest is that of the archive, which has every file if there is no commit.
	Digest string `json:"digest,omitzero"`
	// Lost says why the files were not kept, if they were not.
	Lost string `json:"lost,omitzero"`
}

// A Branch is the one that a repository was on, with the remote's that it followed and the commit that was at.
type Branch struct {
	Name       string `json:"name"`
	Upstream   string `json:"upstream,omitzero"`
	UpstreamAt string `json:"upstream_at,omitzero"`
}

// A Parent is the run whose tape was played.
type Parent struct {
	Run    string `json:"run"`
	Record string `json:"record"`
	ForkAt string `json:"fork_at,omitzero"` // a call's id
}

// A Document is an input file.
type Document struct {
	Path string `json:"path"`
	Text string `json:"text"`
}

// DocumentOf is nil for nil.
func DocumentOf(file *adapter.Document) *Document {
	if file == nil {
		return nil
	}
	return &Document{file.Path, string(file.Content)}
}

// File is nil for nil.
func (d *Document) File() *adapter.Document {
	if d == nil {
		return nil
	}
	return &adapter.Document{Path: d.Path, Content: []byte(d.Text)}
}

// A Moment is a time since the tape began, in microseconds.
type Moment int64

// MomentOf rounds down.
func MomentOf(since time.Duration) Moment { return Moment(since.Microseconds()) }

// Duration also serves for the difference of two.
func (m Moment) Duration() time.Duration { return time.Duration(m) * time.Microsecond }

// A Request is all of one but its body. It has no header of the sender's but those that name the speaker.
type Request struct {
	Number           int    `json:"number"` // from 1, in the order of arrival
	At               Moment `json:"at_us"`
	Method           string `json:"method"`
	Path             string `json:"path"`
	modelapi.Speaker `json:",inline"`
}

// An Answer has a stream, a JSON body or a text, or nothing.
type Answer struct {
	Number int    `json:"number"`
	First  Moment `json:"first_us"` // when its body began
	End    Moment `json:"end_us"`
	Status int    `json:"status"`
	// Played says that it came from another tape, and not from a model.
	Played bool `json:"played,omitzero"`
	// Cut says that the connection broke, or that the vendor hung up.
	Cut bool `json:"cut,omitzero"`

	Stream modelapi.Stream `json:"stream,omitzero"`
	Body   jsontext.Value  `json:"body,omitzero"`
	Text   string          `json:"text,omitzero"`
}

type line struct {
	Format  string       `json:"format,omitzero"`
	Start   *Start       `json:"start,omitzero"`
	Request *requestLine `json:"request,omitzero"`
	Answer  *Answer      `json:"answer,omitzero"`
	Call    *callLine    `json:"call,omitzero"`
}

type requestLine struct {
	Request `json:",inline"`
	Like    int         `json:"like,omitzero"`
	Body    []fieldLine `json:"body,omitzero"`
	Text    string      `json:"text,omitzero"` // a body that is no JSON object
}

type fieldLine struct {
	Name  string     `json:"name"`
	List  bool       `json:"list,omitzero"`
	Keep  int        `json:"keep,omitzero"`
	Parts []partLine `json:"parts,omitzero"`
}

type partLine struct {
	New  jsontext.Value `json:"new,omitzero"`
	Old  *int           `json:"old,omitzero"`
	Head int            `json:"head,omitzero"`
	Put  string         `json:"put,omitzero"`
	Tail int            `json:"tail,omitzero"`
}

type callLine struct {
	ID      string `json:"id"`
	Request int    `json:"request"`
}
