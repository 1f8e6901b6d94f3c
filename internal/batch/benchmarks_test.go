package batch

import (
	"fmt"
	"strings"
	"testing"

	"github.com/metaharness/metaharness/internal/dev/testkit"
)

const anInstance = `{"instance_id": "a__b-%d", "repo": "a/b", "base_commit": "5f2c1e9", "problem_statement": "It is {id}.", "patch": "the answer"}`

func (f *fixture) harborTask(dir, settings string) {
	f.write(dir+"/task.toml", "environment.docker_image = 'image'\n"+settings)
	f.write(dir+"/instruction.md", "Do it.")
	f.write(dir+"/tests/test.sh", ":")
}

func stepsOf(t *testing.T, suite *Suite) string {
	t.Helper()
	steps, err := DryRun(t.Context(), suite, Options{Repeat: 1})
	if err != nil {
		return err.Error()
	}
	var lines []string
	for _, step := range steps {
		lines = append(lines, fmt.Sprintf("%s %s: %s", step.Action, step.Task, step.Why))
	}
	return strings.Join(lines, "\n")
}

func TestABadTaskOfABenchmarkSpoilsNoOther(t *testing.T) {
	t.Parallel()
	one, two := fmt.Sprintf(anInstance, 1), fmt.Sprintf(anInstance, 2)
	for entry, want := range map[string]string{
		"{harbor: set}":                           "skip bad: DIR/set/bad/task.toml: line 2, column 1: |run org/good: not begun\nskip tpu: it needs a TPU",
		"{harbor: set/org/good}":                  "run good: not begun",
		"{harbor: set/org/good, id: mine}":        "run mine: not begun",
		"{harbor: set, id: mine}":                 "this folder holds 3 tasks",
		"{harbor: set}, {harbor: set}":            `two tasks have the name "bad"`,
		"{harbor: .git}":                          "no such file",
		"{swebench: lines.jsonl}":                 "run a__b-1: not begun\nskip lines.jsonl: line 3: lines.jsonl: line 3: not valid JSON|line 4: an earlier task has the id|skip c: lines.jsonl: line 5: it needs a problem_statement\nrun a__b-2",
		"{swebench: list.json}":                   "run a__b-1: not begun\nskip list.json: line 3: list.json: line 3: want an object\nrun a__b-2",
		"{swebench: one.json}":                    "run a__b-1: not begun",
		"{swebench: cut.json}":                    "cut.json: line 1, column",
		"{swebench: data.parquet}":                "is in Parquet; save it as JSON Lines",
		"{swebench: one.json, repos: set}":        `skip a__b-1: one.json: line 1: repos has no clone of "a/b"`,
		"{swebench: one.json, repos: {a/b: set}}": "skip a__b-1: one.json: line 1: ",
		"{swebench: one.json, prompt: Fix.}":      "this prompt would hide the problem",
		"{id: a, prompt: b, repos: set}":          "repos goes with swebench",
	} {
		f := newFixture(t, "tasks: ["+entry+"]")
		f.harborTask("set/bad", "[")
		f.harborTask("set/org/good", "")
		f.harborTask("set/tpu", "environment.tpu = 1")
		f.write("lines.jsonl", "\ufeff"+one+"\r\n\r\n{\"cut\r\n"+one+"\n{\"instance_id\": \"c\"}\n"+two)
		f.write("list.json", "[\n"+one+",\n7,\n"+two+"]")
		f.write("one.json", strings.ReplaceAll(one, ", ", ",\n"))
		f.write("cut.json", "["+one)
		f.write("data.parquet", "PAR1\xff")
		var got string
		if suite, err := Load(f.path("suite.yaml"), testVocabulary); err != nil {
			got = err.Error()
		} else {
			got = strings.ReplaceAll(stepsOf(t, suite), suite.dir, "DIR")
		}
		for part := range strings.SplitSeq(want, "|") {
			if !strings.Contains(got, part) {
				t.Errorf("%s gives\n%s\nwant %s", entry, got, part)
			}
		}
	}
}

func TestAnInstanceIsFramedAndMirroredAsTheSuiteSays(t *testing.T) {
	t.Parallel()
	f := newFixture(t, `tasks: [{swebench: one.json, prompt: "Fix: {problem_statement}", image: "mirror/{id}", allow: shell}]`)
	f.write("one.json", fmt.Sprintf(anInstance, 1))
	suite, err := Load(f.path("suite.yaml"), testVocabulary)
	testkit.Must(f, err)
	s := suite.jobs()[0].settings()
	if got := fmt.Sprint(s.text("prompt"), " ", s.text("image"), " ", s.has("decisions")); got != "Fix: It is {id}. mirror/a_1776_b-1 false" {
		t.Error(got)
	}
}

func TestTheFlagsAfterTheDashesAreASuitesDefaults(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "")
	f.harborTask("task", "")
	for words, want := range map[string]string{
		"codex --allow=shell,file.read --max-turns=3 --sandbox=false": "run codex --output=jsonl --hermetic=on --allow=shell --allow=file.read --harbor=" + f.path("task") + " --max-turns=3 --sandbox=false",
		"--retain-dir=x": "the batch itself sets retain-dir; leave it out",
		"--unheard=x":    "after --: unknown flag: --unheard; `metaharness run --help` lists the flags",
		"fix it":         "after --: unexpected argument \"it\"; give flags of `run`, and at most one of claude, codex",
	} {
		var got string
		if suite, err := OfHarbor(f.path("task"), strings.Fields(words), testVocabulary); err != nil {
			got = err.Error()
		} else {
			got = strings.Join(suite.jobs()[0].agentLaunch("", grant{}).args, " ")
		}
		if got != want {
			t.Errorf("%s gives\n%s\nwant\n%s", words, got, want)
		}
	}
}
