package batch

import (
	"bytes"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/metaharness/metaharness/internal/base/yamldoc"
	"github.com/metaharness/metaharness/internal/dev/testkit"
)

func TestABadSuiteIsRefusedWithItsPlace(t *testing.T) {
	t.Parallel()
	const task = "tasks: [{id: a, prompt: b}]\n"
	for suite, want := range map[string]string{
		"":                                                                          "line 1, column 1: the suite has no tasks",
		"format: metaharness.suite/3":                                               "line 1, column 9: this release reads",
		task + "defaults: {max_turns: 3}":                                           `line 2, column 12: unknown key "max_turns"; write max-turns`,
		task + "defaults: {max-turns: many}":                                        "line 2, column 23: want a whole number",
		task + "defaults: {timeout: 5}":                                             "line 2, column 21: want a duration",
		task + "defaults: {model: [a, b]}":                                          "line 2, column 19: want text",
		task + "defaults: {retain-dir: x}":                                          "the batch itself sets retain-dir",
		task + "defaults: {grade: all}":                                             "use patch, files or world",
		task + "defaults: {metadata: [a]}":                                          "want a map here",
		task + "defaults: {decisions: ask}":                                         "nobody answers",
		task + "variants: {v: {kind: other}}":                                       `line 2, column 22: unknown kind "other"`,
		task + "variants: {v: {model: refused}}":                                    `line 2, column 23: the task "a" can't run as "v": --model: no such model`,
		task + "defaults: {context: gone.md}":                                       "line 2, column 21: context gone.md: no such file",
		task + "defaults: {ref: main}":                                              "line 2, column 17: ref needs a workspace",
		task + "defaults: {hidden: repo}":                                           "hidden files are for a check",
		task + "defaults: {workspace: .}":                                           "holds the --out folder",
		task + "defaults: {workspace: repo, ref: nope}":                             `line 2, column 34: "nope" is no commit`,
		task + "defaults: {workspace: repo, check: x, hidden: repo/new}":            "the hidden files are inside",
		task + "defaults: {workspace: repo, ref: HEAD, check: x, hidden: repo/old}": "the hidden files are inside",
		task + "defaults: {workspace: repo, ref: HEAD, check: x, hidden: repo/new}": "",
		"tasks: [{id: a}]":                                                          "line 1, column 9: the task \"a\" needs either a prompt",
		"tasks: [{prompt: a}]":                                                      "the task has no id",
		"tasks: [{id: a, prompt: b}, {id: a}]":                                      "line 1, column 34: an earlier task has the id",
		"tasks: gone.jsonl":                                                         "line 1, column 8: want a task, or a JSON Lines file",
		"tasks: key.jsonl":                                                          `key.jsonl: line 3, column 13: unknown key "promt"`,
		"tasks: [{id: a, prompt: b}, empty.jsonl]":                                  "empty.jsonl holds no tasks",
		"tasks: comma.jsonl":                                                        "comma.jsonl: line 1: it ends in a comma",
		"tasks: list.jsonl":                                                         "list.jsonl: line 1: not a JSON object",
	} {
		f := newFixture(t, suite)
		f.write("key.jsonl", "\ufeff{\"id\": \"a\", \"prompt\": \"b\"}\r\n\r\n{\"id\": \"b\", \"promt\": \"c\"}")
		f.write("comma.jsonl", "{\"id\": \"a\"},\n")
		f.write("empty.jsonl", "\n")
		f.write("list.jsonl", "[\n{}]")
		if strings.Contains(suite, "repo") {
			f.sh("git init -q repo; cd repo; mkdir old new; touch old/a; git add .; git commit -qm one")
		}
		b, err := openSuite(t.Context(), f.dir, Options{})
		if err == nil {
			testkit.Must(f, b.Close())
		} else if _, made := os.Stat(f.path("out")); made == nil {
			t.Errorf("%s\nwas refused after its folder was made", suite)
		}
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngot  %v\nwant %s", suite, err, want)
		}
	}
}

func TestLayers(t *testing.T) {
	f := newFixture(t, `
defaults: {prompt-file: suite.yaml, model: a, max-turns: 3, allow: shell, env: A, timeout: 1m}
variants: {v: {kind: codex, model: c, allow: [search, file.edit], timeout: null}}
tasks: tasks.jsonl
`)
	f.write("tasks.jsonl", `{"id": 1, "prompt": "--private", "model": "b", "check": "make", "max-turns": 9.0, "env": null}`)
	suite, err := Load(f.path("suite.yaml"), testVocabulary)
	testkit.Must(f, err)
	got := suite.jobs()[0].agentLaunch("", grant{}).args
	want := strings.Fields(`run codex --output=jsonl --hermetic=on --allow=search --allow=file.edit --check=make --env=A --max-turns=9 --model=c
		--prompt-file=- --grade=files --task-env=METAHARNESS_TASK=1 --task-env=METAHARNESS_VARIANT=v --task-env=METAHARNESS_SUITE=` + suite.dir)
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestTheFormatsDifferInTheirDefaults(t *testing.T) {
	for format, want := range map[string][]string{"1": {"--grade=files", "--task-allow-host=*"}, "2": {"--grade=patch"}} {
		f := newFixture(t, "format: metaharness.suite/"+format+"\ntasks: [{id: a, prompt: b, check: c, sandbox: true}]")
		suite, err := Load(f.path("suite.yaml"), testVocabulary)
		testkit.Must(f, err)
		got := slices.DeleteFunc(suite.jobs()[0].agentLaunch("", grant{}).args, func(arg string) bool {
			return !strings.HasPrefix(arg, "--grade") && !strings.HasPrefix(arg, "--task-allow-host")
		})
		if !slices.Equal(got, want) {
			t.Errorf("version %s has %q, want %q", format, got, want)
		}
	}
}

func TestSchema(t *testing.T) {
	f := fixture{t, "testdata/suite"}
	data, err := Schema(testVocabulary)
	testkit.Must(f, err)
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
	testkit.Must(f, err)
	compiler := jsonschema.NewCompiler()
	testkit.Must(f, compiler.AddResource("suite.json", document))
	schema, err := compiler.Compile("suite.json")
	testkit.Must(f, err)
	for suite, valid := range map[string]bool{
		f.read("suite.yaml"): true, "tasks: a.jsonl": true, "tasks: [{id: 1, hermetic: strict, timeout: null}]": true,
		"tasks: [{prompt: a}]": false, "tasks: [{id: a, max-turns: b}]": false, "{tasks: a, variants: {b: {retain-dir: c}}}": false,
	} {
		root, err := yamldoc.Parse([]byte(suite))
		testkit.Must(f, err)
		instance, err := jsonschema.UnmarshalJSON(bytes.NewReader(root.JSON()))
		testkit.Must(f, err)
		if err := schema.Validate(instance); (err == nil) != valid {
			t.Errorf("%s\n%v", suite, err)
		}
	}
}
