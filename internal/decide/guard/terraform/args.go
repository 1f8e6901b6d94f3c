package terraform

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/metaharness/metaharness/internal/decide/guard"
	"github.com/metaharness/metaharness/internal/decide/guard/options"
)

// The flags whose value may be the next word.
const (
	valued = "backend-config backup config deprecation exclude exclude-file from-module json-into lock-timeout out " +
		"parallelism plugin-dir replace state state-out target target-file var var-file"
	valuedInTerragrunt = "auth-provider-cmd config download-dir exclude-dir experiment feature filter iam-assume-role iam-role " +
		"include-dir json-out-dir log-format log-level out-dir parallelism queue-exclude-dir queue-include-dir " +
		"source source-map strict-control tf-path tfpath working-dir"
)

type setting struct{ name, value string }

// A line is arguments as Go's flag package reads them: one dash or two, and no
// abbreviations. Its operands begin with the subcommand.
type line struct {
	flags      []setting
	operands   []guard.Word
	unresolved bool // the name of a flag can't be known
}

func parse(args []guard.Word) (l line) {
	for i := 0; i < len(args); i++ {
		word := args[i]
		if word.Text == "--" {
			l.operands = append(l.operands, args[i+1:]...)
			break
		}
		if len(word.Text) < 2 || word.Text[0] != '-' {
			l.operands = append(l.operands, word)
			continue
		}
		dashed, value, attached := strings.Cut(word.Text, "=")
		l.unresolved = l.unresolved || word.Unknown && word.Known < len(dashed)
		name := strings.TrimLeft(dashed, "-")
		if !attached && options.Among(name, valued) && i+1 < len(args) {
			i++
			value = args[i].Text
		}
		l.flags = append(l.flags, setting{name, value})
	}
	return l
}

func (l line) last(name string) (value string, ok bool) {
	for _, f := range slices.Backward(l.flags) {
		if f.name == name {
			return f.value, true
		}
	}
	return "", false
}

// may reports whether a flag is given, and is not plainly false.
func (l line) may(name string) bool {
	value, ok := l.last(name)
	on, err := strconv.ParseBool(value)
	return ok && (on || err != nil)
}

// surely reports whether a flag is given, and is plainly true.
func (l line) surely(name string) bool {
	value, ok := l.last(name)
	on, _ := strconv.ParseBool(value)
	return ok && (on || value == "")
}

func (l line) asksForHelp() bool { return l.surely("help") || l.surely("h") }

func (l line) operand(i int) guard.Word {
	if i < len(l.operands) {
		return l.operands[i]
	}
	return guard.Word{}
}

// fromTerragrunt gives the arguments that Terragrunt would pass on.
func fromTerragrunt(args []guard.Word) (passed []guard.Word) {
	begun := false
	for i := 0; i < len(args); i++ {
		switch word := args[i]; {
		case word.Text == "--", !begun && options.Among(word.Text, "run run-all stack graph"):
		case strings.HasPrefix(word.Text, "--") && options.Among(strings.TrimPrefix(word.Text[2:], "terragrunt-"), valuedInTerragrunt):
			i++
		case !begun && !strings.HasPrefix(word.Text, "-"):
			begun = true
			word.Text = strings.TrimSuffix(word.Text, "-all")
			fallthrough
		default:
			passed = append(passed, word)
		}
	}
	return passed
}

func isTerraform(name string) bool { return name == "terraform" || name == "tofu" }

// ShowArgs gives, for a direct `terraform apply PLANFILE` or `tofu apply
// PLANFILE`, the arguments that make the same program print that plan as JSON.
// The program is argv[0], and is not among them.
func ShowArgs(argv []string) (args []string, ok bool) {
	if len(argv) == 0 || !isTerraform(filepath.Base(argv[0])) {
		return nil, false
	}
	words := make([]guard.Word, len(argv)-1)
	for i, arg := range argv[1:] {
		words[i].Text = arg
	}
	l := parse(words)
	if len(l.operands) != 2 || l.operands[0].Text != "apply" || l.asksForHelp() {
		return nil, false
	}
	for _, f := range l.flags {
		if f.name == "chdir" {
			args = append(args, "-chdir="+f.value)
		}
	}
	file := l.operands[1].Text
	if strings.HasPrefix(file, "-") {
		file = "./" + file
	}
	return append(args, "show", "-json", file), true
}
