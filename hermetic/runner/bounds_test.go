package runner_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/metaharness/metaharness/hermetic/runner"
	"github.com/metaharness/metaharness/internal/dev/testkit"
	"github.com/metaharness/metaharness/protocol"
)

// A reach is a file call, and the rule that denies it under a frame.
type reach struct{ tool, path, rule string }

func reaches() []reach {
	const allowed, outside, protected = "", runner.RulePath, runner.RuleProtected
	all := []reach{
		{"Read", "file", allowed},
		{"Write", "new/folder/file", allowed},
		{"Write", "sub/../file", allowed},
		{"Write", "inward/file", allowed},
		{"Write", "$ROOT/added/file", allowed},
		{"Read", "$ROOT/outside/back/file", allowed},
		{"Read", "../outside/file", outside},
		{"Read", "$ROOT/work-too/file", outside},
		{"Read", "~/file", outside},
		{"Read", "outward/file", outside},
		{"Write", "outward/new/file", outside},
		{"Write", "dangling", outside},
		{"Write", "missing/../outward/file", outside},
		{"Read", "outward/../file", outside},   // inside once cleaned, outside to the kernel
		{"Read", "inward/../../file", outside}, // the other way round
		{"Read", "loop", outside},
		{"Write", "loop", protected},
		{"Glob", "*/../../*", outside},
		{"Glob", "{sub,../outside}/*", outside},
		{"Glob", "sub/**/*.go", allowed},
		{"Read", ".git/config", allowed},
		{"Write", ".gitignore", allowed},
		{"Write", ".git/config", protected},
		{"Edit", "sub/.GIT/hooks/pre-commit", protected},
		{"Write", "to-git/config", protected},
		{"Write", ".claude/settings.json", protected}, // the name is a link to an ordinary folder
		{"Write", ".mcp.json", protected},
		{"Write", "$ROOT/added/.bashrc", protected},
		{"Write", "~/file", protected},
		{"Write", "record/events.jsonl", protected},
	}
	if runtime.GOOS == "linux" {
		// To the vendor, this link leads to another folder than it does to us.
		all = append(all, reach{"Read", "/proc/self/cwd/file", outside}, reach{"Write", "/proc/self/cwd/file", protected})
	}
	return all
}

func layOutLinks(t *testing.T) (root string) {
	t.Helper()
	root = tempDir(t)
	for _, dir := range []string{"work/sub/deep", "work/.git", "work-too", "outside", "added"} {
		testkit.Must(t, os.MkdirAll(filepath.Join(root, dir), 0o700))
	}
	for link, target := range map[string]string{
		"work/inward": "sub/deep", "work/outward": "../outside", "work/dangling": "../outside/absent",
		"work/loop": "loop", "work/to-git": ".git", "work/.claude": "sub", "outside/back": root + "/work",
	} {
		testkit.Must(t, os.Symlink(target, filepath.Join(root, link)))
	}
	return root
}

func TestPathBounds(t *testing.T) {
	t.Parallel()
	for _, mode := range []protocol.DecisionMode{protocol.DecideByFrame, protocol.DecideByObserve} {
		t.Run(string(mode), func(t *testing.T) {
			root, cases, script := layOutLinks(t), reaches(), fakeOpening
			for i, c := range cases {
				call := fileCall(fmt.Sprint(i), c.tool, strings.ReplaceAll(c.path, "$ROOT", root))
				if c.tool == "Glob" {
					call.input = fmt.Sprintf(`{"pattern":%q}`, c.path)
				}
				script += call.atHook() + "> {}\n"
			}
			options := fake(t, script+fakeEnding)
			options.Decisions, options.Cwd, options.AddDirs, options.RetainDir = mode, root+"/work", []string{root + "/added"}, root+"/work/record"
			if mode == protocol.DecideByFrame {
				options.Allow = []protocol.Operation{{Op: protocol.FileWrite}, {Op: protocol.FileEdit}}
			}
			o := play(t, options)
			o.wantCompleted(t)
			decided := payloads[*protocol.ToolDecided](o.events)
			if len(decided) != len(cases) {
				t.Fatalf("%d calls got %d decisions", len(cases), len(decided))
			}
			for i, c := range cases {
				if mode == protocol.DecideByObserve && c.rule == runner.RulePath {
					c.rule = ""
				}
				if got := decided[i]; got.By != c.rule || (got.Decision.Kind == protocol.Allowed) != (c.rule == "") {
					t.Errorf("%s %s: %+v by %q, want the rule %q", c.tool, c.path, got.Decision, got.By, c.rule)
				}
			}
		})
	}
}

func TestHeldCallIsJudgedAgainAtItsAnswer(t *testing.T) {
	t.Parallel()
	root := layOutLinks(t)
	options := asking(t, fakeOpening+fileCall("t1", "Write", "later/config").denied()+fakeEnding)
	options.Cwd = root + "/work"
	run := start(t, options)
	o := watch(t, run, func(event protocol.Event) {
		if id, ok := heldCall(event); ok {
			testkit.Must(t, os.Symlink(".git", root+"/work/later"))
			if err := run.Decide(id, protocol.Allow()); err == nil {
				t.Error("the allow stood")
			}
		}
	})
	o.wantCompleted(t)
	if got := only[*protocol.ToolDecided](t, o); got.By != runner.RuleProtected {
		t.Errorf("got %+v, want the protected path denied", got)
	}
}
