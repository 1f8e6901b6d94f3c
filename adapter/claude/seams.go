package claude

import (
	"cmp"
	stdjson "encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/adapter/internal/wire"
	"github.com/metaharness/metaharness/internal/base/loosejson"
	"github.com/metaharness/metaharness/internal/base/optional"
	"github.com/metaharness/metaharness/protocol"
)

// seams follows each call from the model's request to its result.
type seams struct {
	calls   map[string]*call
	parents map[string]string // the call that started each subagent, by agent
	agents  map[string]string // the reverse
	answers wire.Answers
	opened  int
}

func newSeams() seams {
	return seams{calls: map[string]*call{}, parents: map[string]string{}, agents: map[string]string{}, answers: wire.Answers{}}
}

type call struct {
	adapter.Call
	state     wire.CallState
	order     int
	at        place
	requestID string // of the hook callback
}

func (s *session) open(c *call) *call {
	s.opened++
	c.order = s.opened
	s.calls[c.ID] = c
	return c
}

type hookOutput struct {
	Event        string             `json:"hookEventName"`
	Decision     string             `json:"permissionDecision,omitzero"`
	Reason       string             `json:"permissionDecisionReason,omitzero"`
	UpdatedInput stdjson.RawMessage `json:"updatedInput,omitzero"`
	Context      string             `json:"additionalContext,omitzero"`
}

type seamReply struct {
	Hook     *hookOutput  `json:"hookSpecificOutput,omitzero"`
	Behavior string       `json:"behavior,omitzero"`
	Message  string       `json:"message,omitzero"`
	MCP      *mcpResponse `json:"mcp_response,omitzero"`
}

type controlReply struct {
	Subtype   string     `json:"subtype"`
	RequestID string     `json:"request_id"`
	Response  *seamReply `json:"response,omitzero"`
	Error     string     `json:"error,omitzero"`
}

func (s *session) reply(reply controlReply) {
	reply.Subtype = "success"
	if reply.Error != "" {
		reply.Subtype = "error"
	}
	s.Write(struct {
		Type     string       `json:"type"`
		Response controlReply `json:"response"`
	}{"control_response", reply})
}

func (s *session) answerHook(requestID string, output hookOutput) {
	output.Event = "PreToolUse"
	s.reply(controlReply{RequestID: requestID, Response: &seamReply{Hook: &output}})
}

func (s *session) denyAtPrompt(requestID, reason string) {
	s.reply(controlReply{RequestID: requestID, Response: &seamReply{Behavior: "deny", Message: reason}})
}

// theirRequest leaves its fields raw, so that one of an unexpected type can't
// keep a request from being answered.
type theirRequest struct {
	Subtype   string         `json:"subtype"`
	Callback  jsontext.Value `json:"callback_id"`
	ToolName  jsontext.Value `json:"tool_name"`
	ToolUseID jsontext.Value `json:"tool_use_id"`
	AgentID   jsontext.Value `json:"agent_id"`
	Input     jsontext.Value `json:"input"`
	Message   jsontext.Value `json:"message"` // of MCP
}

func (s *session) controlRequest(line []byte) bool {
	var record controlRequest[theirRequest]
	if !decode(line, &record) {
		var head struct {
			RequestID string `json:"request_id"`
		}
		if !s.Replaying && decode(line, &head) {
			s.reply(controlReply{RequestID: head.RequestID, Error: "metaharness could not read this control request"})
		}
		return false
	}
	request := record.Request
	switch {
	case s.Replaying:
		return request.Subtype == "hook_callback" || request.Subtype == "can_use_tool" || request.Subtype == "mcp_message"
	case request.Subtype == "mcp_message":
		s.serveEmbedder(record.RequestID, request.Message)
		return true
	case request.Subtype == "hook_callback" && optional.Value(wire.StringOf(request.Callback)) == instructionsCallback:
		return s.instructionsLoaded(record.RequestID, request)
	case request.Subtype == "hook_callback":
		return s.atHook(record.RequestID, request)
	case request.Subtype == "can_use_tool":
		s.atPrompt(record.RequestID, request)
		return true
	}
	s.reply(controlReply{RequestID: record.RequestID, Error: "metaharness does not support the control request " + request.Subtype})
	return false
}

func (s *session) atHook(requestID string, request theirRequest) bool {
	var input struct {
		ToolName       string             `json:"tool_name"`
		ToolInput      stdjson.RawMessage `json:"tool_input"`
		ToolUseID      string             `json:"tool_use_id"`
		AgentID        string             `json:"agent_id"`
		AgentType      string             `json:"agent_type"`
		Cwd            string             `json:"cwd"`
		TranscriptPath string             `json:"transcript_path"`
	}
	// An error reply would let the call go on, so whatever is wrong is a denial.
	readable := decode(request.Input, &input)
	id := cmp.Or(input.ToolUseID, optional.Value(wire.StringOf(request.ToolUseID)))
	if !readable || id == "" || input.ToolName == "" {
		s.answerHook(requestID, hookOutput{Decision: "deny", Reason: wire.Unreadable})
		return false
	}
	c := s.calls[id]
	if c == nil {
		c = s.open(&call{Call: adapter.Call{ID: id}}) // a subagent's hook comes before its message
	}
	if c.state != wire.Announced {
		s.answerHook(requestID, hookOutput{Decision: "deny", Reason: wire.DuplicateID})
		s.Warn("DUPLICATE_CALL", "a second call with the id %s was denied", id)
		return true
	}
	if input.AgentID == "" {
		s.claimTurn()
	}
	parent := cmp.Or(c.ParentCallID, s.parentOf(input.AgentID, input.AgentType))
	c.state, c.requestID, c.at = wire.Held, requestID, place{cmp.Or(input.Cwd, s.at.cwd), s.at.home}
	c.Call = s.describe(id, input.ToolName, input.ToolInput, c.at)
	c.ParentCallID, c.AgentID = parent, input.AgentID
	if dir, ok := strings.CutSuffix(input.TranscriptPath, ".jsonl"); ok {
		c.OutputDir = dir + "/tool-results"
		if s.plan.Stock {
			c.OutputDir = dir // it has the output of background agents and workflows too
		}
	}
	s.wantInstructions(c)
	if s.Over {
		c.Objection = wire.RunOver
	} else if s.Interrupted {
		c.Objection = "The turn was interrupted, so this call was not run."
	}
	s.Step.Held = append(s.Step.Held, c.Call)
	s.sendSteers()
	return true
}

func (s *session) Describe(callID string, input stdjson.RawMessage) adapter.Call {
	c := s.calls[callID]
	if c == nil {
		return adapter.Call{ID: callID, Objection: wire.NoSuchCall}
	}
	described := s.describe(c.ID, c.Name, settled(c.Name, input, c.at), c.at)
	described.ParentCallID, described.AgentID, described.OutputDir = c.ParentCallID, c.AgentID, c.OutputDir
	return described
}

func (s *session) Decide(callID string, decision protocol.Decision) adapter.Step {
	c := s.calls[callID]
	if c == nil || c.state != wire.Held {
		return s.Take()
	}
	output := hookOutput{Decision: "allow"}
	switch decision.Kind {
	case protocol.Allowed:
		c.state = wire.Allowed
	case protocol.Replaced:
		c.state, c.Input, output.UpdatedInput = wire.Allowed, decision.Input, decision.Input
	default:
		c.state, output = wire.Denied, hookOutput{Decision: "deny", Reason: decision.Reason}
	}
	var context []string
	if c.ParentCallID == "" {
		context = append(context, s.overdueFrameText())
	}
	if c.state == wire.Allowed {
		context = append(context, s.instructionsFor(c)...)
		s.answers.Expect(c.ID, c.Operation)
	}
	output.Context = strings.TrimSpace(strings.Join(context, "\n\n"))
	// The ask rule overrides a plain allow, so saying it would only have the
	// vendor run its permission checks twice (live: calls/in-a-row).
	if decision.Kind == protocol.Allowed && output.Context == "" {
		output.Decision = ""
	}
	s.answerHook(c.requestID, output)
	return s.Take()
}

func (s *session) atPrompt(requestID string, request theirRequest) {
	id, name := optional.Value(wire.StringOf(request.ToolUseID)), optional.Value(wire.StringOf(request.ToolName))
	c := s.calls[id]
	if c == nil {
		c = s.open(&call{Call: s.describe(id, name, stdjson.RawMessage(request.Input), s.at)})
		c.AgentID = optional.Value(wire.StringOf(request.AgentID))
		c.ParentCallID = s.parents[c.AgentID]
	}
	switch {
	case c.state == wire.Announced:
		s.report(c, protocol.SeamControlRequest)
		c.state = wire.Denied
		s.DenyUnseen(c.Call)
		s.denyAtPrompt(requestID, wire.PastTheHook)
	case c.state != wire.Allowed:
		s.denyAtPrompt(requestID, wire.NotAllowed)
		s.Warn("SECOND_GATE", "the %s call %s reached the permission prompt with no allow to use, and was denied there", name, id)
	case s.Over || s.Interrupted:
		c.state = wire.Denied
		s.denyAtPrompt(requestID, wire.TurnOver)
	case name != c.Name || !loosejson.Same(request.Input, jsontext.Value(c.Input)):
		c.state = wire.Denied
		s.denyAtPrompt(requestID, "This call's input changed after it was decided, so it was not run.")
		s.Warn("INPUT_CHANGED", "the %s call %s reached the permission prompt with another input than was allowed, and was denied there", name, id)
	default:
		c.state = wire.Passed
		s.reply(controlReply{RequestID: requestID, Response: &seamReply{Behavior: "allow"}})
	}
}

func (s *session) cancelRequest(line []byte) bool {
	var record struct {
		RequestID string `json:"request_id"`
	}
	if !decode(line, &record) {
		return false
	}
	for _, c := range s.calls {
		if c.state == wire.Held && c.requestID == record.RequestID {
			c.state = wire.Denied
			s.Step.Released = append(s.Step.Released, c.ID)
		}
	}
	return true
}

// report sends the tool.requested of a call that the hook never held.
func (s *session) report(c *call, seam protocol.Seam) {
	described := s.describe(c.ID, c.Name, c.Input, s.at)
	described.ParentCallID, described.AgentID = c.ParentCallID, c.AgentID
	s.Report(described, seam)
	c.state = wire.Reported
}

// settle closes a call at its result, and checks that what ran was allowed.
func (s *session) settle(c *call, outcome callOutcome) {
	delete(s.calls, c.ID)
	delete(s.answers, c.ID)
	s.endForeground(c.ID)
	if c.state == wire.Announced {
		s.report(c, protocol.SeamNone)
	}
	if c.state == wire.Held {
		s.Step.Released = append(s.Step.Released, c.ID)
	}
	switch {
	case s.Replaying || c.state == wire.Allowed || c.state == wire.Passed:
	case outcome == ran && c.state == wire.Denied:
		s.CoverageGap("the %s call %s ran though it was denied", c.Name, c.ID)
	case outcome == ran:
		s.CoverageGap("the %s call %s ran with no decision", c.Name, c.ID)
	case outcome == failed && c.state == wire.Reported:
		s.CoverageUnknown("the %s call %s failed with no decision, and the vendor did not say whether it ran", c.Name, c.ID)
	}
}

func (s *session) closeCalls() {
	for _, c := range slices.SortedFunc(maps.Values(s.calls), func(a, b *call) int { return a.order - b.order }) {
		if c.state == wire.Announced {
			s.report(c, protocol.SeamNone)
		}
	}
}
