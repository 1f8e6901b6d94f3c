// Metaharness runs a coding agent under control, and shows what the agent was
// allowed to do. See `metaharness help`.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/build"
	"github.com/metaharness/metaharness/internal/base/terminal"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/vendors"
	"github.com/metaharness/metaharness/protocol"
)

// An exitStatus ends a verb that has already said all it has to.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

const checkFailed exitStatus = 1

func main() {
	endWithScript()
	err := rootCommand().Execute()
	if status, ok := errors.AsType[exitStatus](err); ok {
		os.Exit(int(status))
	}
	if err != nil {
		complain(err.Error())
		os.Exit(protocol.ExitRefused)
	}
}

func complain(message string) { fmt.Fprintln(os.Stderr, "metaharness:", text.Inert(message)) }

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "metaharness",
		Short:         "Run a coding agent under control, and show what it was allowed to do",
		Example:       `  metaharness run claude --hermetic --install --model-script demo -p "Read the README, then run a command"`,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	// Cobra's own flag would want the text at every start, and finding it may take git.
	showVersion := root.Flags().BoolP("version", "v", false, "print the version and the commit")
	root.RunE = func(cmd *cobra.Command, _ []string) error {
		if !*showVersion {
			return cmd.Help()
		}
		_, err := fmt.Println("metaharness version", build.Describe(cmd.Context()))
		return err
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	})
	for _, group := range []struct {
		title string
		verbs []*cobra.Command
	}{
		{"Runs:", []*cobra.Command{runCommand(), runsCommand(), batchCommand(), reportCommand(), exportCommand(), replayCommand(), frameCommand(), schemaCommand()}},
		{"Policy and the journal:", []*cobra.Command{checkCommand(), execCommand(), proxyCommand(), approveCommand(), logCommand(), verifyCommand(), consoleCommand()}},
		{"Your own Claude Code:", []*cobra.Command{setupCommand(), teardownCommand(), statusCommand(), inventoryCommand(), protectCommand(), unprotectCommand(), hookCommand()}},
		{"Vendors:", []*cobra.Command{installCommand(), doctorCommand(), capabilitiesCommand(), conformanceCommand()}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, verb := range group.verbs {
			verb.GroupID = group.title
			root.AddCommand(verb)
		}
	}
	return withRole(harmless, root)
}

// exactly asks for the arguments that the verb's usage line names.
func exactly(count int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) > count {
			return fmt.Errorf("unexpected argument %q; usage: %s", args[count], cmd.UseLine())
		}
		if len(args) < count {
			return fmt.Errorf("an argument is missing; usage: %s", strings.Replace(cmd.UseLine(), "KIND", strings.Join(vendors.Kinds(), "|"), 1))
		}
		return nil
	}
}

// verbGroup is a verb that only holds others.
func verbGroup(name, short string, verbs ...*cobra.Command) *cobra.Command {
	group := &cobra.Command{
		Use: name, Short: short, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	group.AddCommand(verbs...)
	return withRole(harmless, group)
}

// withAdapter runs a verb whose first argument is a KIND.
func withAdapter(run func(cmd *cobra.Command, a adapter.Adapter, rest []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		vendor, ok := vendors.Find(args[0])
		if !ok {
			return fmt.Errorf("unknown kind %q; use %s", args[0], text.List(vendors.Kinds()))
		}
		return run(cmd, vendor.Adapter, args[1:])
	}
}

// untilSignalled is cancelled by the signals that ask a process to end. A
// closed stdout becomes a write error, so that the verb can finish its record.
func untilSignalled(cmd *cobra.Command) (context.Context, context.CancelFunc) {
	return signal.NotifyContext(cmd.Context(), endingSignals()...)
}

// untilUnhandled is [untilSignalled] for good, but it offers each SIGINT to handle first.
func untilUnhandled(cmd *cobra.Command, handle func() (handled bool)) context.Context {
	ctx, cancel := context.WithCancelCause(cmd.Context())
	received := make(chan os.Signal, 4)
	signal.Notify(received, endingSignals()...)
	go func() {
		for sig := range received {
			if sig != syscall.SIGINT || !handle() {
				cancel(fmt.Errorf("%v signal received", sig))
			}
		}
	}()
	return ctx
}

func endingSignals() []os.Signal {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	signals := []os.Signal{syscall.SIGINT, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	return signals
}

func inColor() bool {
	return terminal.Is(os.Stdout) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
}

func printJSON(w io.Writer, v any) error {
	data, err := json.Marshal(v, jsontext.WithIndent("  "), json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	if err == nil {
		_, err = w.Write(append(data, '\n'))
	}
	return err
}

// failsIf ends a verb that has printed what it found, unless the printing failed.
func failsIf(failed bool, printing error) error {
	if printing == nil && failed {
		return checkFailed
	}
	return printing
}

// alwaysJSON accepts --json on a verb that prints nothing else.
func alwaysJSON(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().Bool("json", false, "print JSON, which this verb always does")
	return cmd
}
