package batch

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/metaharness/metaharness/internal/dev/testkit"
)

func (f fixture) steps(o Options) (lines []string) {
	f.Helper()
	suite, err := Load(f.path("suite.yaml"), testVocabulary)
	testkit.Must(f, err)
	o.Out, o.Repeat = f.path("out"), 1
	steps, err := DryRun(f.Context(), suite, o)
	testkit.Must(f, err)
	for _, step := range steps {
		lines = append(lines, fmt.Sprintf("%s %s: %s", step.Action, step.Task, step.Why))
	}
	return lines
}

func (f fixture) wantSteps(o Options, want ...string) {
	f.Helper()
	if got := f.steps(o); !slices.Equal(got, want) {
		f.Errorf("the steps are\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func (f fixture) wantAgents(count int) {
	f.Helper()
	if got := len(f.read("agents")); got != count {
		f.Fatalf("%d agents have run, want %d", got, count)
	}
}

const countedAgent = "tasks:\n  - id: a\n    prompt: echo >> $SUITE/agents; touch made; echo done 2\n"

func TestAChangeOfGradingPaysNoAgent(t *testing.T) {
	t.Parallel()
	f := newFixture(t, countedAgent+"    check: no-such-program")
	f.write("hidden/a", "")
	f.wantSteps(Options{}, "run a: not begun")
	if _, err := os.Stat(f.path("out")); err == nil {
		t.Error("a dry run made the folder")
	}
	f.want(f.run(Options{}), Errored)
	f.wantSteps(Options{}, "regrade a: its check could not judge it")
	for _, step := range []struct {
		grading string
		want    Status
	}{
		{"check: test -f made", Passed},
		{"check: test -f other", Failed},
		{"check: test -f other\n    check-timeout: 1m", Failed},
		{"check: test -f made\n    hidden: hidden", Passed},
		{"", Passed},
		{"check: test -f other\nformat: metaharness.suite/2", Failed},
	} {
		f.write("suite.yaml", countedAgent+"    "+step.grading)
		f.wantSteps(Options{}, "regrade a: its grading has changed")
		results := f.run(Options{})
		f.want(results, step.want)
		if r := results[0]; *r.CostUSD != 2 || r.Attempts != 1 || r.SupersededUSD != 0 {
			t.Errorf("after %q: %+v", step.grading, r)
		}
		f.wantSteps(Options{}, "keep a: "+string(step.want))
	}
	f.wantSteps(Options{Regrade: true}, "regrade a: --regrade")
	f.wantAgents(1)
}

func TestAnotherCollectorPaysNoAgent(t *testing.T) {
	t.Parallel()
	f := newFixture(t, countedAgent+"    check: test -f made\n")
	f.want(f.run(Options{}), Passed)
	f.write("suite.yaml", countedAgent+"    check: test -f made\n    otlp-endpoint: http://collector.invalid\n")
	f.wantSteps(Options{}, "keep a: passed")
}

func TestAnotherBuildOfTheVendorRunsAgain(t *testing.T) {
	t.Parallel()
	f := newFixture(t, countedAgent+"    vendor-bin: ./vendor\n")
	f.write("vendor", "build one")
	f.want(f.run(Options{}), Passed)
	f.sh("touch vendor")
	f.wantSteps(Options{}, "keep a: passed")
	f.write("vendor", "build two")
	f.wantSteps(Options{}, "run a: its task has changed")
}

func TestARunGradedInItsOwnWorldSaysThatItPaysAgain(t *testing.T) {
	t.Parallel()
	f := newFixture(t, countedAgent+"    grade: world\n    check: 'false'")
	f.run(Options{})
	f.wantSteps(Options{Regrade: true}, "keep a: failed, and it is graded in the agent's own world, which is gone")
	f.write("suite.yaml", countedAgent+"    grade: world\n    check: 'true'")
	b, err := openSuite(t.Context(), f.dir, Options{})
	testkit.Must(f, err)
	if said := strings.Join(b.Notices(), "\n"); b.Close() != nil || !strings.Contains(said, "paid for again") || !strings.Contains(said, "own world") {
		t.Errorf("it says %q", said)
	}
	f.wantAgents(1)
	if r := f.run(Options{})[0]; r.Status != Passed || *r.CostUSD != 2 || r.SupersededUSD != 2 {
		t.Errorf("result: %+v", r)
	}
	f.wantAgents(2)
}

func TestSupersededRunsKeepTheirCost(t *testing.T) {
	t.Parallel()
	f := newFixture(t, countedAgent)
	f.run(Options{})
	f.write("suite.yaml", countedAgent+"    model: another")
	f.wantSteps(Options{}, "run a: its task has changed")
	if r := f.run(Options{})[0]; *r.CostUSD != 2 || r.SupersededUSD != 2 {
		t.Errorf("result: %+v", r)
	}
	f.write("suite.yaml", countedAgent)
	f.wantSteps(Options{}, "keep a: passed")
}

func TestNamesThatShareAFolderStemStayApart(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "defaults: {prompt: echo done 1}\ntasks: [{id: é}, {id: è, check: 'false'}]")
	f.run(Options{})
	results := f.run(Options{})
	if f.want(results, Passed, Failed); results[0].SupersededUSD+results[1].SupersededUSD != 0 {
		t.Errorf("results: %+v", results)
	}
}

func TestASelectionKeepsTheOtherResults(t *testing.T) {
	t.Parallel()
	f := newFixture(t, `
defaults: {prompt: echo done 1}
variants: {v: , w: {model: other}}
tasks:
  - {id: py-1, tags: [python, easy], metadata: {year: 2024, from: [a]}}
  - {id: py-2, tags: "python, hard"}
  - {id: go-1}
`)
	first := f.run(Options{Selection: Selection{Tags: []string{"easy"}, Variants: []string{"w"}}})
	if r := first[0]; len(first) != 1 || !slices.Equal(r.Tags, []string{"python", "easy"}) || string(r.Metadata) != `{"from":["a"],"year":2024}` {
		t.Errorf("results: %+v", first)
	}
	f.wantSteps(Options{Selection: Selection{Tasks: []string{"py-*"}, Variants: []string{"w"}}}, "keep py-1: passed", "run py-2: not begun")
	f.want(f.run(Options{Selection: Selection{Tags: []string{"hard"}}}), Passed, Passed)
	all, err := Read(f.path("out"))
	testkit.Must(f, err)
	f.want(all, Passed, Passed, Passed)
	for want, selection := range map[string]Selection{
		`--task "py": the suite has no such task`: {Tasks: []string{"go-1", "py"}},
		`--tag "rust"`: {Tags: []string{"rust"}},
		"together":     {Tasks: []string{"go-1"}, Tags: []string{"python"}},
	} {
		if _, err := openSuite(t.Context(), f.dir, Options{Selection: selection}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestValidationNamesTheChecksThatCannotBeTrusted(t *testing.T) {
	testkit.Slow(t)
	t.Parallel()
	f := newFixture(t, `
defaults: {prompt: echo >> $SUITE/agents, solution: touch a, check: test -f a}
variants: {v: , w: {model: other}}
tasks:
  - {id: good}
  - {id: always, check: "true"}
  - {id: never, check: test -f b}
  - {id: typo, check: no-such-program}
  - {id: unsolved, solution: null}
  - {id: unchecked, check: null}
`)
	suite, err := Load(f.path("suite.yaml"), testVocabulary)
	testkit.Must(f, err)
	for range 2 {
		v, err := OpenValidation(t.Context(), suite, Options{Out: f.path("out"), Jobs: 2, Repeat: 1})
		testkit.Must(f, err)
		if pending, _ := v.Pending(); pending != 9 {
			t.Errorf("%d runs are pending", pending)
		}
		results, err := v.Run(t.Context(), unwatched{})
		testkit.Must(f, err)
		testkit.Must(f, v.Close())
		var named []string
		for _, problem := range v.Problems(results) {
			named = append(named, problem.Task)
		}
		if want := strings.Fields("unsolved unchecked always never typo typo"); !slices.Equal(named, want) {
			t.Errorf("named %q, want %q", named, want)
		}
	}
	f.wantAgents(0)
	if made, _ := fs.Glob(os.DirFS(f.path("out")), "*"); !slices.Equal(made, []string{validationName}) {
		t.Errorf("the folder has %q", made)
	}
	f.run(Options{Selection: Selection{Tasks: []string{"good"}}})
}

func TestALargeSuiteIsRehearsedInPart(t *testing.T) {
	t.Parallel()
	suite := []byte("defaults: {prompt: a}\ntasks:\n")
	for i := range 1000 {
		suite = fmt.Appendf(suite, "  - {id: t%d, env: N%[1]d=1, model: m%[1]d}\n", i)
	}
	f := newFixture(t, string(suite))
	f.write("counter", "#!/bin/sh\necho >> agents\n")
	testkit.Must(f, os.Chmod(f.path("counter"), 0o700))
	b, err := openSuite(t.Context(), f.dir, Options{Program: filepath.Join(f.dir, "counter")})
	testkit.Must(f, err)
	testkit.Must(f, b.Close())
	f.wantAgents(mostRehearsals)
}
