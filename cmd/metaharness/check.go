package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/base/textfile"
	"github.com/metaharness/metaharness/internal/decide/gate"
	"github.com/metaharness/metaharness/internal/decide/policy"
	"github.com/metaharness/metaharness/protocol"
)

type checkFlags struct {
	gateFlags
	shell, sql, plan  string
	codes, lint, json bool
}

func checkCommand() *cobra.Command {
	f := &checkFlags{}
	cmd := &cobra.Command{
		Use:   "check --shell TEXT | --sql TEXT | --plan FILE | --lint",
		Short: "Give the policy's verdict on a command, SQL or a plan, and run nothing",
		Long: `Give the policy's verdict on a command, SQL or a plan, as if in this folder.
Nothing is run or recorded. It names the policy files that it used. The exit
code is 0 for ALLOW and WARN, and else 1. With --lint it is 1 for a rule that
can't match or does nothing, and for a failure among the policy's own tests.`,
		Example: `  metaharness check --shell 'git push -f'
  tofu show -json tfplan | metaharness check --plan -`,
		Args: exactly(0),
		RunE: f.run,
	}
	set := cmd.Flags()
	set.StringVar(&f.shell, "shell", "", "a shell script's `TEXT`; - is stdin")
	set.StringVar(&f.sql, "sql", "", "the `TEXT` of SQL statements; - is stdin")
	set.StringVar(&f.plan, "plan", "", "a `FILE` from terraform show -json; - is stdin")
	set.BoolVar(&f.codes, "codes", false, "list the reason codes and their default verdicts")
	set.BoolVar(&f.lint, "lint", false, "find the policy's rules that can't match or do nothing, and run its tests")
	set.BoolVar(&f.json, "json", false, "print JSON")
	f.registerPolicy(set)
	f.registerResource(set)
	return withRole(harmless, cmd)
}

func (f *checkFlags) run(cmd *cobra.Command, _ []string) error {
	dir, err := f.here(cmd.Flags())
	if err != nil {
		return err
	}
	given := 0
	for _, name := range []string{"shell", "sql", "plan", "codes", "lint"} {
		if cmd.Flags().Changed(name) {
			given++
		}
	}
	if given != 1 {
		return errors.New("give one of --shell TEXT, --sql TEXT and --plan FILE, or --lint")
	}
	if f.codes {
		return f.listCodes()
	}
	found, err := f.FindPolicy(dir)
	if err != nil {
		return err
	}
	if f.lint {
		return f.lintPolicy(found, dir)
	}
	for _, warning := range found.Warnings(dir) {
		complain(warning)
	}
	call, err := f.call(dir)
	if err != nil {
		return err
	}
	findings := found.Examine(call, policy.Here(f.Environ, dir))
	if f.json {
		err = printJSON(os.Stdout, struct {
			Verdict  protocol.PolicyVerdict `json:"verdict"`
			Findings protocol.Findings      `json:"findings"`
			Files    []string               `json:"policy_files"`
		}{findings.Verdict(), findings, found.Files()})
	} else {
		fmt.Println(findings.Verdict())
		printFindings(findings)
		f.nameFiles(found)
	}
	return failsIf(findings.Verdict().Stops(), err)
}

// nameFiles writes to stderr, since scripts compare all of stdout with a verdict.
func (f *checkFlags) nameFiles(found *policy.Policy) {
	fmt.Fprintln(os.Stderr, "policy:", text.Inert(cmp.Or(strings.Join(found.Files(), ", "), f.policyFile, "the built-in one")))
}

func (f *checkFlags) call(dir string) (call gate.Call, err error) {
	input := f.shell + f.sql
	if input == "-" || f.plan != "" {
		if input, err = readToCheck(input + f.plan); err != nil {
			return call, err
		}
	}
	call = gate.Call{Call: adapter.Call{Dir: dir}, Resource: f.Resource}
	switch {
	case f.plan != "":
		call.Plan = []byte(input)
	case f.sql != "":
		call.SQL = input
	default:
		call.Name, call.Operation.Op, call.Command = "Bash", protocol.Shell, input
	}
	return call, nil
}

// readToCheck stops past every guard's own limit, which then gives the finding.
func readToCheck(path string) (string, error) {
	const beyondLimits = 512 << 20
	in := os.Stdin
	if path != "-" {
		var err error
		if in, err = os.Open(path); err != nil {
			return "", textfile.Explain(path, err)
		}
		defer in.Close()
	}
	data, err := io.ReadAll(io.LimitReader(in, beyondLimits))
	if err != nil {
		return "", textfile.Explain(path, err)
	}
	if decoded, err := text.Decode(data); err == nil {
		data = decoded
	}
	return string(data), nil
}

func printFindings(findings protocol.Findings) {
	for _, f := range findings {
		observed := ""
		if f.Observed {
			observed = ", only observed"
		}
		fmt.Printf("  %s (%s%s): %s\n", text.Line(f.Code, 100), text.Line(string(f.Verdict), 100), observed, text.Line(f.Message, 1000))
		if f.Part != "" {
			fmt.Printf("    in:    %s\n", text.Line(f.Part, 1000))
		}
		fmt.Printf("    safer: %s\n", text.Line(f.Safer, 1000))
	}
}

func (f *checkFlags) listCodes() error {
	if f.json {
		return printJSON(os.Stdout, policy.Rules())
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for _, rule := range policy.Rules() {
		fmt.Fprintf(table, "%s\t%s\t%s\n", rule.Code, rule.Verdict, rule.Meaning)
	}
	return table.Flush()
}
