package drift

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/metaharness/metaharness/internal/base/optional"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/store/modelapi"
	"github.com/metaharness/metaharness/protocol"
)

// A Course is what a taped run's events say that it did.
type Course struct {
	Model    string
	Messages []Message // those after the prompt
	// HadPolicy says that one denied a call.
	HadPolicy bool

	calls  []*call
	byID   map[string]*call
	opened bool // a turn has started, and nothing has happened in it
}

// A Message is one that a person or an embedder sent.
type Message struct {
	Text string
	// Opens says that it started a turn. Any other joined one.
	Opens bool
	After string // the last call before it, if any
	// Calls counts those before it.
	Calls int
}

type call struct {
	*protocol.ToolRequested
	number   int // from 1
	parent   string
	decision *protocol.Decision
	outcome  *outcome
	late     string // how its background work ended

	paired bool // with a call of the rerun
	parted bool // a divergence has been told, so that its outcome would say nothing new
}

type outcome struct {
	failed bool
	code   *int
	words  string
}

func outcomeOf(result *protocol.ToolResult) *outcome {
	o := &outcome{failed: optional.Value(result.IsError), code: result.ExitCode}
	if o.words = modelapi.TextOf([]byte(result.Content)); o.words == "" && strings.HasPrefix(string(result.Content), "{") {
		o.words = string(result.Content)
	}
	return o
}

// Add takes the next event.
func (c *Course) Add(event protocol.Event) {
	if id, words := LateEnd(event); c.byID[id] != nil {
		c.byID[id].late = words
	}
	switch e := event.Payload.(type) {
	case *protocol.SessionStarted:
		c.Model = optional.Value(e.Model)
	case *protocol.TurnStarted:
		c.opened = !e.Unprompted
	case *protocol.Usage, *protocol.Text:
		c.opened = false
	case *protocol.Injection:
		c.addMessage(e)
	case *protocol.ToolRequested:
		if c.byID == nil {
			c.byID = map[string]*call{}
		}
		made := &call{ToolRequested: e, number: len(c.calls) + 1, parent: event.ParentCallID}
		c.calls, c.byID[e.CallID], c.opened = append(c.calls, made), made, false
	case *protocol.ToolDecided:
		c.HadPolicy = c.HadPolicy || e.DecidedBy == protocol.ByPolicy && e.Decision.Kind == protocol.Denied
		if made := c.byID[e.CallID]; made != nil {
			made.decision = &e.Decision
		}
	case *protocol.ToolResult:
		if made := c.byID[e.CallID]; made != nil {
			made.outcome = outcomeOf(e)
		}
	}
}

func (c *Course) addMessage(e *protocol.Injection) {
	if e.Origin != "embedder" && e.Origin != "fork" {
		return
	}
	message := Message{Text: e.Text, Opens: c.opened && e.Origin == "embedder", Calls: len(c.calls)}
	if len(c.calls) > 0 {
		message.After = c.calls[len(c.calls)-1].CallID
	}
	c.Messages, c.opened = append(c.Messages, message), false
}

var (
	taskEnd  = text.Pattern(`^(completed|failed|stopped|killed): `)
	lateExit = text.Pattern(`the call (\S+) went on after its result, and (.*)`)
)

// LateEnd reads an event that tells how the work ended which a call left running. For any other, it is empty.
func LateEnd(event protocol.Event) (callID, words string) {
	switch e := event.Payload.(type) {
	case *protocol.Injection:
		if e.Origin == "task" && taskEnd().MatchString(e.Text) {
			return event.ParentCallID, e.Text
		}
	case *protocol.Warning:
		if match := lateExit().FindStringSubmatch(e.Message); e.Code == "LATE_EXIT" && match != nil {
			return match[1], match[2]
		}
	}
	return "", ""
}

// Find takes a call's id, or its number among the run's calls.
func (c *Course) Find(name string) (id string, number int, err error) {
	found := c.byID[name]
	if n, err := strconv.Atoi(name); found == nil && err == nil && 1 <= n && n <= len(c.calls) {
		found = c.calls[n-1]
	}
	switch {
	case found != nil:
		return found.CallID, found.number, nil
	case len(c.calls) == 0:
		return "", 0, fmt.Errorf("that run has no call %q, since it made none", name)
	}
	return "", 0, fmt.Errorf("that run has no call %q; give a call's id, or its number from 1 to %d", name, len(c.calls))
}

func (c *Course) said(words string) bool {
	return slices.ContainsFunc(c.Messages, func(m Message) bool { return m.Text == words })
}

func (c *call) String() string {
	return fmt.Sprintf("call %d (%s)", c.number, describe(c.ToolRequested))
}

func describe(request *protocol.ToolRequested) string {
	var input struct {
		Command string `json:"command"`
	}
	_ = json.Unmarshal(request.Input, &input, modelapi.AsWritten) // most have none
	gist := input.Command
	if i := slices.IndexFunc(request.Subjects, func(s string) bool { return strings.HasPrefix(s, "file:") }); i >= 0 {
		gist = request.Subjects[i][strings.LastIndexAny(request.Subjects[i], ":/")+1:]
	}
	return text.Line(strings.TrimSpace(request.Name+" "+gist), 80) + ", " + text.Line(request.CallID, 80)
}
