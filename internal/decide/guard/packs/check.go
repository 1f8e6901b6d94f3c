package packs

import (
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/decide/guard"
	"github.com/metaharness/metaharness/internal/decide/guard/options"
	"github.com/metaharness/metaharness/protocol"
)

// Unresolved is the one code that every pack shares.
var Unresolved = guard.Rule{
	Code: "PACK_UNRESOLVED", Verdict: protocol.VerdictRequireApproval,
	Meaning: "a subcommand, an option's value or a script is computed or can't be read, and may be one that a pack stops",
	Safer:   "Write the arguments and the script out.",
}

// operands stands for a tool's operands where its script may come from.
const operands = "operands"

// Check judges a command, if it is one of the pack's programs.
func (p *Pack) Check(s *guard.Scan, c guard.Command) {
	for i := range p.tools {
		if t := &p.tools[i]; slices.Contains(t.programs, c.Name) {
			t.check(s, c)
		}
	}
}

func (t *tool) check(s *guard.Scan, c guard.Command) {
	readings := t.readings(c.Args)
	if t.passes(readings[0]) {
		return
	}
	scripts, whole := t.scripts(c, readings[0])
	if !affords(c, scripts) {
		return
	}
	stopped, doubted := false, false
	for _, stop := range t.stop {
		best := no
		for _, p := range stop.patterns {
			best = max(best, t.matchReadings(p, readings))
			if p.expression != nil && slices.ContainsFunc(scripts, p.expression.matches) {
				best = yes
			} else if p.expression != nil && !whole {
				best = max(best, maybe)
			}
		}
		if best == yes {
			s.Report(stop.rule, c.Source, stop.rule.Meaning)
		}
		stopped = stopped || best == yes && stop.rule.Verdict.Stops()
		doubted = doubted || best == maybe && stop.rule.Verdict.Stops()
	}
	if doubted && !stopped && !t.passesComputed {
		s.Report(Unresolved, c.Source, "runs "+c.Name+" with an argument or script that can't be resolved")
	}
}

// matchReadings takes a match in any reading, but a doubt only in all: a computed word after
// an option that is not listed is far more often its value than a verb.
func (t *tool) matchReadings(p pattern, readings []options.Line) fit {
	least := yes
	for _, line := range readings {
		here := t.match(p, line, false)
		if here == yes {
			return yes
		}
		least = min(least, here)
	}
	return least
}

// affords counts the search of scripts against the call's limit, past which the shell guard reports it.
func affords(c guard.Command, scripts []string) bool {
	const bytesPerStep = 8
	size := 0
	for _, script := range scripts {
		size += len(script)
	}
	return c.Spend(size / bytesPerStep)
}

// readings gives the ways to read the arguments. No pack lists every option of a
// large tool, and one that is not listed may or may not take the next word.
func (t *tool) readings(args []guard.Word) []options.Line {
	// Only a lone -h asks for help: in -pshh the letters may be an unlisted option's value.
	if at := slices.Index(args, guard.Word{Text: "-h"}); at >= 0 && t.spec.Name("h") == "" {
		args = slices.Clone(args)
		args[at].Text = "--help"
	}
	lines := []options.Line{t.spec.Parse(args)}
	if lines[0].Unlisted {
		greedy := t.spec
		greedy.UnlistedTakeValues = true
		other := lines[0]
		other.Operands = greedy.Parse(t.withoutSwitches(args)).Operands
		lines = append(lines, other)
	}
	for i, line := range lines {
		// A word such as $FLAGS before the verb is not the verb.
		if last := len(line.Operands) - 1; last > 0 {
			lines[i].Operands = append(slices.DeleteFunc(slices.Clone(line.Operands[:last]), options.SuggestsOptions), line.Operands[last])
		}
	}
	return lines
}

// withoutSwitches leaves out each long option that is not listed and has another right after it, so takes no value.
func (t *tool) withoutSwitches(args []guard.Word) (rest []guard.Word) {
	for i, arg := range args {
		name, isLong := strings.CutPrefix(arg.Text, "--")
		isUnlisted := isLong && name != "" && t.spec.Parse(args[i:i+1]).Unlisted
		if !isUnlisted || i+1 == len(args) || !strings.HasPrefix(args[i+1].Text, "-") {
			rest = append(rest, arg)
		}
	}
	return rest
}

func (t *tool) passes(l options.Line) bool {
	asksForHelp := t.matchOption(optionTerm{names: []string{"help"}}, l, true) == yes ||
		len(l.Operands) > 0 && l.Operands[0].Text == "help"
	return asksForHelp || slices.ContainsFunc(t.pass, func(p pattern) bool { return t.match(p, l, true) == yes })
}

// scripts gives the code that a command is handed, and whether that is all of it.
func (t *tool) scripts(c guard.Command, l options.Line) (texts []string, whole bool) {
	if !t.readsScripts {
		return nil, true
	}
	whole = true
	given := l.Values(t.script...)
	for _, word := range given {
		texts = append(texts, word.Text)
		whole = whole && !options.Opaque(word)
	}
	files := l.Values(t.scriptFiles...)
	for _, path := range files {
		text, err := c.ReadFile(path)
		texts = append(texts, text)
		whole = whole && err == nil
	}
	// An operand may as well be an address, so one that can't be read is no doubt.
	for _, operand := range l.Operands {
		if slices.Contains(t.script, operands) {
			texts = append(texts, operand.Text)
		}
		if slices.Contains(t.scriptFiles, operands) {
			text, _ := c.ReadFile(operand)
			texts = append(texts, text)
		}
	}
	// With a script in the options, stdin is that script's data.
	if len(given)+len(files) == 0 {
		texts = append(texts, c.Stdin.Text)
		whole = !c.Stdin.Unknown || c.Stdin.Text != ""
	}
	return texts, whole
}
