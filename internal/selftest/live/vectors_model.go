package live

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"
	"image/png"
	"math"
	"os"
	"slices"

	"github.com/metaharness/metaharness/conformance/model"
	"github.com/metaharness/metaharness/protocol"
)

func modelVectors() []Vector {
	return []Vector{
		{"model/refusal", "After a refusal no other model answers, and the cause says so; a swap that the operator switches on is a warning.", nil, refusal},
		{"model/causes", "The cause tells too much output and a full context from an outage, a rate limit and a limit of ours.", nil, causes},
		{"model/compaction", "Compaction is a warning, and nothing of it is opaque.", nil, compaction},
		{"model/turns", "Each turn of a session has its own answer, usage and cost, and they add up to the totals.", nil, turnTotals},
		{"model/tokens", "--max-tokens-total ends a run before it spends more, and not one whose last reply crosses it.", nil, tokenBudget},
		{"inputs/prompts", "A system prompt, subagents, and images in the prompt and in a message reach the model.", nil, promptInputs},
		{"inputs/vendor-arg", "A flag that we don't know reaches the vendor, and one that would undo a control is refused by name.", nil, vendorArgs},
	}
}

func endedBy(cause protocol.Cause) string {
	return fmt.Sprintf(`"event":"session.ended","cause":%q`, cause)
}

func refusal(s *stage) {
	const asked = "claude-opus-5"
	s.script("{text: No., stop: refusal}")
	s.run(protocol.ExitUnfinished, "--model="+asked).saw(endedBy(protocol.CauseRefusal))
	swapped := func() bool {
		return slices.ContainsFunc(s.seen(), func(r model.Request) bool { return !bytes.Contains(r.Body, []byte(`"model":"`+asked+`"`)) })
	}
	s.require(!swapped(), "another model was asked")

	s.script("{text: No., stop: refusal}", done)
	r := s.run(0, "--model="+asked, "--env=CLAUDE_CODE_DISABLE_REFUSAL_FALLBACK=0")
	s.require(swapped() == (len(r.all(warning("MODEL_SWAPPED"))) == 1), "the model was swapped: %t, and the warnings say otherwise", swapped())
}

const tooLong = "error: {status: 400, message: 'prompt is too long: 2000001 tokens > 1000000 maximum'}"

func causes(s *stage) {
	for turn, cause := range map[string]protocol.Cause{
		"{text: on and on, stop: max_tokens}": protocol.CauseOutputLimit,
		tooLong:                               protocol.CauseContextFull,
		"error: {status: 500}":                protocol.CauseAPIError,
		"error: {status: 529}":                protocol.CauseRateLimit,
		"{repeat: 9, " + bash("true") + "}":   protocol.CauseMaxTurns,
	} {
		s.script(turn)
		s.run(protocol.ExitUnfinished, "--max-turns=6", noRetries).saw(endedBy(cause))
	}
}

func compaction(s *stage) {
	s.script("{repeat: 3, "+bash("echo {n}")+"}", tooLong, "text: <summary>So far.</summary>", done)
	r := s.run(0, "--allow=shell")
	r.saw(warning("CONTEXT_COMPACTED"))
	r.count(`"event":"opaque"`, 0)
}

func turnTotals(s *stage) {
	s.script(bash("true"), "text: first", "text: second")
	r := s.start("--session", "--prompt=go", "--allow=shell")
	r.command("message.inject", `"text":"more"`)
	r.closeStdin()
	r.finish(0)
	var cost float64
	for i, answer := range []string{"first", "second"} {
		requests := 2 - i
		turn := r.saw(fmt.Sprintf(`"event":"turn.ended","cause":"completed","final_answer":{"text":%q},"usage":{"input_tokens":%d,"output_tokens":%d}`,
			answer, requests*model.InputTokens, requests*model.OutputTokens))
		cost += *payload[*protocol.TurnEnded](turn).CostUSD
	}
	total := *payload[*protocol.SessionEnded](r.saw(endedBy(protocol.CauseCompleted))).TotalCostUSD
	s.require(total > 0 && math.Abs(cost-total) < total/1000, "the turns cost %g, and the session %g", cost, total)
}

func tokenBudget(s *stage) {
	const perRequest = model.InputTokens + model.OutputTokens
	limit := fmt.Sprintf("--max-tokens-total=%d", 2*perRequest+model.InputTokens)
	s.script("{repeat: 9, "+bash("touch {n}")+"}", done)
	r := s.run(protocol.ExitUnfinished, limit, "--allow=shell")
	r.saw(endedBy(protocol.CauseMaxTokens))
	r.count(`"event":"opaque"`, 0)
	s.present("work/2")
	s.absent("work/3")
	s.require(len(s.seen()) == 3, "the model got %d requests", len(s.seen()))

	s.script("{repeat: 2, "+bash("true")+"}", done)
	s.run(0, limit, "--allow=shell")
}

// picture is a PNG of one row, in base64.
func (s *stage) picture(name string, width int) string {
	var encoded bytes.Buffer
	s.must(png.Encode(&encoded, image.NewGray(image.Rect(0, 0, width, 1))))
	s.must(os.WriteFile(s.path(name), encoded.Bytes(), 0o600))
	return base64.StdEncoding.EncodeToString(encoded.Bytes())
}

func promptInputs(s *stage) {
	s.write("system.md", "\ufeffthe-own-system-prompt\r\n", "agents.json", `{"critic": {"description": "about-the-agent", "prompt": "body-of-the-agent", "tools": ["Read"]}}`)
	first, second, third := s.picture("1.png", 1), s.picture("2.png", 2), s.picture("3.png", 3)
	s.script("call: {op: subagent.spawn, prompt: look, input: {subagent_type: critic}}", done, done)
	r := s.start("--session", "--prompt=go", "--prompt-image=$DIR/1.png", "--system-prompt-file=$DIR/system.md", "--agents=$DIR/agents.json", "--allow=subagent.spawn")
	bad := r.command("message.inject", `"text":"more","images":[{"data":"bm8gaW1hZ2U="}]`)
	r.command("message.inject", fmt.Sprintf(`"text":"more","images":[{"data":%q},{"path":%q}]`, second, s.path("3.png")))
	r.closeStdin()
	r.finish(0).saw(refused(bad, protocol.Malformed))
	s.modelSaw("the-own-system-prompt", "body-of-the-agent", first, second, third)
	s.modelNeverSaw("software engineering tasks")

	s.write("agents.json", `{"critic": {"description": "d", "prompt": "p", "tools": 5}}`)
	s.script(done)
	s.run(protocol.ExitRefused, "--agents=$DIR/agents.json")
	s.modelUnused()
}

func vendorArgs(s *stage) {
	s.script(done)
	s.run(0, "--vendor-arg=--disallowedTools", "--vendor-arg=Write", "--hermetic=off")
	s.modelSaw(`"name":"Read"`)
	s.modelNeverSaw(`"name":"Write"`)
	s.script(done)
	for _, flag := range []string{"--vendor-arg=--bare", "--vendor-arg=--permission-mode=auto", s.vendorFlag() + " --tools default"} {
		r := s.run(protocol.ExitRefused, flag)
		s.holds(r.lastWords(), "is refused")
	}
	s.modelUnused()
}
