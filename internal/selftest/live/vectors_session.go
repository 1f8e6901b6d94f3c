package live

import (
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/metaharness/metaharness/conformance/model"
	"github.com/metaharness/metaharness/protocol"
)

func sessionVectors() []Vector {
	return []Vector{
		{"session/inject", "Each injected message starts a turn of its own, and the end of stdin ends the session after them.", []string{"session tier:turn", "session command:message.inject"}, inject},
		{"session/steer", "A steer joins the running turn at its next tool result, or else starts the next turn, and its result says which.", []string{"session command:steer"}, steer},
		{"session/frame-set", "A new frame's text and operations come into force together, with the next turn.", []string{"session command:frame.set", "session tier:registration", "session tier:call"}, frameSet},
		{"session/interrupt", "An interrupt stops a running command or denies a held call, and another turn can follow.", []string{"session command:interrupt", "session command:tool.decide", "session tier:kill"}, interruptTurn},
		{"session/halt", "A halt ends an idle session, which --idle-timeout leaves alone.", []string{"session command:halt"}, haltSession},
		{"session/totals", "Over turns and subagents, usage comes once per request and the cost is the vendor's last running total.", nil, totals},
		{"session/limits", "A turn that a limit cuts short says so, the budget ends the session, and one with no message is refused.", nil, sessionLimits},
		{"output/structured", "--output-schema and a frame's handoff fill final_answer.structured, a run that ends without one exits 4, and a schema that the vendor drops exits 2.", nil, structured},
		{"output/partial", "--partial streams a block's text in pieces, and the whole block follows.", nil, partial},
	}
}

const turnEnded = `"event":"turn.ended"`

func said(text string) string { return `"text":"` + text + `"` }

func inject(s *stage) {
	s.script("{delay: 200ms, text: first}", "text: second", "text: third")
	r := s.start("--session")
	one := r.command("message.inject", said("message-one"))
	r.await(`"event":"turn.started"`)
	two, three := r.command("message.inject", said("message-two")), r.command("message.inject", said("message-three"))
	r.closeStdin()
	r.finish(0).saw(accepted(one, protocol.NextTurn), accepted(two, protocol.NextTurn), accepted(three, protocol.NextTurn))
	r.saw(`"event":"turn.started","turn":2`, `"event":"injection","origin":"embedder",`+said("message-two"), `"event":"turn.ended","turn":3`,
		`"event":"session.ended","final_answer":{"text":"third"},"num_turns":3`)
	r.count(`"event":"session.started"`, 1)
	r.count(`"event":"session.ended"`, 1)
	s.require(s.firstSeen("message-two") == 2 && s.firstSeen("message-three") == 3, "the messages did not each get a turn")
}

func steer(s *stage) {
	s.write("secret.txt", "canary")
	s.script(bash("touch running; until [ -e go ]; do sleep 0.05; done"), bash("true"), "{delay: 2s, text: first}", "text: second", "text: third")
	r := s.start("--session", "--prompt=go", "--decisions=ask")
	r.decide(r.held(), allow)
	r.until("the command started", func() bool { return s.has("work/running") })
	running := r.command("steer", said("while-running @$DIR/secret.txt"))
	r.until("the vendor queued the steer", func() bool { return strings.Count(s.read(r.record+"/transcript.jsonl"), `"state":"queued"`) == 2 })
	s.write("work/go", "")
	call := r.held()
	held := r.command("steer", said("while-held"))
	r.decide(call, deny)
	r.await(held)
	answering := r.command("steer", said("while-answering"))
	r.await(`"event":"turn.ended","turn":2`)
	idle := r.command("steer", said("while-idle"))
	r.closeStdin()
	r.finish(0).saw(accepted(running, protocol.ThisTurn), accepted(held, protocol.ThisTurn), turnEnded,
		accepted(answering, protocol.NextTurn), turnEnded, accepted(idle, protocol.NextTurn), turnEnded)
	for i, text := range []string{"while-running", "while-held", "while-answering", "while-idle"} {
		s.require(s.firstSeen(text) == i+2, "%s first reached the model in request %d, want %d", text, s.firstSeen(text), i+2)
	}
	s.modelNeverSaw("canary")
}

func frameSet(s *stage) {
	s.write("frame.json", s.sealed("diagnose", "file.read"), "work/a.txt", "content-of-a")
	s.script("{delay: 1s, "+bash("touch too-early")+"}", done, bash("touch in-time"), "call: {op: file.read, path: a.txt}", done)
	r := s.start("--session", "--prompt=go", "--frame=$DIR/frame.json", "--offer=file.read,shell")
	r.await(`"event":"turn.started"`)
	unoffered := r.command("frame.set", `"frame":`+s.sealed("wide", "web.read"))
	set := r.command("frame.set", `"frame":`+s.sealed("repair", "shell"))
	r.command("message.inject", said("go on"))
	r.closeStdin()
	r.finish(0).saw(refused(unoffered, protocol.Shadowed), accepted(set, protocol.NextTurn), turnEnded,
		`"event":"step.left","step":{"state":"diagnose"},"outcome":{"outcome":"completed"}`, `"event":"step.entered","step":{"state":"repair"}`,
		`"event":"turn.started","turn":2`, `"event":"step.left","step":{"state":"repair"}`)
	s.present("work/in-time")
	s.absent("work/too-early")
	s.modelNeverSaw("content-of-a", "obligation-of-wide")
	s.require(len(s.request(2).Tools) == 2, "the second turn was offered %d tools, want 2", len(s.request(2).Tools))
	s.require(s.firstSeen("obligation-of-repair") == 3, "the new frame's text came with request %d, want 3", s.firstSeen("obligation-of-repair"))
}

func interruptTurn(s *stage) {
	s.script(bash("echo $$ > p; mv p pid; sleep 300"), bash("touch held"), bash("touch afterwards"), done)
	r := s.start("--session", "--prompt=go", "--decisions=ask")
	r.decide(r.held(), allow)
	pid := r.pids("work/pid")[0]
	running := r.command("interrupt", "")
	r.await(turnEnded)
	r.awaitsDeath(pid)
	idle := r.command("interrupt", "")
	r.command("message.inject", said("again"))
	r.held()
	r.command("interrupt", "")
	r.await(turnEnded)
	// Whether the vendor asked the model between the denial and the interrupt is
	// its own affair, so the last turn's call is answered if it comes.
	r.command("message.inject", said("once-more"))
	for r.next() && !r.matches(turnEnded, r.events[len(r.events)-1]) {
		if line := r.events[len(r.events)-1]; r.matches(needsDecision, line) {
			r.decide(payload[*protocol.ToolRequested](r.parse(line)), allow)
		}
	}
	r.closeStdin()
	r.finish(0).saw(accepted(running, protocol.ThisTurn), refused(idle, protocol.TooLate), decidedAs(protocol.Denied, protocol.ByAdapter),
		`"event":"turn.started","turn":3`, `"event":"text","text":"done"`)
	s.absent("work/held")
	s.modelSaw("once-more")
}

func haltSession(s *stage) {
	s.script(done)
	r := s.start("--session", "--prompt=go", "--idle-timeout=10s")
	r.await(turnEnded)
	time.Sleep(11 * time.Second)
	id := r.command("halt", "")
	r.finish(protocol.ExitUnfinished).saw(accepted(id, protocol.AtOnce), `"event":"session.ended","final_answer":{"text":"done"}`)
	r.closed(protocol.SteerHalt, "halted")
}

func totals(s *stage) {
	s.write("work/a.txt", "")
	read := "{thinking: hm, text: reading, calls: [{op: file.read, path: a.txt}, {op: dir.list}]}"
	s.script(read, bash("true"), done, "call: {op: subagent.spawn, prompt: help, turns: ["+read+", {"+done+"}]}", bash("true"), done)
	r := s.start("--session", "--prompt=go", "--allow=subagent.spawn")
	r.command("message.inject", said("more"))
	r.closeStdin()
	r.finish(0).totalsAddUp()
	r.saw(`"event":"thinking","text":"hm"`, `"event":"session.ended","num_turns":7,"subagents_spawned":1,"permission_denials":[{},{}]`)
}

// totalsAddUp checks the events against what the model served, and against the
// vendor's last result.
func (r *run) totalsAddUp() {
	requests := len(r.seen())
	r.count(`"event":"usage"`, requests)
	var last struct {
		Type string  `json:"type"`
		Cost float64 `json:"total_cost_usd"`
		Time int     `json:"duration_api_ms"`
	}
	for line := range strings.Lines(r.read(r.record + "/transcript.jsonl")) {
		if r.matches(`"type":"result"`, []byte(line)) {
			r.must(json.Unmarshal([]byte(line), &last))
		}
	}
	r.require(last.Cost > 0, "the vendor reported no cost")
	r.saw(fmt.Sprintf(`"event":"session.ended","total_cost_usd":%v,"duration_api_ms":%d,"usage":{"input_tokens":%d,"output_tokens":%d}`,
		last.Cost, last.Time, requests*model.InputTokens, requests*model.OutputTokens))
}

func sessionLimits(s *stage) {
	s.script("call: {op: dir.list, pattern: '*'}", done, done)
	r := s.start("--session", "--prompt=go", "--max-turns=1")
	r.await(warning("TURN_UNFINISHED") + `,"message":"~--max-turns"`)
	r.closeStdin()
	r.finish(protocol.ExitUnfinished)

	s.script("call: {op: dir.list, pattern: '*'}", done)
	s.start("--session", "--prompt=go", "--max-budget-usd=0.000001").finish(protocol.ExitUnfinished).closed(protocol.Budget, "--max-budget-usd")
	s.run(protocol.ExitRefused, "--session").closed(protocol.Errored, "before any message")
}

func structured(s *stage) {
	const schema = `{"$schema":"https://json-schema.org/draft/2020-12/schema","type":"object","properties":{"line":{"type":"integer"}},"required":["line"]}`
	frame, err := protocol.SealFrame([]byte(strings.Replace(s.sealed("answer"), `"handoff":"none"`, `"handoff":"structured_answer","schema":`+schema, 1)))
	s.must(err)
	sealed, err := frame.MarshalJSON()
	s.must(err)
	s.write("schema.json", schema, "frame.json", string(sealed))
	for _, flag := range []string{"--output-schema=$DIR/schema.json", "--frame=$DIR/frame.json"} {
		s.script("call: {tool: StructuredOutput, input: {line: wrong}}", "call: {tool: StructuredOutput, input: {line: 7}}", done)
		s.run(0, flag).saw(`"event":"session.ended","final_answer":{"structured":{"line":7}}`)
	}
	s.script(done)
	s.run(protocol.ExitUnfinished, "--output-schema=$DIR/schema.json").closed(protocol.Errored, "structured")
	s.write("schema.json", `{"type":"objekt"}`)
	s.run(protocol.ExitRefused, "--output-schema=$DIR/schema.json").closed(protocol.Errored, "does not take the schema")
}

func partial(s *stage) {
	const whole = "one two three"
	s.script("text: " + whole)
	r := s.run(0, "--partial")
	var pieces strings.Builder
	for _, event := range r.all(`"event":"text","partial":true,"request_id":"~msg_"`) {
		pieces.WriteString(payload[*protocol.Text](event).Text + "|")
	}
	s.require(pieces.String() == "one |two |three|", "the pieces are %q", pieces.String())
	r.saw(`"partial":true,`+said("three"), `"event":"text","partial":"(absent)",`+said(whole))
	r.count(`"event":"usage"`, 1)
}
