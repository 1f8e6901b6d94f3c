package live

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/protocol"
)

func codexOptionVectors() []Vector {
	return []Vector{
		{"codex/messages", "--system-prompt-file replaces the vendor's, images reach the model with a prompt, a steer and a message, and each turn has its own answer and usage.", nil, codexMessages},
		{"codex/arguments", "A word of --vendor-arg or --vendor-cmd takes effect, unless it would undo a control, and then it is refused by name.", nil, codexArguments},
		{"codex/causes", "A refusal, too much output, a full context, a usage limit, an overloaded API and other errors each end a run with their own cause.", nil, codexCauses},
		{"codex/limits", "--max-turns and --max-tokens-total end a run before a further call runs, and a session goes on after the first.", nil, codexLimits},
		{"codex/resume", "A resumed run has the conversation once, also after a compaction, with its own totals, and its calls are decided anew.", nil, codexResume},
		{"codex/notices", "Another model's answer, the account's limits and the vendor's warnings are shown, and not as opaque.", nil, codexNotices},
	}
}

// inLastRequest counts a text there.
func (s *stage) inLastRequest(text string, want int) {
	got := strings.Count(string(s.lastRequest().Body), text)
	s.require(got == want, "the last request has %q %d times, want %d", text, got, want)
}

func codexMessages(s *stage) {
	s.write("system.md", "text-of-the-system-prompt")
	pixel := s.picture("pixel.png", 1)
	s.script(bash("true"), "text: one", "text: two")
	r := s.start("--session", "--prompt=go", "--prompt-image=$DIR/pixel.png", "--system-prompt-file=$DIR/system.md", "--decisions=ask")
	call := r.held()
	s.inLastRequest(`"input_image"`, 1)
	steer := r.command("steer", said("look")+`,"images":[{"path":"$DIR/pixel.png"}]`)
	inject := r.command("message.inject", said("again")+fmt.Sprintf(`,"images":[{"data":%q}]`, pixel))
	r.await(accepted(inject, protocol.NextTurn))
	r.decide(call, allow)
	r.closeStdin()
	r.finish(0).saw(accepted(steer, protocol.ThisTurn),
		`"event":"turn.ended","cause":"completed","final_answer":{"text":"one"},"usage":{"input_tokens":200,"output_tokens":40}`,
		`"event":"turn.ended","cause":"completed","final_answer":{"text":"two"},"usage":{"input_tokens":100,"output_tokens":20}`)
	s.inLastRequest(`"input_image"`, 3)
	s.modelSaw("text-of-the-system-prompt")
	s.modelNeverSaw("You are Codex")
}

func codexArguments(s *stage) {
	s.script(done)
	for _, words := range [][]string{
		{"--disable", "hooks"}, {"--enable=unified_exec_tty"}, {"-c", "features={hooks=false}"}, {`-c"web_search"="live"`},
		{"--config=mcp_servers.x.command='true'"}, {"-c", "notify=['true']"}, {"--listen", "off"}, {"--dangerously-bypass-hook-trust"},
	} {
		var flags []string
		for _, word := range words {
			flags = append(flags, "--vendor-arg="+word)
		}
		s.holds(s.run(protocol.ExitRefused, flags...).lastWords(), "--vendor-arg: "+words[0][:2], "would undo a control")
	}
	plain := s.Vendor.Command
	s.Vendor.Command = append(slices.Clone(plain), "-c", "approval_policy=never")
	s.holds(s.run(protocol.ExitRefused).lastWords(), "--vendor-cmd: -c approval_policy")
	s.modelUnused()

	s.Vendor.Command = append(slices.Clone(plain), "-c", "model_verbosity=high", "--disable", "view_image")
	s.run(0, "--vendor-arg=-c", "--vendor-arg=model_reasoning_summary=detailed", "--vendor-arg=--disable=sleep_tool")
	s.modelSaw(`"verbosity":"high"`, `"summary":"detailed"`)
	s.modelNeverSaw("### `view_image`", `"name":"sleep"`)
	s.Vendor.Command = plain
	s.run(0, stock, "--effort=ultra")
	s.modelSaw("Proactive multi-agent")
}

func codexCauses(s *stage) {
	for turn, cause := range map[string]protocol.Cause{
		"stop: refusal":                                       protocol.CauseRefusal,
		"{text: long, stop: max_tokens}":                      protocol.CauseOutputLimit,
		"error: {status: 400, code: context_length_exceeded}": protocol.CauseContextFull,
		"error: {status: 429, code: usage_limit_reached}":     protocol.CauseRateLimit,
		"error: {status: 503, code: server_is_overloaded}":    protocol.CauseRateLimit,
		"error: 401": protocol.CauseAuth,
		"error: 400": protocol.CauseAPIError,
	} {
		s.script(turn)
		s.run(protocol.ExitUnfinished).saw(endedBy(cause))
	}
}

func codexLimits(s *stage) {
	const steps = "{repeat: 9, call: {op: shell, command: 'touch %s-{n}'}}"
	s.script(fmt.Sprintf(steps, "turn"))
	s.run(protocol.ExitUnfinished, "--allow=shell", "--max-turns=2").saw(`"event":"session.ended","cause":"limit.turns"`)
	s.present("work/turn-2")
	s.absent("work/turn-3")

	s.script(bash("true"), done)
	s.run(0, "--allow=shell", "--max-turns=2")

	s.script(freeform("exec", `await tools.exec_command({cmd: "true"}); await tools.exec_command({cmd: "touch whole"})`), done)
	r := s.start("--session", "--prompt=go", "--allow=shell", "--max-turns=1")
	r.command("message.inject", said("again"))
	r.closeStdin()
	r.finish(0).saw(warning("TURN_UNFINISHED"), turnEnded+`,"cause":"limit.turns"`, turnEnded+`,"cause":"completed"`)
	s.present("work/whole")

	s.script(fmt.Sprintf(steps, "token"))
	s.run(protocol.ExitUnfinished, "--allow=shell", "--max-tokens-total=300").saw(endedBy(protocol.CauseMaxTokens))
	s.present("work/token-2")
	s.absent("work/token-4")
}

func codexResume(s *stage) {
	s.write("work/AGENTS.md", "text-of-the-root")
	s.script(bash("echo output-$((1+1)); touch first"), "text: first-answer")
	s.run(0, stock, "--workspace=$DIR/work", "--prompt=first-prompt", "--allow=shell")
	for _, earlier := range []string{"record-1", "record-2"} {
		s.script(bash("touch second"), "call: {op: file.edit, path: first, old: '', new: edited}", done)
		r := s.run(0, "--resume=$DIR/"+earlier, "--prompt=next-prompt", "--allow=file.edit")
		r.saw(`"event":"session.started","resumed_from":"~-"`, decidedAs(protocol.Denied, protocol.ByFrame),
			`"event":"tool.result","is_error":true`, `"event":"tool.result","is_error":false`, `"event":"session.ended","usage":{"input_tokens":300}`)
		r.count(`"event":"tool.requested"`, 2)
		for _, text := range []string{"first-prompt", "output-2", "first-answer", "text-of-the-root", "You are Codex", "<permissions instructions>"} {
			s.inLastRequest(text, 1)
		}
	}

	s.script(bash("echo output-$((1+1))"), done)
	r := s.run(0, "--prompt=first-prompt", "--allow=shell", "--max-turns=2", "--vendor-arg=-cmodel_auto_compact_token_limit=110")
	r.saw(warning("CONTEXT_COMPACTED"))
	r.count(`"event":"opaque"`, 0)
	s.script(done)
	s.run(0, "--resume=$DIR/"+r.record)
	s.modelSaw("first-prompt", "no reply to a side request")
	s.modelNeverSaw("output-2")
}

func codexNotices(s *stage) {
	s.script(done)
	proxy := s.toModel()
	api := s.serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Openai-Model", "stand-in")
		w.Header().Set("X-Codex-Primary-Used-Percent", "100")
		w.Header().Set("X-Codex-Primary-Reset-At", "1900000000")
		proxy.ServeHTTP(w, r)
	}))
	r := s.run(0, "--model-endpoint="+api.URL, "--model=unheard-of")
	r.saw(warning("MODEL_SWAPPED")+`,"message":"~stand-in answers in the place of unheard-of"`, `"event":"usage","model":"stand-in"`)
	r.saw(`"event":"rate_limit","info":{"status":"rejected","resets_at":1900000000}`)
	r.saw(warning("VENDOR_NOTICE") + `,"message":"~Model metadata"`)
	r.count(`"event":"opaque"`, 0)
}
