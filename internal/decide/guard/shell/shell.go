// Package shell finds every command that a script would run. It runs nothing.
//
// The script is interpreted abstractly. A word is known, partly known or
// unknown, and where the script branches each way is followed with its own
// folder and variables, so a command may be visited more than once. When the
// ways grow too many they are joined, and what they disagree on is unknown.
package shell

import (
	"fmt"
	"path/filepath"
	"strings"

	shelltext "github.com/metaharness/metaharness/internal/base/shell"
	"github.com/metaharness/metaharness/internal/decide/guard"
	"github.com/metaharness/metaharness/internal/decide/guard/options"
	"github.com/metaharness/metaharness/protocol"
)

var (
	unresolved = guard.Rule{
		Code: "SHELL_UNRESOLVED", Verdict: protocol.VerdictRequireApproval,
		Meaning: "a program's name or a script's text is computed, so what would run can't be known",
		Safer:   "Write the command out, or print the computed text first and then run it as it stands.",
	}
	Unparsed = guard.Rule{
		Code: "SHELL_UNPARSED", Verdict: protocol.VerdictRequireApproval,
		Meaning: "the script is not valid Bash",
		Safer:   "Mend the syntax, or split the script into simpler commands.",
	}
	unseen = guard.Rule{
		Code: "SHELL_PARTLY_SEEN", Verdict: protocol.VerdictWarn,
		Meaning: "a usual idiom runs text that was not read: a tool's set-up code, a missing script, or a value put into a script",
		Safer:   "Pass values to a script as arguments, and run only scripts that you have read.",
	}
)

// Rules are the reason codes of this package.
var Rules = []guard.Rule{unresolved, Unparsed, unseen}

// Limits. Input past one of them is reported as guard.TooLarge.
const (
	maxScript = shelltext.MaxScript // bytes of one script or value
	maxBytes  = 32 << 20            // bytes parsed and expanded for one call
	maxSteps  = 200_000             // statements and words followed for one call
	maxDepth  = 100                 // of statements, expansions, functions and wrappers
	maxFields = 4096                // that braces make of one word
)

// Script calls visit for every command that a Bash script would run, and
// reports to s what it can't resolve.
func Script(s *guard.Scan, script string, visit func(guard.Command)) {
	w := newWalker(s, visit)
	w.source = script
	if loginShell, _ := w.getenv(state{}, "SHELL"); filepath.Base(loginShell) == "zsh" {
		w.zsh = true
	}
	w.finish(w.script(state{dir: s.Dir}, literal(script)))
}

// PowerShell is Script for the commands that a script of PowerShell's spells out.
func PowerShell(s *guard.Scan, script string, visit func(guard.Command)) {
	w := newWalker(s, visit)
	w.source = script
	if len(script) > maxScript {
		w.giveUp(fmt.Sprintf("the script is over %d MiB", maxScript>>20))
	}
	w.powerShell(state{dir: s.Dir}, literal(script))
}

// Argv is Script for a command that is started without a shell.
func Argv(s *guard.Scan, argv []string, visit func(guard.Command)) {
	w := newWalker(s, visit)
	w.source = strings.Join(argv, " ")
	if in := s.Stdin; in.Given {
		w.stdin = input{given: true, content: word{Text: in.Text, Unknown: in.Unknown}, onDisk: in.OnDisk}
	}
	if w.spend(len(argv), len(w.source)) {
		w.program(state{dir: s.Dir}, options.Literals(argv...))
	}
}

// A walker follows one call.
type walker struct {
	scan  *guard.Scan
	visit func(guard.Command)
	frame

	budget
	depth int

	written map[string]file // what the script has written so far, by path
	made    map[string]bool // the folders that it has made
	minded  map[string]bool // the files that it has looked for, or copied
	// owned says of a variable that the script set it before it ever read it.
	owned  map[string]bool
	serial int // numbers the files that have no name of their own

	lastPiped *guard.Command
}

// A frame is what a statement takes from the text around it.
type frame struct {
	text     string // the script that positions refer to
	source   string // the statement at hand
	stdin    input
	captured bool      // output goes to a pipe, a substitution or a file
	piped    bool      // and not to a file
	diverted bool      // output is redirected, if only to a device
	tested   bool      // failure does not trip set -e
	remote   bool      // not on this machine
	lenient  bool      // in a script from disk, where only definite findings count
	inRecipe bool      // text is a make recipe, a package script or inline code
	holes    bool      // text has unresolved parts, as they were written
	zsh      bool      // text may have zsh's glob qualifiers
	inLoop   bool      // break and continue have an effect
	returns  bool      // and so has return
	locals   *[]string // of the function at hand
	aliases  []string  // being expanded

	parent *guard.Command // the program that runs the text
}

type budget struct {
	steps, bytes int
	spent        bool
}

func newWalker(s *guard.Scan, visit func(guard.Command)) *walker {
	return &walker{
		scan: s, visit: visit, budget: budget{steps: maxSteps, bytes: maxBytes},
		written: map[string]file{}, made: map[string]bool{}, minded: map[string]bool{}, owned: map[string]bool{},
	}
}

// scoped returns a function that puts the frame back as it is now.
func (w *walker) scoped() func() {
	saved := w.frame
	return func() { w.frame = saved }
}

// spend accounts for work, and reports whether the walk may go on.
func (w *walker) spend(steps, bytes int) bool {
	w.steps -= steps
	w.bytes -= bytes
	if w.steps < 0 || w.bytes < 0 {
		w.giveUp("the script takes too much work to follow")
	}
	return !w.spent
}

// descend reports whether there is room for another level, which ascend ends.
func (w *walker) descend() bool {
	if w.depth >= maxDepth {
		w.giveUp(fmt.Sprintf("the script nests or recurses more than %d deep", maxDepth))
	}
	if !w.spend(1, 0) {
		return false
	}
	w.depth++
	return true
}

func (w *walker) ascend() { w.depth-- }

func (w *walker) giveUp(why string) {
	if !w.spent {
		w.doubt(guard.TooLarge, why)
	}
	w.spent = true
}

// doubt reports that the statement at hand can't be followed in full.
func (w *walker) doubt(rule guard.Rule, message string) {
	if !w.lenient && !w.spent {
		w.scan.Report(rule, w.source[:min(len(w.source), 1<<10)], message)
	}
}
