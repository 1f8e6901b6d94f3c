package batch

import (
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/metaharness/metaharness/internal/base/optional"
	"github.com/metaharness/metaharness/internal/dev/testkit"
)

func TestOutcomesAreCountedApart(t *testing.T) {
	t.Parallel()
	f := newFixture(t, `
tasks:
  - {id: finished, prompt: echo denied 0.5}
  - {id: limit, prompt: echo limit}
  - {id: limit but done, prompt: touch a; echo limit, check: test -f a}
  - {id: wrong, prompt: "true", check: exit 3}
  - {id: condition, prompt: echo condition, check: "true"}
  - {id: api, prompt: echo 500, check: "true"}
  - {id: timed out on the api, prompt: echo stalled}
  - {id: gap, prompt: echo gap, check: "true"}
  - {id: unknown floor, prompt: echo unk}
  - {id: vendor died, prompt: echo died}
  - {id: cut off, prompt: echo unsealed}
  - {id: setup, prompt: touch $SUITE/never, setup: "false\ntrue"}
`)
	want := []Status{Passed, Failed, Passed, Failed, Failed, APIFailed, APIFailed, FloorBroken, FloorBroken, Errored, Errored, Errored}
	results := f.run(Options{Jobs: 3, Retries: 5})
	f.want(results, want...)
	if r := results[0]; r.Denials != 1 || optional.Value(r.CostUSD) != 0.5 || optional.Value(results[3].CheckExitCode) != 3 || results[4].Points() != 0 {
		t.Errorf("results: %+v", results)
	}
	if _, err := os.Stat(f.path("never")); err == nil {
		t.Error("an agent ran after a failed setup")
	}
	if rate := Summarize(results)[0].PassRate; rate.Rate != 0.4 || Whole(results) || !Whole(results[:5]) {
		t.Errorf("pass rate %+v, want 2 of the 5 judged", rate)
	}
	read, err := Read(f.path("out"))
	if diff := cmp.Diff(results, read); err != nil || diff != "" {
		t.Errorf("read back: %v\n%s", err, diff)
	}
	for i, r := range f.run(Options{Jobs: 3}) {
		if again := want[i] == APIFailed || want[i] == Errored; (r.Attempts == 2) != again {
			t.Errorf("%s has had %d attempts after a second start", r.describe(), r.Attempts)
		}
	}
}

func TestARunThatCrashesIsQuoted(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "tasks: [{id: crash, prompt: echo crash}]")
	results := f.run(Options{})
	f.want(results, Errored)
	if detail := results[0].Detail; !strings.Contains(detail, "no record") || !strings.Contains(detail, "last words") {
		t.Errorf("the detail is %q", detail)
	}
}

func TestRateLimitsAreRetriedAndPaidFor(t *testing.T) {
	t.Parallel()
	f := newFixture(t, `
tasks:
  - {id: recovers, prompt: 'echo >> $SUITE/tries; if [ $(wc -l < $SUITE/tries) -lt 3 ]; then echo 429 0.25; else echo done 1; fi'}
  - {id: never, prompt: echo 429 0.25}
`)
	results := f.run(Options{Retries: 3})
	f.want(results, Passed, APIFailed)
	if a, b := results[0], results[1]; a.Attempts != 3 || *a.CostUSD != 1.5 || b.Attempts != 4 || *b.CostUSD != 1 {
		t.Errorf("results: %+v", results)
	}
}

func TestBudgetHoldsAcrossJobsAndRestarts(t *testing.T) {
	t.Parallel()
	// Each run needs a dollar, and stops at its limit if that is less.
	const suite = `
tasks:
  - id: a
    prompt: 'case $BUDGET in 0.*) echo limit $BUDGET;; *) echo done 1;; esac'
`
	f := newFixture(t, suite)
	for _, step := range []struct {
		limit, spent float64
		passed       int
	}{{4.5, 4.5, 4}, {4.5, 4.5, 4}, {6.5, 6.5, 6}, {100, 10.5, 10}} {
		jobs := 4
		if step.limit == 6.5 {
			jobs = 2
		}
		row := Summarize(f.run(Options{Jobs: jobs, Repeat: 10, MaxBudgetUSD: step.limit}))[0]
		if math.Abs(row.CostUSD-step.spent) > 1e-5 || row.Counts[Passed] != step.passed || row.Counts[NotRun] != 10-step.passed {
			t.Fatalf("under $%v: %+v", step.limit, row)
		}
	}
	f.write("suite.yaml", suite+"    model: another\n")
	f.want(f.run(Options{MaxBudgetUSD: 10.5}), NotRun)
}

func TestARunsOwnBudgetIsItsTask(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "tasks: [{id: a, prompt: echo limit $BUDGET, max-budget-usd: 2}]")
	f.want(f.run(Options{Jobs: 3, Repeat: 3, MaxBudgetUSD: 100}), Failed, Failed, Failed)
}

func TestAnUnreportedCostTakesItsWholeGrant(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "tasks: [{id: a, prompt: echo died, max-budget-usd: 2}]")
	f.want(f.run(Options{Repeat: 3, MaxBudgetUSD: 4}), Errored, Errored, NotRun)
}

func TestOnlyAChangedTaskRunsAgain(t *testing.T) {
	testkit.Slow(t)
	t.Parallel()
	f := newFixture(t, `
tasks:
  - {id: prompt, prompt: "true"}
  - {id: flag, prompt: ":", model: one}
  - {id: setup, prompt: ":", setup: echo s1}
  - {id: check, prompt: ":", check: echo c1}
  - {id: context, prompt: ":", context: context.md}
  - {id: hidden, prompt: ":", check: ":", hidden: hidden}
  - {id: tree, prompt: ":", workspace: tree}
  - {id: ref, prompt: ":", workspace: repo, ref: main}
`)
	f.sh("mkdir hidden tree; touch context.md hidden/a tree/a; git init -qb main repo; git -C repo commit -qm one --allow-empty")
	before := f.run(Options{Jobs: 2})
	for _, step := range [][2]string{
		{"", "touch context.md hidden/a tree/a repo/untracked; echo '# a comment' >> suite.yaml"},
		{"prompt", "sed -i.old s/true/pwd/ suite.yaml"},
		{"flag", "sed -i.old s/one/two/ suite.yaml"},
		{"setup", "sed -i.old s/s1/s2/ suite.yaml"},
		{"check", "sed -i.old s/c1/c2/ suite.yaml"},
		{"", "sed -i.old 's/id: flag,/& tags: a, metadata: {b: c}, solution: d,/' suite.yaml"},
		{"context", "echo more > context.md"},
		{"hidden", "chmod +x hidden/a"},
		{"tree", "mv tree/a tree/b"},
		{"ref", "git -C repo commit -qm two --allow-empty"},
	} {
		f.sh(step[1])
		after := f.run(Options{})
		for i, r := range after {
			if again := !r.Ended.Equal(before[i].Ended); again != (r.Task == step[0]) || r.Status != Passed {
				t.Errorf("after `%s`, %s is %s and ran again: %v", step[1], r.describe(), r.Status, again)
			}
		}
		before = after
	}
	moved := fixture{t, t.TempDir() + "/moved"}
	testkit.Must(f, os.Rename(f.dir, moved.dir))
	if b, err := openSuite(t.Context(), moved.dir, Options{}); err != nil {
		t.Error(err)
	} else if pending, _ := b.Pending(); b.Close() != nil || pending > 0 {
		t.Errorf("%d runs are pending after a move", pending)
	}
}

func TestShardsSplitAndMerge(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "variants: {a: , b: }\ntasks: [{id: x, prompt: echo done 1}, {id: y, prompt: echo limit 1}]")
	var dirs, split []string
	for i := range 3 {
		dirs = append(dirs, f.path(strconv.Itoa(i)))
		var names []string
		for _, r := range f.run(Options{Out: dirs[i], Repeat: 2, Shard: Shard{i + 1, 3}}) {
			names = append(names, fmt.Sprint(r.Task, r.Variant, r.Repeat))
		}
		split = append(split, strings.Join(names, " "))
	}
	// A release that split otherwise would repeat the runs of a batch under way.
	if want := []string{"xa1 ya1 xa2", "ya2", "xb1 yb1 xb2 yb2"}; !slices.Equal(split, want) {
		t.Errorf("split %q, want %q", split, want)
	}
	merged, err := Read(append(dirs, dirs[0])...)
	testkit.Must(f, err)
	for _, row := range Summarize(merged) {
		if row.Runs != 4 || row.PassRate.Rate != 0.5 || row.CostUSD != 4 {
			t.Errorf("merged: %+v", row)
		}
	}
	testkit.Must(f, CheckShards(dirs...))
	if err := CheckShards(dirs[0], dirs[2]); err == nil || !strings.Contains(err.Error(), "2/3") {
		t.Errorf("with a shard missing: %v", err)
	}
	if _, err := openSuite(t.Context(), f.dir, Options{Out: dirs[0], Shard: Shard{2, 3}}); err == nil {
		t.Error("a shard took over another's folder")
	}
}

func TestAFolderHasOneBatch(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "tasks: [{id: a, prompt: b}]")
	first, err := openSuite(t.Context(), f.dir, Options{})
	testkit.Must(f, err)
	defer first.Close()
	for out, want := range map[string]string{f.path("out"): "another batch is running", f.dir: "holds other files"} {
		if _, err := openSuite(t.Context(), f.dir, Options{Out: out}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
