package terraform

import (
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/decide/guard"
	"github.com/metaharness/metaharness/internal/decide/guard/options"
)

// Check judges a command, if it is terraform, tofu or terragrunt. An apply of
// a saved plan is judged by s.Plan, when that is set.
func Check(s *guard.Scan, c guard.Command) {
	args := c.Args
	if c.Name == "terragrunt" {
		args = fromTerragrunt(args)
	} else if !isTerraform(c.Name) {
		deleteState(s, c)
		return
	}
	l := parse(withEnvironment(c, args))
	if l.asksForHelp() {
		return
	}
	command, action := l.operand(0), l.operand(1)
	edits := func(message string) { s.Report(stateCommand, c.Source, message) }
	switch name := command.Text; {
	case command.Unknown, action.Unknown && options.Among(name, "state workspace env"):
		s.Report(unresolved, c.Source, "runs a subcommand that can't be resolved")
	case name == "destroy", name == "apply" && l.may("destroy"):
		s.Report(destroy, c.Source, "destroys the infrastructure that the configuration manages")
	case name == "apply":
		apply(s, c, l)
	case name == "state" && options.Among(action.Text, "rm remove mv move push replace-provider") && !l.IsOn("dry-run"):
		edits("changes state with `state " + action.Text + "`, outside any plan")
	case options.Among(name, "import taint untaint"):
		edits("changes state with `" + name + "`, outside any plan")
	case name == "force-unlock":
		edits("breaks a lock on state that another run may hold")
	case options.Among(name, "workspace env backend") && action.Text == "delete":
		edits("deletes the state of a " + name)
	case name == "init" && l.may("force-copy"), name == "backend" && action.Text == "migrate":
		edits("copies state over whatever the new backend holds")
	case name == "exec" && c.Name == "terragrunt":
		if dashes := slices.IndexFunc(c.Args, func(w guard.Word) bool { return w.Text == "--" }); dashes >= 0 {
			c.Shell(guard.Word{Text: options.Quote(c.Args[dashes+1:]...)})
		}
	}
}

func apply(s *guard.Scan, c guard.Command, l line) {
	if address, ok := l.Value("replace"); ok {
		s.Report(stateCommand, c.Source, "forces the replacement of "+address.Text)
	}
	if len(l.Unresolved) > 0 || slices.ContainsFunc(l.Operands, options.SuggestsOptions) {
		s.Report(unresolved, c.Source, "applies with options that can't be resolved")
	}
	switch {
	case len(l.Operands) != 2:
		s.Report(unanalyzed, c.Source, "applies changes with no saved plan, so what it would delete is not known")
	case s.Plan == nil || l.Operands[1].Unknown || !isTerraform(c.Name):
		s.Report(unanalyzed, c.Source, "applies a saved plan that was not read, so what it would delete is not known")
	default:
		Plan(s, s.Plan)
	}
}

// withEnvironment adds TF_CLI_ARGS and TF_CLI_ARGS_name where the program
// does: straight after the subcommand.
func withEnvironment(c guard.Command, args []guard.Word) []guard.Word {
	at := subcommandAt(args)
	if at == len(args) {
		return args
	}
	name := args[at].Text
	if options.Among(name, "state workspace env") && at+1 < len(args) {
		at++
		name += "_" + args[at].Text
	}
	for _, variable := range []string{"TF_CLI_ARGS", "TF_CLI_ARGS_" + strings.ReplaceAll(name, "-", "_")} {
		value, _ := c.Getenv(variable)
		extra := options.Split(value.Text)
		if value.Unknown {
			extra = []guard.Word{{Text: "-$" + variable, Unknown: true, Known: 1}}
		}
		args = slices.Concat(args[:at+1], extra, args[at+1:])
	}
	return args
}
