package conversation

import (
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/internal/base/loosejson"
	"github.com/metaharness/metaharness/internal/base/optional"
	"github.com/metaharness/metaharness/internal/store/modelapi"
	"github.com/metaharness/metaharness/internal/store/tape"
	"github.com/metaharness/metaharness/protocol"
)

// A tape has what no event says: the vendor's own instructions and reminders, the tools, the scripts
// that made calls, and each request's exact tokens and times.
type tapeIndex struct {
	*tape.Tape
	byAnswer map[string]*tape.Exchange
}

func indexTape(t *tape.Tape) *tapeIndex {
	if t == nil {
		return nil
	}
	index := &tapeIndex{Tape: t, byAnswer: map[string]*tape.Exchange{}}
	for _, e := range t.Exchanges {
		if e.Said.ID != "" {
			index.byAnswer[e.Said.ID] = e
		}
	}
	return index
}

// exactUsage leaves a played answer's as the run counted it.
func (t *tapeIndex) exactUsage(shown *protocol.Usage) *protocol.Usage {
	if t == nil {
		return shown
	}
	e := t.byAnswer[optional.Value(shown.RequestID)]
	if e == nil || e.Answer.Played || e.Said.Usage.OutputTokens == nil {
		return shown
	}
	exact := *shown
	exact.Usage = e.Said.Usage
	return &exact
}

// beginFromTape reports whether the tape has the main agent's instructions.
func (r *Reader) beginFromTape(main *Agent) bool {
	if r.taped == nil {
		return false
	}
	for _, e := range r.taped.Exchanges {
		if e.Agent == "" && e.Sent.Purpose == modelapi.Turn {
			r.tellSystem(main, e)
			return true
		}
	}
	return false
}

func (r *Reader) tellSystem(agent *Agent, e *tape.Exchange) {
	if system := strings.Join(e.Sent.System, "\n\n"); system != agent.system {
		agent.system = system
		r.tellFromTape(agent, System, "instructions", system, e)
	}
}

func (r *Reader) tellFromTape(agent *Agent, source Source, origin, words string, e *tape.Exchange) {
	if words != "" {
		r.listener.Step(&r.run, &Step{Agent: agent, Source: source, Origin: origin, Stage: r.stage, Text: words, At: r.timeOf(e.At), Taped: e})
	}
}

func (r *Reader) timeOf(moment tape.Moment) time.Time {
	return r.taped.Start.Began.Add(moment.Duration())
}

// completeFromTape comes just before a reply is handed on, and first hands on what else its request held.
func (r *Reader) completeFromTape(agent *Agent, reply *Step) {
	if r.taped == nil {
		return
	}
	e := r.taped.byAnswer[reply.requestID]
	if e == nil {
		return
	}
	reply.Taped = e
	reply.Asked, reply.At, reply.End = r.timeOf(e.At), r.timeOf(e.Answer.First), r.timeOf(e.Answer.End)
	for _, tool := range e.Sent.Tools {
		if !slices.ContainsFunc(agent.Tools, func(known modelapi.Tool) bool { return known.Name == tool.Name }) {
			agent.Tools = append(agent.Tools, tool)
		}
	}
	r.tellSystem(agent, e)
	for _, item := range e.New() {
		if item.Kind != modelapi.Text || item.Role == modelapi.Model {
			continue
		}
		if i := slices.IndexFunc(agent.told, func(told string) bool { return isSameMessage(told, item) }); i >= 0 {
			agent.told = slices.Delete(agent.told, i, i+1)
		} else {
			r.tellFromTape(agent, System, "vendor", item.Text, e)
		}
	}
	r.addScripts(agent, reply)
}

// isSameMessage allows for the words that a vendor puts around a user's.
func isSameMessage(told string, sent modelapi.Item) bool {
	return told == sent.Text || sent.Role == modelapi.User && strings.Contains(sent.Text, told)
}

// addScripts adds the calls that no event shows, such as a script whose own calls are each decided.
func (r *Reader) addScripts(agent *Agent, reply *Step) {
	var scripts []*Call
	for _, item := range reply.Taped.Said.Items {
		if item.Kind != modelapi.Call || r.taped.Shows(item.CallID) {
			continue
		}
		input := jsontext.Value(item.Text)
		if input.Kind() != '{' || !input.IsValid() {
			input = loosejson.Quote(item.Text)
		}
		call := &Call{Agent: agent, Request: &protocol.ToolRequested{CallID: item.CallID, Name: item.Name, Input: []byte(input)}}
		if words, answered := r.taped.Results[item.CallID]; answered {
			call.Result = &protocol.ToolResult{CallID: item.CallID, Content: []byte(loosejson.Quote(words))}
		}
		scripts = append(scripts, call)
	}
	reply.Calls = append(scripts, reply.Calls...)
}
