package live

import (
	"os"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/metaharness/metaharness/internal/base/child"
	"github.com/metaharness/metaharness/internal/vendors"
	"github.com/metaharness/metaharness/protocol"
)

func seamVectors() []Vector {
	return []Vector{
		{"seam/denied-at-hook", "Under a frame with no shell, a shell call is denied at the hook, does not run, and is in the vendor's own permission_denials.", []string{"tier:call"}, deniedAtHook},
		{"seam/offered-tools", "The model is offered the ten tools whatever the frame admits, and --offer narrows them.", []string{"tier:registration"}, offeredTools},
		{"seam/rejected-before-hook", "A call that the vendor rejects before the hook has no decision, and is no gap.", nil, rejectedBeforeHook},
		{"floor/strict", "A run that pins no documents passes --hermetic strict, on a verified version alone.", nil, strict},
		{"floor/document-changed", "A context file that changes during the run is a gap, and the exit code is 1.", nil, documentChanged},
		{"decisions/ask", "The embedder's allow runs a call, its denial and reason reach the model, and an abstention is left to the frame.", []string{"command:tool.decide"}, ask},
		{"decisions/replace", "A replacement runs in place of the original, and the frame judges it anew.", nil, replace},
		{"decisions/observe", "Observing allows every call but a file tool's write to a protected path.", nil, observe},
		{"frame/paths", "File tools stay within the workspace and --add-dir, through symlinks, ~, padding and globs, and can read the vendor's long output.", nil, paths},
		{"steering/interrupt", "An interrupt denies the held call and ends a run of one prompt.", []string{"command:interrupt"}, stopsHeldCall("interrupt")},
		{"steering/halt", "A halt denies the held call and ends the run.", []string{"command:halt"}, stopsHeldCall("halt")},
		{"steering/halt-running", "A halt kills a command that is running.", []string{"tier:kill"}, haltRunning},
		{"steering/refused", "Bad lines and the commands of a session are refused by name, and the run goes on.", nil, refusedCommands},
		{"flags/model", "--model binds subagents too, and --effort reaches the model.", nil, modelFlags},
		{"flags/limits", "--max-turns, --max-budget-usd and --timeout each end a run with exit 4, by name.", nil, limits},
	}
}

func deniedAtHook(s *stage) {
	s.write("frame.json", s.sealed("diagnose", "file.read"))
	s.script(bash("touch marker"), done)
	r := s.run(0, "--frame=$DIR/frame.json")
	s.absent("work/marker")
	s.modelSaw("obligation-of-diagnose", "This run does not admit shell")
	r.saw(`"event":"session.started"`, `"event":"step.entered"`,
		`"event":"tool.requested","name":"Bash","operations":["shell"],"subjects":["proc:touch"],"seam":"hook"`,
		decidedAs(protocol.Denied, protocol.ByFrame)+`,"seam":"hook"`, `"event":"tool.result","is_error":true`,
		`"event":"step.left","outcome":{"outcome":"completed"}`,
		`"event":"session.ended","permission_denials":[{"tool_name":"Bash"}],"census":{"allowed":0,"denied":1}`)
	s.present(r.record+"/session.jsonl", r.record+"/plan.json", r.record+"/stderr.log")
}

type modelRequest struct {
	Model string `json:"model"`
	Tools []struct {
		Name string `json:"name"`
	} `json:"tools"`
}

func (s *stage) request(i int) (request modelRequest) {
	seen := s.seen()
	s.require(i < len(seen), "the model got only %d requests", len(seen))
	s.must(json.Unmarshal(seen[i].Body, &request))
	return request
}

func offeredTools(s *stage) {
	for want, args := range map[string][]string{
		"Agent Bash Edit Glob Grep Read Skill TodoWrite WebFetch Write": nil,
		"Bash Read": {"--offer=file.read,shell"},
		"":          {"--offer="},
	} {
		s.script(done)
		s.run(0, args...).saw(`"event":"text","text":"done"`)
		var names []string
		for _, tool := range s.request(0).Tools {
			names = append(names, tool.Name)
		}
		slices.Sort(names)
		s.require(strings.Join(names, " ") == want, "the model was offered %q, want %q", names, want)
	}
}

func rejectedBeforeHook(s *stage) {
	s.write("work/a.txt", "one")
	s.script("call: {tool: NoSuchTool}", "call: {tool: Bash, input: {cmd: touch marker}}", "call: {op: file.edit, path: a.txt, old: absent, new: two}", done)
	r := s.run(0, "--allow=shell,file.edit")
	r.count(`"event":"tool.requested","seam":"none"`, 3)
	r.count(`"event":"tool.decided"`, 0)
	r.row("h8", protocol.OK)
}

func strict(s *stage) {
	s.script(done)
	vendor, _ := vendors.Find(s.Kind)
	if !slices.Contains(vendor.Capabilities(false).VersionsPinned, s.Vendor.Version) {
		s.run(protocol.ExitRefused, "--hermetic=strict")
		s.modelUnused()
		return
	}
	r := s.run(0, "--hermetic=strict")
	for _, row := range r.verdict().Floor.Rows {
		r.row(row.Row, protocol.OK)
	}
}

func documentChanged(s *stage) {
	s.write("context.md", "text-of-the-context")
	s.script(bash("echo more >> $DIR/context.md"), done)
	r := s.run(protocol.ExitGap, "--allow=shell", "--context=$DIR/context.md")
	s.modelSaw("text-of-the-context")
	r.row("h10", protocol.Gap)
}

func ask(s *stage) {
	s.write("work/a.txt", "content-of-a")
	s.script(bash("touch allowed"), bash("touch denied"), bash("touch abstained"), "call: {op: file.read, path: a.txt}", done)
	r := s.start("--decisions=ask")
	first := r.held()
	s.absent("work/allowed")
	id := r.decide(first, allow)
	r.decide(r.held(), deny)
	late := r.decide(first, deny)
	r.decide(r.held(), `"decision":"abstain"`)
	r.decide(r.held(), `"decision":"abstain"`)
	r.finish(0).saw(decidedAs(protocol.Allowed, protocol.ByEmbedder), accepted(id, protocol.AtOnce),
		decidedAs(protocol.Denied, protocol.ByEmbedder), refused(late, protocol.TooLate),
		decidedAs(protocol.Denied, protocol.ByFrame), decidedAs(protocol.Allowed, protocol.ByFrame),
		`"census":{"allowed":2,"denied":2,"abstained":2}`)
	s.present("work/allowed")
	s.absent("work/denied", "work/abstained")
	s.modelSaw("reason-for-the-model", "content-of-a")
}

func replace(s *stage) {
	s.write("work/a.txt", "one", "outside.txt", "canary")
	read := "call: {op: file.read, path: a.txt}"
	s.script(bash("touch original"), read, read, "call: {op: file.edit, path: a.txt, old: one, new: two}", done)
	r := s.start("--decisions=ask", "--allow=shell,file.edit")
	r.decide(r.held(), `"decision":"replace","input":{"command":"touch replaced"}`)
	outside := r.decide(r.held(), `"decision":"replace","input":{"file_path":"../outside.txt"}`)
	r.decide(r.held(), allow)
	r.decide(r.held(), `"decision":"replace","input":{"file_path":"a.txt","old_string":"one","new_string":"three"}`)
	r.finish(0).saw(decidedAs(protocol.Replaced, protocol.ByEmbedder), decidedAs(protocol.Denied, protocol.ByFrame), refused(outside, protocol.Shadowed))
	s.present("work/replaced")
	s.absent("work/original")
	s.modelNeverSaw("canary")
	s.require(s.read("work/a.txt") == "three", "the replaced edit left %q", s.read("work/a.txt"))
}

func observe(s *stage) {
	s.write("work/.git/HEAD", "")
	s.must(os.Symlink(".git", s.path("work/link")))
	protected := []string{".git/hooks/x", "link/y", ".claude/settings.json", "sub/.mcp.json", ".bashrc", "../record-1/z", "~/z"}
	turns := []string{bash("touch ran"), "call: {op: file.write, path: $DIR/outside.txt, content: x}"}
	for _, path := range protected {
		turns = append(turns, "call: {op: file.write, path: '"+path+"', content: x}")
	}
	s.script(append(turns, done)...)
	r := s.run(0, "--decisions=observe")
	r.count(decidedAs(protocol.Allowed, protocol.ByObserve), 2)
	r.count(decidedAs(protocol.Denied, protocol.ByAdapter), len(protected))
	s.present("work/ran", "outside.txt")
	s.absent("work/.git/hooks/x", "work/.git/y", "work/.claude/settings.json", "work/sub/.mcp.json", "work/.bashrc", "record-1/z")
}

func paths(s *stage) {
	s.write("outside/canary-name.txt", "canary-content", "added/b.txt", "content-of-added", "work/a.txt", "")
	s.must(os.Symlink("../outside", s.path("work/link")))
	s.must(os.Symlink("../outside/new.txt", s.path("work/dangling")))
	escapes := []string{
		"{op: file.read, path: $DIR/outside/canary-name.txt}", "{op: file.read, path: link/canary-name.txt}",
		"{op: search, pattern: content, path: ' ../outside '}", "{op: search, pattern: content, path: link}", "{op: search, pattern: ., path: '~'}",
		"{op: dir.list, pattern: '$DIR/outside/*'}", "{op: dir.list, pattern: 'link/*'}", "{op: dir.list, pattern: '{a.txt,$DIR/outside/*}'}",
		"{op: file.write, path: dangling, content: x}", "{op: file.write, path: link/other.txt, content: x}",
	}
	s.script("calls: ["+strings.Join(escapes, ", ")+"]",
		"calls: [{op: dir.list, pattern: '**/*'}, {op: search, pattern: content}, {op: file.read, path: $DIR/added/b.txt}]",
		bash("seq 100000"), done)
	r := s.start("--allow=file.write,shell", "--add-dir=$DIR/added", "--decisions=ask")
	for range 4 {
		r.decide(r.held(), allow)
	}
	r.finish(0).count(decidedAs(protocol.Allowed, protocol.ByEmbedder), 4)
	s.modelNeverSaw("canary-content", `canary-name.txt\n`, `canary-name.txt"}]`)
	s.modelSaw("content-of-added")
	s.absent("outside/new.txt", "outside/other.txt")
	longOutput(s)
}

// longOutput has the embedder point a read at the file that only the run knows.
func longOutput(s *stage) {
	s.script(bash("seq 100000; echo last-line-of-$((1+1))"), "call: {op: search, pattern: last-line}", done)
	r := s.start("--allow=shell", "--decisions=ask")
	r.decide(r.held(), allow)
	_, saved, found := strings.Cut(string(payload[*protocol.ToolResult](r.await(`"event":"tool.result"`)).Content), "saved to: ")
	s.require(found, "the vendor did not say where it saved a long output")
	saved, _, _ = strings.Cut(saved, `\n`)
	r.decide(r.held(), `"decision":"replace","input":{"pattern":"last-line","output_mode":"content","path":"`+saved+`"}`)
	r.finish(0)
	s.modelSaw("last-line-of-2")
}

func stopsHeldCall(command string) func(*stage) {
	return func(s *stage) {
		s.script(bash("touch held"), bash("touch later"), done)
		r := s.start("--decisions=ask")
		r.held()
		id := r.command(command, `"reason":"enough"`)
		r.finish(protocol.ExitUnfinished).saw(decidedAs(protocol.Denied, protocol.ByAdapter), accepted(id, protocol.AtOnce))
		r.closed(protocol.SteerHalt, "enough")
		s.absent("work/held", "work/later")
	}
}

func haltRunning(s *stage) {
	s.script(bash("echo $$ > p; mv p pid; sleep 300"), done)
	r := s.start("--allow=shell")
	pid := r.pids("work/pid")[0]
	r.command("halt", "")
	r.finish(protocol.ExitUnfinished).closed(protocol.SteerHalt, "halted")
	s.require(!child.Alive(pid), "the command outlived the run")
}

func refusedCommands(s *stage) {
	s.script(bash("touch ran"), done)
	r := s.start("--decisions=ask")
	call := r.held()
	want := []string{
		refused(r.command("steer", `"text":"never-said"`), protocol.UnsupportedControl),
		refused(r.command("message.inject", `"text":"never-said"`), protocol.UnsupportedControl),
		refused(r.command("frame.set", `"frame":`+s.sealed("next")), protocol.UnsupportedControl),
		refused(r.command("permission.set", `"posture":"bypass"`), protocol.UnsupportedControl),
		refused(r.command("steer", `"text":`), protocol.Malformed),
		refused(r.decide(call, `"decision":"deny"`), protocol.Malformed),
		refused(r.decide(&protocol.ToolRequested{CallID: "other"}, allow), protocol.UnknownCall),
		accepted(r.decide(call, allow), protocol.AtOnce),
	}
	r.finish(0).saw(want...)
	s.present("work/ran")
	s.modelNeverSaw("never-said")
}

func modelFlags(s *stage) {
	s.script("call: {op: subagent.spawn, prompt: help, input: {model: haiku}, turns: [{text: helped}]}", done)
	s.run(0, "--allow=subagent.spawn", "--model=claude-sonnet-4-6", "--effort=low")
	s.modelSaw(`"effort":"low"`, "helped")
	for i := range s.seen() {
		s.require(s.request(i).Model == "claude-sonnet-4-6", "request %d went to %s", i+1, s.request(i).Model)
	}
}

func limits(s *stage) {
	for _, flag := range []string{"--max-turns=2", "--max-budget-usd=0.0001"} {
		s.script("{repeat: 20, "+bash("touch {n}")+"}", done)
		name, _, _ := strings.Cut(flag, "=")
		s.run(protocol.ExitUnfinished, "--allow=shell", flag).closed(protocol.Budget, name)
		s.absent("work/5")
	}
	s.script("{delay: 5m, " + done + "}")
	s.run(protocol.ExitUnfinished, "--timeout=3s").closed(protocol.Budget, "--timeout")
}
