package conversation

import (
	"cmp"
	"slices"

	"github.com/metaharness/metaharness/internal/base/optional"
	"github.com/metaharness/metaharness/protocol"
)

// No event says where a reply ends. One vendor shows a request's usage first, and names the
// request on each block. Another shows the blocks first, and names none. No call names its request.

func (r *Reader) addBlock(agent *Agent, block *protocol.Text, thinking bool) {
	if block.Partial {
		agent.pieces, agent.thinking = append(agent.pieces, block.Text...), thinking
		return
	}
	agent.pieces = nil
	id := optional.Value(block.RequestID)
	reply := agent.reply
	switch {
	case reply == nil, id != "" && reply.requestID != "" && id != reply.requestID:
		reply = r.beginReply(agent)
	case id == "" && (reply.Request != nil || reply.allAnswered()):
		reply = r.beginReply(agent)
	}
	reply.requestID = cmp.Or(reply.requestID, id)
	reply.write(block.Text, thinking)
	r.extend(reply)
}

func (s *Step) write(words string, thinking bool) {
	if thinking {
		s.Reasoning = joined(s.Reasoning, words)
	} else {
		s.Text = joined(s.Text, words)
	}
}

func (r *Reader) addRequest(agent *Agent, usage *protocol.Usage) {
	id := optional.Value(usage.RequestID)
	reply := agent.reply
	if reply == nil || reply.Request != nil || reply.requestID != "" && reply.requestID != id {
		reply = r.beginReply(agent)
	}
	usage = r.taped.exactUsage(usage)
	reply.Request, reply.requestID = usage, id
	r.extend(reply)
	r.run.Requests++
	r.run.Counted = r.run.Counted.Plus(TokensOf(usage.Usage))
}

func (r *Reader) addCall(agent *Agent, request *protocol.ToolRequested) {
	reply := agent.reply
	if reply == nil || reply.Request == nil && reply.allAnswered() {
		reply = r.beginReply(agent)
	}
	if earlier := r.calls[request.CallID]; earlier != nil && earlier.reply == reply { // a model may use an id again
		reply.lastRound = 0
		reply = r.beginReply(agent)
	}
	if reply.allAnswered() {
		reply.lastRound = len(reply.Calls)
	}
	call := &Call{Agent: agent, Seq: r.event.Seq, Request: request, Start: r.run.Last}
	reply.take(call)
	r.calls[request.CallID], r.open = call, append(r.open, call)
	r.run.Calls++
}

func (r *Reader) addResult(result *protocol.ToolResult) {
	call := r.calls[result.CallID]
	if call == nil || call.Result != nil {
		return
	}
	call.Result, call.End = result, r.run.Last
	call.reply.unanswered--
	call.Agent.since = r.run.Last
	r.touch(call.Agent)
	r.listener.Call(&r.run, call)
}

func (s *Step) take(call *Call) {
	s.Calls, call.reply = append(s.Calls, call), s
	if call.Result == nil {
		s.unanswered++
	}
}

func (s *Step) allAnswered() bool { return len(s.Calls) > 0 && s.unanswered == 0 }

func (r *Reader) extend(reply *Step) {
	reply.At, reply.End = cmp.Or(reply.At, r.run.Last), r.run.Last
}

// beginReply closes the open one. A hook can show a call before its own reply is shown. Such a
// call is known by having no result yet, since a model is not asked again until it has them all.
func (r *Reader) beginReply(agent *Agent) *Step {
	var early []*Call
	if last := agent.reply; last != nil && last.lastRound > 0 && last.Calls[last.lastRound].Result == nil {
		early, last.Calls = slices.Clone(last.Calls[last.lastRound:]), last.Calls[:last.lastRound]
	}
	r.closeReply(agent)
	agent.reply = &Step{
		Agent: agent, Source: Model, Seq: r.event.Seq, Stage: r.stage, Asked: agent.since, At: r.run.Last,
	}
	for _, call := range early {
		agent.reply.take(call)
	}
	return agent.reply
}

func (r *Reader) closeReply(agent *Agent) {
	if agent.reply == nil {
		return
	}
	if agent.reply.End.After(agent.since) && !agent.since.IsZero() {
		agent.since = agent.reply.End
	}
	r.completeFromTape(agent, agent.reply)
	r.listener.Step(&r.run, agent.reply)
	for _, message := range agent.waiting {
		r.listener.Step(&r.run, message)
	}
	agent.reply, agent.waiting = nil, nil
}

// finish keeps a block that never came whole, and closes the reply.
func (r *Reader) finish(agent *Agent) {
	if len(agent.pieces) > 0 {
		if agent.reply == nil || len(agent.reply.Calls) > 0 {
			r.beginReply(agent)
		}
		agent.reply.write(string(agent.pieces), agent.thinking)
		agent.pieces = nil
	}
	r.closeReply(agent)
}
