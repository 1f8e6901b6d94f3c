package main

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// testdata/release/make.sh runs this file in the release's own tree, with this flag.
var writeVerbs = flag.String("write-verbs", "", "write the list of verbs and flags to this file")

func TestReleasedVerbsAndFlagsRemain(t *testing.T) {
	root := rootCommand()
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	root.InitDefaultVersionFlag()
	today := describeVerb(root)
	if *writeVerbs != "" {
		if err := os.WriteFile(*writeVerbs, []byte(strings.Join(today, "\n")+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		t.Skip("the list was written")
	}
	released := strings.TrimSpace(readText(t, "testdata/release/verbs.txt"))
	for line := range strings.SplitSeq(released, "\n") {
		if !slices.Contains(today, line) {
			t.Errorf("released, and now gone or changed: %s", line)
		}
	}
}

// describeVerb gives a line for the verb, each of its flags, and all below it.
func describeVerb(cmd *cobra.Command) []string {
	verb := cmd.CommandPath()
	lines := []string{verb}
	for _, alias := range cmd.Aliases {
		lines = append(lines, verb+" alias="+alias)
	}
	for _, arg := range cmd.ValidArgs {
		lines = append(lines, verb+" argument="+arg)
	}
	describe := func(f *pflag.Flag) {
		name := verb + " --" + f.Name
		lines = append(lines, fmt.Sprintf("%s type=%s default=%q bare=%q", name, f.Value.Type(), f.DefValue, f.NoOptDefVal))
		// On a line of its own, so that a flag may gain one.
		if f.Shorthand != "" {
			lines = append(lines, name+" shorthand="+f.Shorthand)
		}
	}
	cmd.LocalFlags().VisitAll(describe)
	cmd.InheritedFlags().VisitAll(describe)
	for _, sub := range cmd.Commands() {
		lines = append(lines, describeVerb(sub)...)
	}
	return lines
}
