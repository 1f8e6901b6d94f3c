package live

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/conformance/model"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/selftest/rig"
	"github.com/metaharness/metaharness/internal/store/record"
	"github.com/metaharness/metaharness/protocol"
)

// A taper is a vendor's part in the tape's vectors.
type taper struct {
	prefix string
	// behind leaves a command running, and collect gets its output by the id that the vendor made up.
	behind     func(command string) string
	collect    string
	summing    []string // turns in which the conversation is summed up
	summingArg []string
}

var (
	claudeTaper = taper{
		behind:  inBackground,
		collect: bash("for i in {1..200}; do grep out- @OUTPUT@ && break; sleep 0.05; done"),
		summing: []string{"{repeat: 3, " + bash("echo {n} >> counted") + "}", tooLong, "text: <summary>So far.</summary>"},
	}
	codexTaper = taper{
		prefix: "codex/", behind: leftRunning,
		collect:    tool("write_stdin", `{session_id: "@SESSION@", yield_time_ms: 30000}`),
		summing:    []string{bash("echo 1 >> counted")},
		summingArg: []string{"--vendor-arg=-cmodel_auto_compact_token_limit=110"},
	}
)

func (t taper) vectors() []Vector {
	return append(t.reruns(1),
		Vector{t.prefix + "tape/fork", "A rerun under a stricter frame names the first call that is now denied. A fork keeps the earlier edits and denials, and a live model gets only the rest, with a new message and frame.", nil, tapeFork},
		Vector{t.prefix + "tape/killed", "A taped run that was killed still reads, and is rerun until its tape runs out. A changed outcome is a divergence, and a changed time is not.", nil, tapeKilled},
		Vector{t.prefix + "tape/compaction", "A session whose conversation was summed up is rerun with its messages.", nil, t.compaction},
		Vector{t.prefix + "tape/image", "A run on an image's own files is rerun from that image after its name has moved on, or on another that is named. An image that is gone is refused.", nil, tapeImage},
		Vector{t.prefix + "tape/tools", "A rerun asks the embedder's tools again, and another answer is a divergence. One that lacks them is told so.", nil, tapeTools},
	)
}

// reruns repeat a taped run so many times, in each world.
func (t taper) reruns(times int) (vectors []Vector) {
	const claim = "A run with edits, subagents, parallel calls and background work is taped without its key, and rerun with " +
		"the same patch and decisions, its own paths and ids, and no request to a model."
	for _, kind := range worldKinds {
		vectors = append(vectors, Vector{t.prefix + "tape/rerun-" + kind.name, claim, nil, func(s *stage) { t.rerun(kind.enter(s), times) }})
	}
	return vectors
}

// learned are what a real model would copy from its conversation.
var learned = map[string]func() *regexp.Regexp{
	"@CWD@":         text.Pattern(`(?:[Ww]orking directory: |<cwd>)([^\s\\<]+)`),
	"@OUTPUT@":      text.Pattern(`being written to: (\S+\.output)`),
	`\"@SESSION@\"`: text.Pattern(`running with session ID (\d+)`),
}

// attentive is the scripted model, with the marks of learned filled in.
func (s *stage) attentive() (url string) {
	scripted := s.model.URL
	server := s.serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		sent, _ := io.ReadAll(r.Body) // the model then refuses it
		onward, _ := http.NewRequestWithContext(r.Context(), r.Method, scripted+r.URL.Path, bytes.NewReader(sent))
		onward.Header = r.Header
		reply, err := http.DefaultTransport.RoundTrip(onward)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		defer reply.Body.Close()
		answer, _ := io.ReadAll(reply.Body) // the vendor then fails
		for mark, pattern := range learned {
			if found := pattern().FindSubmatch(sent); found != nil {
				answer = bytes.ReplaceAll(answer, []byte(mark), found[1])
			}
		}
		w.Header().Set("Content-Type", reply.Header.Get("Content-Type"))
		w.WriteHeader(reply.StatusCode)
		_, _ = w.Write(answer) // a vendor that hung up needs no reply
	}))
	return server.URL
}

func (r *run) rerunFlag() string { return "--rerun=$DIR/" + r.record }

func (r *run) rerun() *protocol.Rerun {
	return cmp.Or(r.verdict().Rerun, &protocol.Rerun{})
}

func (r *run) agreesWith(taped *run) {
	first := r.rerun().First
	r.require(first == nil, "the rerun diverged: %+v", first)
	r.require(r.patch() == taped.patch(), "the rerun's patch is\n%s\nand not\n%s", r.patch(), taped.patch())
	r.require(slices.Equal(r.decisions(), taped.decisions()), "the rerun decided %q, and not %q", r.decisions(), taped.decisions())
}

func (r *run) decisions() (all []string) {
	for _, event := range r.all(`"event":"tool.decided"`) {
		decided := payload[*protocol.ToolDecided](event)
		all = append(all, decided.CallID+" "+string(decided.Decision.Kind))
	}
	slices.Sort(all)
	return all
}

func (t taper) rerun(w world, times int) {
	const key, rights = "secret-key-of-the-operator", "--allow=shell,file.edit,subagent.spawn"
	w.write("work/edited", "old\n", "work/.gitignore", "ignored\n", "work/ignored", "a dependency\n")
	w.repository("work", "first")
	w.tool("work", "git", "checkout", "-qb", "topic")
	w.write("work/uncommitted", "with-the-"+key+"\n")
	helper := func(name string) string {
		return fmt.Sprintf(`{op: subagent.spawn, prompt: task-%s, turns: [{%s}, {text: did-%[1]s}]}`, name, bash("echo "+name+" > @CWD@/"+name))
	}
	w.script(
		`{thinking: A plan., text: Looking., calls: [{op: file.read, path: "@CWD@/edited"}, {op: shell, command: "pwd; wc -l uncommitted ignored; git status; git log --oneline; ls -lad . .. .git edited"}]}`,
		`call: {op: file.edit, path: "@CWD@/edited", old: old, new: new}`, `call: {op: file.write, path: denied, content: "x\n"}`,
		t.behind("until [ -e released ]; do sleep 0.05; done; echo late > late; echo out-$((1+1))"),
		"calls: ["+helper("one")+", "+helper("two")+"]", bash("touch released"), t.collect, done)
	environment := slices.Clone(w.env)
	w.setenv("ANTHROPIC_API_KEY="+key, "OPENAI_API_KEY="+key)
	taped := w.run(stock, rights, "--tape", "--credentials=api-key", "--model-endpoint="+w.attentive())
	taped.recordLacks(key)
	w.modelSaw(key, "out-2")
	w.holds(taped.patch(), "+new", "+late", "+one", "+two")
	requests := strings.Count(w.read(taped.record+"/"+record.Tape), `{"request":{`)
	w.require(requests == len(w.seen()), "the tape has %d requests, and the model got %d", requests, len(w.seen()))

	// The work goes on, and the rerun must not start from it.
	taped.applyPatch("work")
	w.repository("work", "second")
	w.env = environment
	w.script(done)
	for range times {
		again := w.stage.run(0, taped.rerunFlag(), rights, "--fail-on=divergence")
		again.agreesWith(taped)
		again.saw(`"event":"session.ended","total_cost_usd":0,"usage":{"input_tokens":0}`)
		w.holds(w.read(again.record+"/"+record.Tape), "out-2")
		if w.confined {
			again.row("h13", protocol.OK)
		}
	}
	w.modelUnused()
}

func tapeFork(s *stage) {
	s.write("strict.json", s.sealed("strict", "file.write"))
	s.script(`call: {op: file.write, path: written, content: "new\n"}`, "call: {op: file.edit, path: written, old: new, new: denied}",
		bash("echo kept > kept"), bash("touch wrong-turn"), done)
	taped := s.run(0, "--workspace=$DIR/work", "--tape", "--allow=shell,file.write")
	calls := taped.all(`"event":"tool.requested"`)
	id := func(i int) string { return payload[*protocol.ToolRequested](calls[i]).CallID }

	s.script(done)
	strict := s.run(protocol.ExitCondition, taped.rerunFlag(), "--frame=$DIR/strict.json", "--fail-on=divergence")
	strict.saw(warning("DIVERGED")+`,"message":"~was allowed, and is now denied by frame"`,
		fmt.Sprintf(`"event":"stream.closed","rerun":{"divergences":3,"first":{"kind":"decision","call_id":%q}}`, id(2)))
	s.modelUnused()

	s.script(`call: {op: file.write, path: live, content: "newer\n"}`, bash("touch after"), done)
	fork := s.run(0, taped.rerunFlag(), "--fork-at="+id(3), "--allow=shell,file.edit,file.write", "--fork-frame=$DIR/strict.json",
		"--prompt=turn-the-other-way", "--fail-on=divergence")
	s.holds(fork.patch(), "+new\n", "+kept", "+newer")
	s.require(strings.Count(fork.patch(), "diff --git") == 3, "the fork's patch is\n%s", fork.patch())
	s.require(len(s.seen()) == 3 && s.firstSeen(id(2)) == 1, "the model got %d requests, or not the conversation so far", len(s.seen()))
	s.modelNeverSaw("wrong-turn")
	s.inLastRequest("turn-the-other-way", 1)
	s.inLastRequest("obligation-of-strict", 1)
	fork.saw(fmt.Sprintf(`"event":"session.started","rerun_of":%q`, calls[0].Run), warning("FORKED"),
		fmt.Sprintf(`"event":"session.ended","usage":{"input_tokens":%d}`, 3*model.InputTokens), `"rerun":{"played":3,"live":3}`)
}

func tapeKilled(s *stage) {
	s.write("changing", "3 passed in 0.52s\n", "timed", "ok in 0.52s\n")
	s.script(bash("cat $DIR/timed; touch made"), bash("cat $DIR/changing"), "{delay: 10m, text: never}")
	taped := s.start("--workspace=$DIR/work", "--tape", "--allow=shell")
	taped.until("the last request was taped", func() bool {
		content, _ := os.ReadFile(s.path(taped.record + "/" + record.Tape)) // it may not be there yet
		events, _ := os.ReadFile(s.path(taped.record + "/" + record.Events))
		return bytes.Count(content, []byte(`{"request":{`)) == 3 && bytes.Count(content, []byte(`{"answer":{`)) == 2 &&
			bytes.Count(events, []byte(`"event":"tool.result"`)) == 2
	})
	s.must(taped.cmd.Process.Kill())
	taped.lastWords()
	s.verb(0, "export", s.path(taped.record), "--as=atif", "-o", s.path("trials"))

	s.write("changing", "2 passed in 0.61s\n", "timed", "ok in 0.61s\n")
	s.script(done)
	again := s.run(protocol.ExitUnfinished, taped.rerunFlag(), "--allow=shell")
	again.saw(warning("TAPE_CUT_OFF"), warning("DIVERGED")+`,"message":"~2 passed"`,
		`"event":"stream.closed","cause":"tape.ran_out","rerun":{"played":2,"divergences":1,"noise":1}`)
	s.holds(again.patch(), "b/made")
	s.modelUnused()
}

func (t taper) compaction(s *stage) {
	s.script(append(slices.Clone(t.summing), "text: first", bash("echo second >> counted"), "text: second")...)
	flags := append([]string{"--workspace=$DIR/work", "--allow=shell"}, t.summingArg...)
	taped := s.start(append(flags, "--tape", "--session", "--prompt=go")...)
	taped.command("message.inject", said("one-more-thing"))
	taped.closeStdin()
	taped.finish(0).saw(warning("CONTEXT_COMPACTED"))

	s.script(done)
	again := s.run(0, append(flags, taped.rerunFlag())...)
	again.agreesWith(taped)
	again.saw(warning("CONTEXT_COMPACTED"), said("one-more-thing"), `"event":"session.ended","final_answer":{"text":"second"}`)
	s.modelUnused()
}

func tapeImage(s *stage) {
	podman := s.engine()
	build := func(version string) string {
		s.image(podman, rig.Image{Name: taskImage, Config: []string{"WORKDIR /app"}, Files: map[string]string{"/app/version": version + "\n"}})
		return s.ask(podman, "image", "inspect", "--format={{.Id}}", taskImage)
	}
	first := build("one")
	s.script(bash("cat version > copy; cat copy"), done)
	taped := s.inImage(0, taskImage, "--tape")
	s.holds(taped.patch(), "+one")

	build("two")
	s.script(done)
	s.run(0, taped.rerunFlag(), "--allow=shell").agreesWith(taped)
	s.inImage(0, taskImage, taped.rerunFlag()).saw(warning("DIVERGED") + `,"message":"~has \"two\" where the tape has \"one\""`)
	s.ask(podman, "rmi", first)
	s.holds(s.run(protocol.ExitRefused, taped.rerunFlag()).lastWords(), "its image "+taskImage, "is gone")
	s.modelUnused()
}

func tapeTools(s *stage) {
	s.declareTools()
	s.script(ownCall("look_up"), done)
	answering := func(answer string, args ...string) *run {
		r := s.start(append(args, withTools)...)
		r.answer(r.invoked("look_up"), answer)
		return r.finish(0)
	}
	taped := answering("in-stock", "--tape")
	s.script(done)
	answering("sold-out", taped.rerunFlag()).saw(warning("DIVERGED") + `,"message":"~sold-out"`)
	s.holds(s.verb(0, "run", s.Kind, s.vendorFlag(), s.expand(taped.rerunFlag()), "--dry-run"), "the tool look_up (--tools)")
	s.modelUnused()
}
