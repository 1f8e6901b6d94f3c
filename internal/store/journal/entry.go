package journal

import (
	"encoding/json"
	"time"

	"github.com/metaharness/metaharness/internal/store/redact"
	"github.com/metaharness/metaharness/protocol"
)

// Format tags each entry.
const Format = "metaharness.journal/1"

// A Surface is where a call came in.
type Surface string

// The surfaces.
const (
	Run   Surface = "run"
	Exec  Surface = "exec"
	Hook  Surface = "hook"
	Proxy Surface = "proxy"
	Log   Surface = "log" // no call comes in here: it rotates and prunes the journal
)

// Surfaces lists them all.
func Surfaces() []Surface { return []Surface{Run, Exec, Hook, Proxy, Log} }

// A Kind is what an entry tells.
type Kind string

// The kinds of entry.
const (
	Decided  Kind = "decision" // what was asked, the verdict, and whether it went on
	Approval Kind = "approval" // a step of an approval
	Returned Kind = "outcome"  // what came of a call
	Closed   Kind = "closed"   // the end of a run, with its manifest's digest
	Noted    Kind = "event"    // anything else that a surface saw
	Rotated  Kind = "rotated"  // the first entry of each segment but the first
	Pruned   Kind = "pruned"   // old segments were dropped
)

// An Entry is one line of the journal. Those of one call share Run and Call.
type Entry struct {
	Format    string    `json:"format"`
	Seq       int64     `json:"seq"` // from 1 in each segment
	At        time.Time `json:"at"`
	Surface   Surface   `json:"surface"`
	Kind      Kind      `json:"kind"`
	Principal string    `json:"principal,omitempty"`
	Host      string    `json:"host,omitempty"`
	User      string    `json:"user,omitempty"`
	Run       string    `json:"run,omitempty"` // a run's id, or a session's
	Call      string    `json:"call,omitempty"`

	Agent     string `json:"agent,omitempty"` // empty for the main one
	AgentType string `json:"agent_type,omitempty"`
	Parent    string `json:"parent,omitempty"` // the call that started the agent

	Asked

	Verdict  protocol.PolicyVerdict `json:"verdict,omitempty"`
	Findings protocol.Findings      `json:"findings,omitempty"`
	Enforced *bool                  `json:"enforced,omitempty"`

	Decision  Decision         `json:"decision,omitempty"`
	DecidedBy protocol.Decider `json:"decided_by,omitempty"`
	By        string           `json:"by,omitempty"` // the rule or the person

	Approval *Receipt `json:"approval,omitempty"`
	Outcome  *Outcome `json:"outcome,omitempty"`

	Started string   `json:"started,omitempty"` // the agent that the call started
	Calls   []string `json:"calls,omitempty"`   // those of a turn that are over, run or not

	Event  string `json:"event,omitempty"`
	Detail string `json:"detail,omitempty"`

	Record   string `json:"record,omitempty"`   // a run's folder
	Manifest string `json:"manifest,omitempty"` // the SHA-256 of its manifest

	Rotation *Rotation `json:"rotation,omitempty"`
	Pruning  *Pruning  `json:"pruning,omitempty"`
}

// InBackground is the detail of an outcome that came while the call's work goes on.
const InBackground = "in the background"

// A Decision says whether a call went on.
type Decision string

// The decisions. Asking leaves a call to the vendor's own prompt.
const (
	Allow   Decision = "allow"
	Deny    Decision = "deny"
	Replace Decision = "replace"
	Ask     Decision = "ask"
)

// Asked is a call. It has a command, an argv, paths or an input; what a call
// would write to a file is left out.
type Asked struct {
	Resource string          `json:"resource,omitempty"`
	Tool     string          `json:"tool,omitempty"`
	Dir      string          `json:"dir,omitempty"`
	Command  string          `json:"command,omitempty"`
	Argv     []string        `json:"argv,omitempty"`
	Paths    []string        `json:"paths,omitempty"`
	Input    json.RawMessage `json:"input,omitzero"`
}

// A Receipt is one step of an approval.
type Receipt struct {
	ID    string `json:"id"`
	State State  `json:"state"`
}

// A State is how far an approval has come.
type State string

// The states. Only a consumed approval lets a call go on.
const (
	Requested State = "requested"
	Consumed  State = "consumed"
	Declined  State = "declined"
	Cancelled State = "cancelled"
	Expired   State = "expired"
	Refused   State = "refused" // an answer that was replayed, or was for another call
)

// An Outcome is what came of a call. It never holds the call's output.
type Outcome struct {
	Failed     bool    `json:"failed"`
	ExitCode   *int    `json:"exit_code,omitempty"`
	Signal     int     `json:"signal,omitzero"`
	DurationMS *int64  `json:"duration_ms,omitempty"`
	Stdout     *Digest `json:"stdout,omitempty"`
	Stderr     *Digest `json:"stderr,omitempty"`
}

// A Digest stands for a stream's content.
type Digest struct {
	Bytes  int64  `json:"bytes"`
	SHA256 string `json:"sha256"`
	// Merged says that stdout and stderr were one stream, and Partial that a
	// process that outlived the command still held it.
	Merged  bool `json:"merged,omitzero"`
	Partial bool `json:"partial,omitzero"`
}

// WasObserved reports whether the entry is of a call that went on with nothing enforced.
func (e Entry) WasObserved() bool {
	return e.Kind == Decided && e.Enforced != nil && !*e.Enforced && e.Decision != Deny
}

// WouldStop reports whether the call went on only because nothing was enforced.
func (e Entry) WouldStop() bool { return e.WasObserved() && e.Verdict.Stops() }

// Next begins another entry about the same call.
func (e Entry) Next(kind Kind) Entry {
	return Entry{
		Surface: e.Surface, Kind: kind, Run: e.Run, Call: e.Call, Agent: e.Agent, AgentType: e.AgentType, Parent: e.Parent,
		Asked: Asked{Resource: e.Resource, Tool: e.Tool},
	}
}

// What is kept of one text, and of one list.
const (
	maxText = 16 << 10
	maxList = 1000
)

// listCut is the last item of a list that was cut.
const listCut = "…"

// WasCut reports whether a text of an entry, or the list that it ends, lost its end.
func WasCut(text string) bool { return text == listCut || redact.WasCut(text) }

func (e Entry) redacted(r redact.Redactor) Entry {
	cut := func(list []string) []string {
		kept, left := []string{}, 4*maxText
		for _, item := range list {
			if left -= min(len(item), maxText); left < 0 || len(kept) == maxList {
				return append(kept, listCut)
			}
			kept = append(kept, r.Cut(item, maxText))
		}
		return kept
	}
	for _, text := range []*string{&e.Command, &e.By, &e.Detail, &e.Resource, &e.Tool} {
		*text = r.Cut(*text, maxText)
	}
	e.Argv, e.Paths = cut(r.Argv(e.Argv)), cut(e.Paths)
	if e.Input != nil {
		e.Input = r.JSON(e.Input, maxText)
	}
	e.Findings = append(protocol.Findings{}, e.Findings...)
	for i := range e.Findings {
		f := &e.Findings[i]
		f.Message, f.Part = r.Text(f.Message), r.Text(f.Part)
	}
	return e
}
