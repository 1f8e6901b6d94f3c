package live

import (
	"fmt"
	"strings"

	"github.com/metaharness/metaharness/protocol"
)

func toolVectors(prefix string) []Vector {
	return []Vector{
		{prefix + "tools/answered", "The model is offered the embedder's tools and reads its answers, also in a stock run " +
			"and in a replay; the policy can block a call, and the end of stdin fails one.",
			[]string{"command:tool.answer", "command:finish"}, toolsAnswered},
		{prefix + "tools/session", "A sealed frame admits the embedder's tools only by name, and after finish the queued " +
			"turns' calls are still answered.", []string{"session command:tool.answer", "session command:finish"}, toolsInSession},
	}
}

var claudeToolsVector = Vector{"tools/subagent", "A subagent's call of an embedder's tool is answered.", nil, toolsOfSubagent}

var codexToolsVector = Vector{"codex/tools/code-mode", "A script's calls of the embedder's tools are each decided and answered.",
	nil, toolsInCodeMode}

const withTools = "--tools=$DIR/tools.json"

func (s *stage) declareTools() {
	s.write("tools.json", `[
		{"name":"look_up","description":"description-of-look-up","input_schema":{"type":"object","properties":{"order_id":{"type":"string"}}}},
		{"name":"refund","description":"description-of-refund","input_schema":{"type":"object"}}]`)
}

func ownCall(tool string) string { return mcpCall(protocol.EmbedderServer, tool) }

// invoked waits for the next call of a tool that is the embedder's to run.
func (r *run) invoked(tool string) (callID string) {
	return payload[*protocol.ToolDecided](r.await(`"event":"tool.decided","invoke":{"tool":"` + tool + `"}`)).CallID
}

func (r *run) answer(callID, text string) string {
	return r.command("tool.answer", fmt.Sprintf(`"call_id":%q,"text":%q`, callID, text))
}

func toolsAnswered(s *stage) {
	s.declareTools()
	s.write("policy.yaml", `tools: [{match: "mcp:embedder/refund", verdict: BLOCK}]`)
	s.script(ownCall("look_up"), ownCall("refund"), ownCall("look_up"), ownCall("look_up"), done)
	r := s.start(withTools, stock, withPolicy, "--enforce")
	first := r.invoked("look_up")
	answered, finished := r.answer(first, "answer-of-the-embedder"), r.command("finish", "")
	twice, unknown := r.answer(first, "second-answer"), r.answer("other", "")
	r.invoked("look_up")
	r.closeStdin()
	r.finish(0).saw(accepted(answered, protocol.AtOnce), accepted(finished, protocol.AtOnce),
		refused(twice, protocol.TooLate), refused(unknown, protocol.UnknownCall))
	r.saw(`"subjects":["mcp:embedder/refund"]`, decidedAs(protocol.Denied, protocol.ByPolicy))
	r.count(`"event":"tool.decided","invoke":{"tool":"refund"}`, 0)
	r.count(`"event":"tool.result","is_error":true`, 3)
	r.row("h5", protocol.OK)
	s.require(s.firstSeen("description-of-look-up") == 1 && s.firstSeen("order_id") == 1, "the tool was not in the first request")
	s.modelSaw("answer-of-the-embedder", "takes no more calls")
	s.modelNeverSaw("second-answer")
	replayed := s.verb(0, "replay", s.Kind, s.path(r.record+"/transcript.jsonl"))
	s.require(strings.Count(replayed, `"mcp:embedder/look_up"`) == 3, "the replay does not give each call once: %s", replayed)
}

func toolsInSession(s *stage) {
	s.declareTools()
	s.script(ownCall("refund"), ownCall("look_up"), done)
	r := s.start(withTools, "--session")
	set := r.command("frame.set", `"frame":`+s.sealed("support", "mcp.call:embedder/look_up"))
	r.command("message.inject", said("go"))
	r.command("finish", "")
	r.answer(r.invoked("look_up"), "answer-of-the-embedder")
	r.finish(0).saw(accepted(set, protocol.NextTurn), decidedAs(protocol.Denied, protocol.ByFrame))
	s.modelSaw("answer-of-the-embedder")
}

func toolsOfSubagent(s *stage) {
	s.declareTools()
	s.script("call: {op: subagent.spawn, prompt: look, turns: [{"+ownCall("look_up")+"}, {text: found}]}", done)
	r := s.start(withTools, "--allow=subagent.spawn")
	r.answer(r.invoked("look_up"), "answer-of-the-embedder")
	r.finish(0).saw(`"event":"tool.result","parent_call_id":"~_"`)
	s.modelSaw("answer-of-the-embedder")
}

func toolsInCodeMode(s *stage) {
	s.declareTools()
	s.script(freeform("exec", `// @exec: {"yield_time_ms": 30000}
		text("got " + await tools.embedder__look_up({order_id: "7"}));
		try { await tools.embedder__look_up({order_id: 7}) } catch (e) { text("thrown: " + e) }`), done)
	r := s.start(withTools)
	r.answer(r.invoked("look_up"), "answer-of-the-embedder")
	r.finish(0).saw(`"name":"mcp__embedder__look_up","input":{"order_id":"7"}`,
		`"event":"tool.result","content":"answer-of-the-embedder"`, decidedAs(protocol.Denied, protocol.ByAdapter))
	s.modelSaw("got answer-of-the-embedder", "does not fit")
}
