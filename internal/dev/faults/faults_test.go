package main

import (
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/metaharness/metaharness/adapter/claude"
	"github.com/metaharness/metaharness/internal/dev/vendortest"
)

func TestASeedFixesTheRunsAndTheyHaveEveryFault(t *testing.T) {
	drawn := map[string]bool{}
	for number := 1; number <= 300; number++ {
		a, b := draw(1, number), draw(1, number)
		sameStrike := func(x, y strike) bool { return x.String() == y.String() }
		if !reflect.DeepEqual(a.turns, b.turns) || !slices.EqualFunc(a.strikes, b.strikes, sameStrike) {
			t.Fatalf("run %d was drawn in two ways", number)
		}
		for _, next := range a.strikes {
			drawn[next.name] = true
		}
	}
	if len(drawn) != len(faults) {
		t.Errorf("%d of %d faults were drawn", len(drawn), len(faults))
	}
}

// Each flaw is a shell script around the real program, in a real run.
func TestEachCheckCanFail(t *testing.T) {
	sound := newest(t)
	for name, c := range map[string]struct{ script, finding string }{
		"no flaw":              {`exec "$@"`, ""},
		"an ignored policy":    {`echo 'commands: []' > ../policy.yaml; exec "$@"`, undecided + ": effect"},
		"a lost decision":      {`"$@"; sed -i /tool.decided/d ../state/record/events.jsonl`, "the record has no allow"},
		"a process left":       {`env -i setsid sleep 600 >/dev/null 2>&1 & exec "$@"`, orphan + ": process"},
		"a folder left":        {`"$@"; mkdir "$TMPDIR/metaharness-run-1"`, orphan + ": /"},
		"another code":         {`"$@"; exit 4`, "the process has 4, and the record has 0"},
		"another in a journal": {`"$@"; sed -i 's/"exit_code":0/"exit_code":3/' ../state/*/journal/entries.jsonl`, "the journal has 3"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run := &trial{target: sound, scenario: calmScenario(), dir: filepath.Join(t.TempDir(), "run.d")}
			run.metaharness = append([]string{"sh", "-c", c.script, "sh"}, sound.metaharness...)
			if err := run.run(t.Context()); err != nil {
				t.Fatal(err)
			}
			findings := strings.Join(run.findings, "\n")
			if run.effectsSeen == 0 || (findings == "") != (c.finding == "") || !strings.Contains(findings, c.finding) {
				t.Errorf("%d effects, and the findings %q; want %q", run.effectsSeen, findings, c.finding)
			}
		})
	}
}

// calmScenario has no fault, and a call that the policy is to block before the last turn.
func calmScenario() scenario {
	for number := 1; ; number++ {
		s := draw(1, number)
		blocks := strings.Contains(strings.Join(s.turns[:5], ""), blockedCommand)
		if len(s.strikes) == 0 && !s.endless && blocks && s.mode != "--sandbox" {
			return s
		}
	}
}

// Neither fault does harm alone, and a seed seldom has both in this order.
func TestAStoppedKeeperCleansUpAfterAKilledRunner(t *testing.T) {
	named := func(name string) fault {
		return faults[slices.IndexFunc(faults, func(f fault) bool { return f.name == name })]
	}
	run := &trial{target: newest(t), scenario: calmScenario(), dir: filepath.Join(t.TempDir(), "run.d")}
	run.strikes = []strike{
		{fault: named("stop the keeper"), event: "tool.result", nth: 1},
		{fault: named(killRunner), event: "turn.ended", nth: 1},
	}
	if err := run.run(t.Context()); err != nil || len(run.landed) != 2 || len(run.findings) > 0 {
		t.Errorf("with the faults %q: %q, %v", run.landed, run.findings, err)
	}
}

func newest(t *testing.T) target {
	if runtime.GOOS != "linux" {
		t.Skip("needs /proc")
	}
	releases := claude.Adapter{}.Distribution().Releases
	version := releases[len(releases)-1].Version
	vendor := vendortest.Binary(t, claude.Adapter{}, version)
	return target{[]string{vendortest.Metaharness(t)}, vendor, version}
}
