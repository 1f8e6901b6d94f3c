package own

import (
	"slices"
	"strings"

	"github.com/google/shlex"

	"github.com/metaharness/metaharness/internal/decide/guard"
	"github.com/metaharness/metaharness/internal/decide/guard/options"
)

// Program is the name that the guards know us by.
const Program = "metaharness"

// A Call is what one of our command lines would do.
type Call struct {
	Verb       string // in full, as in "metaharness proxy mcp"
	Unresolved bool   // which verb it is can't be known
	UserOnly   bool
	Runs       [][]guard.Word // the commands that it would start
}

// Read reads the words that follow the program's name.
func Read(args []guard.Word) Call {
	call, v := Call{Verb: Program}, root
	for at := v.nextName(args); at >= 0; at = v.nextName(args) {
		if isComputed(args[at]) && v.leadsToHarm() {
			call.Unresolved = true
			return call
		}
		sub, ok := v.below(args[at].Text)
		if !ok {
			break
		}
		call.Verb += " " + args[at].Text
		v, args = sub, slices.Concat(args[:at], args[at+1:])
	}

	line := v.parse(args)
	// A computed word may turn into several, and so undo a flag or add an operand.
	computed := slices.ContainsFunc(args, isComputed)
	if !computed && isOn(line, "help") {
		return call
	}
	switch v.role {
	case Harmless:
	case RunsOperands:
		if len(line.Operands) > 0 {
			call.Runs = append(call.Runs, line.Operands)
		}
	case UserOnlyWithOperand:
		call.UserOnly = computed || len(line.Operands) > 0
	case UserOnlyUnlessDryRun:
		call.UserOnly = computed || !isOn(line, "dry-run")
	default:
		call.UserOnly = true
	}
	for _, command := range line.Values(strings.Fields(v.commandFlags)...) {
		call.Runs = append(call.Runs, split(command))
	}
	for _, script := range line.Values(strings.Fields(v.scriptFlags)...) {
		call.Runs = append(call.Runs, inShell(script))
	}
	return call
}

// nextName finds the word that cobra would take for the name of a verb below v, or
// gives -1. Flags may come first, even those of the verb that is still to be named:
// cobra takes any flag that v doesn't know for one with a value.
func (v verb) nextName(args []guard.Word) int {
	namesVerb := func(word guard.Word) bool {
		_, ok := v.below(word.Text)
		return ok
	}
	for i := 0; i < len(args) && args[i].Text != "--"; i++ {
		word := args[i]
		flag, _, attached := strings.Cut(word.Text, "=")
		switch {
		case word.Text == "":
		case word.Text[0] != '-':
			return i
		case word.Unknown && word.Known < len(flag):
			// Whether it takes the next word can't be known.
			if slices.ContainsFunc(args[i:], namesVerb) {
				return i
			}
			return -1
		case !attached && (len(flag) == len("-p") || strings.HasPrefix(flag, "--")) && !v.isSwitch(word):
			i++
		}
	}
	return -1
}

func (v verb) isSwitch(flag guard.Word) bool {
	line := options.Exact(v.flags).Parse([]guard.Word{flag, {Text: "next"}})
	return !line.Unlisted && len(line.Operands) > 0
}

func (v verb) parse(args []guard.Word) options.Line {
	spec := options.Exact(v.flags + " h,help")
	if v.stopsAtOperand {
		return spec.Leading().Parse(args)
	}
	// pflag skips go test's flags, whose letters must not be read as ours.
	args = slices.Clone(args)
	for i, arg := range args {
		if strings.HasPrefix(arg.Text, "-test.") {
			args[i].Text = "-" + arg.Text
		}
	}
	return spec.Parse(args)
}

func isComputed(word guard.Word) bool { return word.Unknown || word.Glob }

// isOn reports whether a switch is surely set.
func isOn(line options.Line, name string) bool {
	return !line.Unlisted && line.IsOn(name)
}

// split cuts a flag's value into words, with the library that the flag itself uses.
func split(command guard.Word) []guard.Word {
	if command.Unknown {
		return inShell(command)
	}
	texts, _ := shlex.Split(command.Text) // the verb refuses what doesn't split
	return options.Literals(texts...)
}

func inShell(script guard.Word) []guard.Word {
	return []guard.Word{{Text: "sh"}, {Text: "-c"}, {Text: "--"}, script}
}
