package terraform

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/metaharness/metaharness/internal/decide/guard"
	"github.com/metaharness/metaharness/internal/decide/guard/options"
)

const (
	flags = "h,help chdir? destroy dry-run force-copy backend-config= backup= config= deprecation= exclude= exclude-file= " +
		"from-module= json-into= lock-timeout= out= parallelism= plugin-dir= replace= state= state-out= target= " +
		"target-file= var= var-file= " + terragruntFlags
	terragruntFlags = "auth-provider-cmd= download-dir= exclude-dir= experiment= feature= filter= iam-assume-role= " +
		"iam-role= include-dir= json-out-dir= log-format= log-level= out-dir= queue-exclude-dir= queue-include-dir= " +
		"source= source-map= strict-control= tf-path= tfpath= working-dir="
)

// A line is Terraform's arguments. Its operands begin with the subcommand.
type line struct{ options.Line }

func parse(args []guard.Word) line { return line{options.SingleDash(flags).Parse(args)} }

// may reports whether a flag is given, and is not plainly false.
func (l line) may(name string) bool {
	value, ok := l.Value(name)
	on, err := strconv.ParseBool(value.Text)
	return ok && (on || err != nil)
}

func (l line) asksForHelp() bool { return l.IsOn("help") }

func (l line) operand(i int) guard.Word {
	if i < len(l.Operands) {
		return l.Operands[i]
	}
	return guard.Word{}
}

// subcommandAt gives the index of the first operand, or else len(args).
func subcommandAt(args []guard.Word) int {
	return len(args) - len(options.SingleDash(flags).Leading().Parse(args).Operands)
}

// fromTerragrunt gives Terragrunt's arguments as Terraform would have them.
func fromTerragrunt(args []guard.Word) (passed []guard.Word) {
	for _, word := range args {
		if strings.HasPrefix(word.Text, "--terragrunt-") {
			word = options.From(word, len("--terragrunt"))
		}
		if word.Text != "--" {
			passed = append(passed, word)
		}
	}
	for _, own := range []string{"stack graph", "run run-all"} {
		if at := subcommandAt(passed); at < len(passed) && options.Among(passed[at].Text, own) {
			passed = slices.Delete(passed, at, at+1)
		}
	}
	if at := subcommandAt(passed); at < len(passed) {
		passed[at].Text = strings.TrimSuffix(passed[at].Text, "-all")
	}
	return passed
}

func isTerraform(name string) bool { return name == "terraform" || name == "tofu" }

// ShowArgs gives, for a direct `terraform apply PLANFILE` or `tofu apply
// PLANFILE`, the arguments that make the same program print that plan as JSON.
// The program is argv[0], and is not among them. It also gives the plan's file.
func ShowArgs(argv []string) (args []string, file string, ok bool) {
	if len(argv) == 0 || !isTerraform(filepath.Base(argv[0])) {
		return nil, "", false
	}
	l := parse(options.Literals(argv[1:]...))
	if len(l.Operands) != 2 || l.Operands[0].Text != "apply" || l.asksForHelp() {
		return nil, "", false
	}
	file = l.Operands[1].Text
	if strings.HasPrefix(file, "-") {
		file = "./" + file
	}
	args = []string{"show", "-json", file}
	if folder, given := l.Value("chdir"); given {
		args = slices.Insert(args, 0, "-chdir="+folder.Text)
		if !filepath.IsAbs(file) {
			file = folder.Text + "/" + file
		}
	}
	return args, file, true
}

// NoChanges is a plan in which there is nothing to find.
const NoChanges = `{"format_version":"1.0","resource_changes":[]}`
