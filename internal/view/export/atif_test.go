package export

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/google/go-cmp/cmp"

	"github.com/metaharness/metaharness/internal/batch"
	"github.com/metaharness/metaharness/internal/dev/testkit"
	"github.com/metaharness/metaharness/protocol"
)

func TestEveryRecordingKeepsTheRules(t *testing.T) {
	for name, dir := range recordings(t) {
		t.Run(name, func(t *testing.T) {
			checkATIF(t, dir)
			checkSpans(t, dir)
		})
	}
}

func fullStory() *story {
	s := &story{prompt: "Go"}
	s.add(usage("r1"), asks("a", `{"prompt":"Help"}`), allowed("a"), asks("b", "{}"), allowed("b"), answer("b", "B"))
	s.as("a", "helper").add(usage("r2"), asks("c", `{"prompt":"Help me"}`), allowed("c"))
	s.as("c", "deeper").add(usage("r3"), &protocol.Text{Text: "deep"})
	s.as("a", "helper").add(answer("c", "C"))
	s.as("", "").add(answer("a", "A"), usage("r4"), asks("d", "{}"), allowed("d"), answer("d", "D"))
	s.add(&protocol.Warning{Code: "CONTEXT_COMPACTED", Message: "the vendor replaced the conversation so far with a summary"})
	return s.add(usage("r5"), &protocol.Text{Text: "Done.", RequestID: new("r5")}).finish("Done.", nil)
}

func TestEachRuleCanFail(t *testing.T) {
	dir := fullStory().write(t, t.TempDir())
	for _, rule := range atifRules {
		trial := checkATIF(t, dir)
		rule.spoil(trial.main(), listAt(trial.main(), "steps"))
		noticed := false
		if rule.check(trial, func(string, ...any) { noticed = true }); !noticed {
			t.Errorf("%s: it missed the change", rule.name)
		}
	}
}

func TestARunMayBeCutOffAnywhere(t *testing.T) {
	whole := fullStory()
	for kept := range whole.events {
		dir := (&story{events: whole.events[:kept]}).write(t, t.TempDir())
		if checkSpans(t, dir); at(checkATIF(t, dir).main(), "extra", "cut_off") != true {
			t.Errorf("after %d events it is not marked", kept)
		}
	}
}

// outline shows each step as its source, its text and its calls with their results.
func outline(root object) (lines []string) {
	for _, step := range listAt(root, "steps") {
		var line strings.Builder
		fmt.Fprint(&line, step["source"], " ", step["message"])
		for _, call := range listAt(step, "tool_calls") {
			fmt.Fprint(&line, "+", call["tool_call_id"])
		}
		for _, result := range listAt(step, "observation", "results") {
			fmt.Fprint(&line, "=", result["content"])
		}
		lines = append(lines, strings.TrimSpace(line.String()))
	}
	return lines
}

func TestEventsFindTheirSteps(t *testing.T) {
	type events = []protocol.EventPayload
	says := func(words, request string) *protocol.Text {
		if request == "" {
			return &protocol.Text{Text: words}
		}
		return &protocol.Text{Text: words, RequestID: &request}
	}
	call := func(id string) *protocol.ToolRequested { return asks(id, "{}") }
	for name, each := range map[string]struct {
		events events
		want   string
	}{
		"usage first": {
			events{usage("1"), says("x", "1"), call("a"), answer("a", "A"), call("b"), answer("b", "B"), usage("2"), says("y", "2")},
			"agent x+a+b=A=B|agent y"},
		"usage last": {
			events{says("x", ""), usage("1"), call("a"), answer("a", "A"), says("y", ""), usage("2")},
			"agent x+a=A|agent y"},
		"a call overtakes its reply": {
			events{usage("1"), call("a"), answer("a", "A"), call("b"), says("y", ""), usage("2"), call("c"), answer("b", "B"), answer("c", "C")},
			"agent +a=A|agent y+b+c=B=C"},
		"a result comes late": {
			events{usage("1"), call("a"), usage("2"), says("y", "2"), answer("a", "A")},
			"agent +a=A|agent y"},
		"no request is shown": {
			events{call("a"), answer("a", "A"), call("b"), answer("b", "B"), says("y", "")},
			"agent +a=A|agent +b=B|agent y"},
		"a message comes between a reply's calls": {
			events{usage("1"), call("a"), answer("a", "A"), &protocol.Injection{Text: "stop", Origin: "embedder"}, call("b"), answer("b", "B")},
			"agent +a+b=A=B|user stop"},
		"an id is used again": {
			events{usage("1"), call("a"), answer("a", "A"), call("a"), answer("a", "again")},
			"agent +a=A|agent +a=again"},
		"pieces give way to the whole, unless it never comes": {
			events{&protocol.Text{Text: "h", Partial: true}, usage("1"), says("hi", "1"), &protocol.TurnEnded{}, &protocol.Text{Text: "cu", Partial: true}},
			"agent hi|agent cu"},
		"a report on a background command is no subagent": {
			events{usage("1"), call("a"), answer("a", "A"), &protocol.Injection{Text: "ended", Origin: "task"}},
			"agent +a=A|system ended"},
		"nothing was said": {nil, "system The record holds no conversation."},
	} {
		t.Run(name, func(t *testing.T) {
			dir := (&story{}).add(each.events...).finish("", nil).write(t, t.TempDir())
			checkSpans(t, dir)
			if got := strings.Join(outline(checkATIF(t, dir).main()), "|"); got != each.want {
				t.Errorf("got %q, want %q", got, each.want)
			}
		})
	}
}

func TestATasksStepsAreOneTrajectory(t *testing.T) {
	s := &story{}
	for _, name := range []string{"draft", "polish"} {
		step := protocol.Step{State: name}
		s.add(&protocol.StepEntered{Step: step}, &protocol.Injection{Text: "Now " + name, Origin: "embedder"},
			usage(name), asks("same", "{}"), allowed("same"), answer("same", name), &protocol.TurnEnded{}, &protocol.StepLeft{Step: step})
	}
	dir := s.finish("", nil).write(t, t.TempDir())
	checkSpans(t, dir)
	root := checkATIF(t, dir).main()
	got := outline(root)
	for i, step := range listAt(root, "steps") {
		got[i] = fmt.Sprint(at(step, "extra", "step"), ": ", got[i])
	}
	want := []string{"draft: user Now draft", "draft: agent +same=draft", "polish: user Now polish", "polish: agent +same=polish"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestSubagentsAreToldApart(t *testing.T) {
	s := (&story{}).add(usage("1"), asks("flow", "{}"), asks("shell", "{}"))
	s.as("shell", "").add(&protocol.Injection{Text: "still running", Origin: "task"})
	s.as("flow", "").add(&protocol.Text{Text: "before its id"})
	s.as("flow", "one").add(asks("x", "{}"))
	s.as("flow", "two").add(asks("y", "{}"))
	s.as("", "stray").add(asks("z", "{}"))
	dir := s.finish("", nil).write(t, t.TempDir())
	checkSpans(t, dir)
	got := map[string][]string{}
	for name, root := range checkATIF(t, dir).files {
		got[name] = outline(root)
	}
	if diff := cmp.Diff(map[string][]string{
		"trajectory.json": {
			"agent +flow+shell=<nil>=<nil>", "system The record does not say which calls started these subagents.=<nil>"},
		"trajectory.subagent-1.json": {"agent before its id+x"},
		"trajectory.subagent-2.json": {"agent +y"},
		"trajectory.subagent-3.json": {"agent +z"},
	}, got); diff != "" {
		t.Error(diff)
	}
}

func TestOddInputsStayValid(t *testing.T) {
	s := &story{}
	deep := strings.Repeat(`{"a":[`, 2000) + strings.Repeat("]}", 2000)
	for i, input := range []string{"null", `"text"`, "[1]", `{"half":"\ud83d","n":[1e300,-1.5,true,null,{}]}`, "{\"bad\":\"\xff\"}", deep} {
		id := fmt.Sprint(i)
		s.add(usage(id), asks(id, input), answer(id, strings.Repeat("€", 60_000)))
	}
	dir := s.finish("", nil).write(t, t.TempDir())
	checkATIF(t, dir)
	checkSpans(t, dir)
}

func TestATrialHasItsRewardAndNeverAFalseZero(t *testing.T) {
	scored := resultOf("scored", batch.Failed)
	scored.Score, scored.Scores = new(0.25), map[string]float64{"style": 0.5, "tests": 0}
	broken := resultOf("broken", batch.Errored)
	broken.Detail = "the check wrote no reward"
	out, outcome := export(t, Options{Format: ATIF}, writeBatch(t, fullStory(), scored, broken, resultOf("waits", batch.NotRun)))
	if outcome.Runs != 2 || len(outcome.LeftOut) != 1 || outcome.LeftOut[0].Run != "waits/v/1" || outcome.Damaged != 0 {
		t.Errorf("%+v", outcome)
	}
	if got := string(testkit.Read(t, out, "scored__v__1/verifier/reward.txt")) + string(testkit.Read(t, out, "scored__v__1/verifier/reward.json")); got != "0.25\n"+`{"reward":0.25,"style":0.5,"tests":0}`+"\n" {
		t.Errorf("the rewards are %q", got)
	}
	var result object
	testkit.Must(t, json.Unmarshal(testkit.Read(t, out, "broken__v__1/result.json"), &result))
	if _, err := os.Stat(filepath.Join(out, "broken__v__1/verifier")); err == nil || result["verifier_result"] != nil ||
		at(result, "exception_info", "exception_message") != broken.Detail {
		t.Errorf("a run whose check broke has a reward, or no exception: %v", result)
	}
}

func TestAnyTaskGetsAFolderOfItsOwn(t *testing.T) {
	var results []batch.Result
	for _, task := range []string{"../up", ".._up", "a/b", "a_b", "A_B", "é", "è", strings.Repeat("x", 300)} {
		results = append(results, resultOf(task, batch.Passed))
	}
	out, _ := export(t, Options{Format: ATIF}, writeBatch(t, fullStory(), results...))
	trials, err := filepath.Glob(filepath.Join(out, "[^.]*", "agent", "trajectory.json"))
	folded := map[string]bool{}
	for _, trial := range trials {
		folded[strings.ToLower(trial)] = true
	}
	if len(folded) != len(results) {
		t.Errorf("%d tasks have the trials %q: %v", len(results), trials, err)
	}
}
