// Package conversation gathers a run's flat events into what other tools expect: agents,
// each with its messages and the model's replies, and each reply with its calls.
// It works as the events come, so a run can be followed while it goes on.
package conversation

import (
	"cmp"
	"time"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/optional"
	"github.com/metaharness/metaharness/internal/store/history"
	"github.com/metaharness/metaharness/internal/store/modelapi"
	"github.com/metaharness/metaharness/internal/store/tape"
	"github.com/metaharness/metaharness/protocol"
)

// A Run is what the events so far say of a whole run. A time that no event gave is zero.
type Run struct {
	ID      string
	Plan    adapter.LaunchPlan
	Started protocol.SessionStarted
	Closed  *protocol.StreamClosed // nil if it was cut off
	Answer  string

	Agents   []*Agent // the main one first
	Warnings []protocol.Warning

	// These three are the vendor's totals, subagents included.
	Reported *Tokens
	CostUSD  *float64
	Duration time.Duration
	// Models is how many the vendor used.
	Models int

	// Counted adds up the requests. It may fall short of Reported: see [protocol.Usage].
	Counted                  Tokens
	Requests, Calls, Denials int

	First, Last time.Time
}

// An Agent is the main one or a subagent.
type Agent struct {
	Number     int    // its place in [Run.Agents]
	ID         string // the vendor's, if it gave one
	Call       *Call  // that started it, if the events say
	Start, End time.Time

	// Tools are all that its requests offered, if the run has a tape.
	Tools []modelapi.Tool

	prompt   string
	system   string   // its instructions, as the tape last had them
	told     []string // the messages that events have shown, and no request has yet
	reply    *Step    // that is still open
	waiting  []*Step  // messages that came while it was
	since    time.Time
	pieces   []byte // of a block that has not come whole
	thinking bool   // those pieces are of reasoning
}

// A Source is who speaks.
type Source string

// The sources, in ATIF's words.
const (
	System Source = "system"
	User   Source = "user"
	Model  Source = "agent"
)

// A Step is one message to the model, or its reply to one request.
type Step struct {
	Agent  *Agent
	Source Source
	Seq    int64  // of its first event; zero for what the launch gave
	Origin string // of a message: "prompt", "instructions", "compaction", "vendor", or an injection's
	Stage  string // the step of the workflow or task that it is in

	Text, Reasoning string
	Request         *protocol.Usage // nil if the vendor did not show the request
	Calls           []*Call
	// Taped is the request and its answer, if the run has a tape.
	Taped *tape.Exchange

	// Asked is when the model could first have been asked, and At and End span its reply.
	Asked, At, End time.Time

	requestID  string
	unanswered int
	lastRound  int // the first of Calls that came after all before it were answered
}

// Compaction is the origin of the step that marks where the vendor summed the conversation up.
const Compaction = "compaction"

// A Call is a tool call, with its decision and its result if they came.
type Call struct {
	Agent    *Agent
	Seq      int64
	Request  *protocol.ToolRequested
	Decision *protocol.ToolDecided
	Result   *protocol.ToolResult
	// Reports are the vendor's on the subagent or background work that it started.
	Reports    []string
	Start, End time.Time

	reply *Step
}

// Denied reports whether the call was stopped.
func (c *Call) Denied() bool { return c.Decision != nil && c.Decision.Decision.Kind == protocol.Denied }

// Failed reports whether the model was told of an error.
func (c *Call) Failed() bool { return c.Result != nil && optional.Value(c.Result.IsError) }

// Vendor is the run's kind.
func (r *Run) Vendor() string { return cmp.Or(r.Plan.Adapter, r.Started.Adapter) }

// Version is the vendor's.
func (r *Run) Version() string {
	return cmp.Or(optional.Value(r.Started.HarnessVersion), r.Plan.Version)
}

// Model is the one that the vendor began with.
func (r *Run) Model() string { return optional.Value(r.Started.Model) }

// Tokens are the vendor's totals, or the sum of the requests where a run that was cut short has more.
func (r *Run) Tokens() Tokens { return r.Counted.Plus(r.Unattributed()) }

// Unattributed is the part of the totals that no request accounts for.
func (r *Run) Unattributed() Tokens { return optional.Value(r.Reported).beyond(r.Counted) }

// Span is when the agent began and ended. Without any timestamp it is reckoned from the run's id.
func (r *Run) Span() (start, end time.Time) {
	if r.First.IsZero() {
		start = history.StartOf(r.ID)
		if start.IsZero() {
			start = time.Unix(0, 0).UTC()
		}
		return start, start.Add(r.Duration)
	}
	if start = r.Last.Add(-r.Duration); r.First.Before(start) {
		start = r.First
	}
	return start, r.Last
}
