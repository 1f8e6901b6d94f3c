package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/metaharness/metaharness/internal/dev/vendortest"
)

const poem = "one\ntwo\nthree\nfour\n"

// asking opens a run that asks about each call, on a copy of a project that has poem.txt.
func asking(t *testing.T, user newcomer, kind, script string, args ...string) *person {
	t.Helper()
	project := t.TempDir()
	if err := os.WriteFile(filepath.Join(project, "poem.txt"), []byte(poem), 0o600); err != nil {
		t.Fatal(err)
	}
	args = append(args, "--decisions=ask", "--retain-dir=record", "--workspace="+project, "-p=go")
	return startAtTerminal(t, user, kind, script, args...)
}

func (t *person) answers(line string) {
	t.Helper()
	t.sees("and a reason: ")
	t.types(line + "\n")
}

func (t *person) recorded(name string) string {
	t.Helper()
	return readText(t.T, filepath.Join(t.dir, "record", name))
}

func TestTerminalShowsAnEditAsADiff(t *testing.T) {
	user := newNewcomer(t, true)
	const script = `
- call: {op: file.read, path: poem.txt}
- call: {op: file.edit, path: poem.txt, old: two, new: "2\e[2J"}
- call: {op: file.edit, path: poem.txt, old: three, new: ""}
- call: {op: file.write, path: poem.txt, content: "one\nfour\nfive\n"}
- call: {op: file.write, path: new.txt, content: "fresh\n"}
- text: finished`
	for _, world := range []string{"--hermetic", "--sandbox", "--image=localhost/project"} {
		t.Run("claude"+world, func(t *testing.T) {
			t.Parallel()
			user := user
			switch world {
			case "--sandbox":
				user.tools = []string{vendortest.Tool(t, "bwrap")}
			case "--image=localhost/project":
				user.tools = []string{projectImage(t, user.pin).Bin + "/podman", vendortest.Tool(t, "unshare")}
			}
			term := asking(t, user, "claude", script, world)
			for range 5 {
				term.answers("y")
			}
			term.exits(0)
			// Each diff starts from what the vendor made of the call before it.
			want := []string{
				"poem.txt", "@@ -1,4 +1,4 @@", " one", "-two", `+2\x1b[2J`, " three", " four", "Allow it?",
				"poem.txt", "@@ -1,4 +1,3 @@", " one", ` 2\x1b[2J`, "-three", " four", "Allow it?",
				"poem.txt", "@@ -1,3 +1,3 @@", " one", `-2\x1b[2J`, " four", "+five", "Allow it?",
				"new.txt (a new file)", "+fresh", "Allow it?",
			}
			wantLines(t, term.screen.String(), strings.Join(want, "\n"))
		})
	}
	t.Run("codex", func(t *testing.T) {
		t.Parallel()
		term := asking(t, user, "codex", "[{call: {op: file.edit, path: poem.txt, old: two, new: deux}}, {text: finished}]")
		term.sees("*** Update File: ")
		term.sees("\x1b[31m-two\x1b[0m\r\n        \x1b[32m+deux")
		term.answers("y")
		term.exits(0)
		wantLines(t, term.recorded("changes.patch"), "-two\n+deux")
	})
}

func TestTerminalAllowsAKind(t *testing.T) {
	user := newNewcomer(t, true)
	for _, kind := range []string{"claude", "codex"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			outside := filepath.Join(t.TempDir(), "outside")
			policy := filepath.Join(t.TempDir(), "policy.yaml")
			if err := os.WriteFile(policy, []byte(blocksMkdir), 0o600); err != nil {
				t.Fatal(err)
			}
			term := asking(t, user, kind, `
- call: {op: file.write, path: first, content: "1\n"}
- call: {op: file.write, path: second, content: "2\n"}
- call: {op: file.write, path: `+outside+`, content: "3\n"}
- calls: [{op: shell, command: touch third}, {op: shell, command: touch fourth}]
- call: {op: shell, command: mkdir fifth}
- text: finished`, "--policy="+policy)
			term.sees("a for every file.write of this run")
			term.answers("a")
			term.sees("(as all of its kind)")
			term.sees("+3") // it lies outside the workspace
			term.answers("n")
			term.sees("a for every shell of this run")
			term.answers("a")
			term.sees("(not enforced)")
			term.answers("n")
			term.exits(0)
			wantLines(t, term.recorded("changes.patch"), "b/first\nb/fourth\nb/second\nb/third")
			if _, err := os.Stat(outside); err == nil {
				t.Error("the file outside the workspace was written")
			}
			events := term.recorded("events.jsonl")
			asked, unasked := strings.Count(term.screen.String(), "ask    "), strings.Count(events, `"by":"allowed.kind"`)
			if asked != 4 || unasked != 2 || strings.Count(events, `"decided_by":"person"`) != 6 {
				t.Errorf("%d calls were asked about and %d were not, want 4 and 2, all by the person:\n%s", asked, unasked, events)
			}
		})
	}
}

const blocksMkdir = "commands: [{match: mkdir, verdict: BLOCK}]"

func TestTerminalCtrlC(t *testing.T) {
	user := newNewcomer(t, true)
	const script = `
- call: {op: file.write, path: kept, content: "work\n"}
- call: {op: shell, command: touch held}
- text: second turn`
	// held gets as far as the question about the second call.
	held := func(t *testing.T, kind string, args ...string) *person {
		t.Parallel()
		term := asking(t, user, kind, script, args...)
		term.answers("y")
		term.sees("touch held")
		term.sees("and a reason: ")
		return term
	}
	keptThePatch := func(term *person) {
		term.Helper()
		patch := term.recorded("changes.patch")
		if !strings.Contains(patch, "+work") || strings.Contains(patch, "held") || !strings.Contains(term.screen.String(), " apply ") {
			term.Errorf("the patch is:\n%s\nand the screen:\n%s", patch, term.screen.String())
		}
		verify := exec.Command(user.program, "verify", "record")
		verify.Dir, verify.Env = term.dir, term.cmd.Env
		if out, err := verify.CombinedOutput(); err != nil {
			term.Errorf("%v: %s", err, out)
		}
	}
	for _, kind := range []string{"claude", "codex"} {
		t.Run(kind+"/one interrupts the only turn", func(t *testing.T) {
			term := held(t, kind)
			term.types("\x03")
			term.exits(4)
			wantLines(t, term.recorded("events.jsonl"), "the run was interrupted: Ctrl-C")
			keptThePatch(term)
		})
		t.Run(kind+"/a session goes on after one, and two halt it", func(t *testing.T) {
			term := held(t, kind, "--session")
			term.types("\x03")
			term.sees("Type the next message")
			term.types("go on\n")
			term.sees("second turn")
			term.sees("Type the next message")
			term.types("\x03")
			term.sees("Ctrl-C again ends the run.")
			term.types("\x03")
			term.exits(4)
			wantLines(t, term.recorded("events.jsonl"), "The turn was interrupted\nsecond turn\nthe run was halted: Ctrl-C")
			keptThePatch(term)
		})
	}
	t.Run("the second ends a check", func(t *testing.T) {
		term := held(t, "claude", "--check=sleep 600")
		term.types("\x03")
		term.sees("Ctrl-C again")
		term.types("\x03")
		term.exits(4)
		keptThePatch(term)
	})
}
