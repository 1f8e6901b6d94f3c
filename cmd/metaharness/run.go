package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/conformance/model"
	"github.com/metaharness/metaharness/hermetic/runner"
	"github.com/metaharness/metaharness/internal/base/advice"
	"github.com/metaharness/metaharness/internal/base/hangup"
	"github.com/metaharness/metaharness/internal/base/terminal"
	"github.com/metaharness/metaharness/internal/base/textfile"
	"github.com/metaharness/metaharness/internal/vendors"
	"github.com/metaharness/metaharness/internal/view/watch"
	"github.com/metaharness/metaharness/protocol"
)

func runCommand() *cobra.Command {
	flags := &runFlags{}
	cmd := &cobra.Command{
		Use:   "run KIND",
		Short: "Run an agent, deciding every tool call before it runs",
		Long: `Run an agent, deciding every tool call before it runs.

Events go to stdout, commands come on stdin, and the exit code is the verdict:
  0  the controls held and the agent finished; a denied call is no failure
  1  an isolation check failed; the summary names it
  2  the run was refused, or metaharness itself failed
  3  the outcome is unknown: the agent left no result, or a check could not be made
  4  the run was ended, or the agent did not finish
  5  the agent finished, but its --check failed, or a condition of --fail-on was met`,
		Example: `  metaharness run claude --hermetic --install --model-script demo -p "Read the README, then run a command"
  metaharness run claude --hermetic --workspace . --allow file.edit,shell -p "Fix the failing test"`,
		ValidArgs: vendors.Kinds(),
		RunE: func(cmd *cobra.Command, args []string) error {
			args = flags.hermetic.takeValue(args)
			if len(args) > 1 {
				return fmt.Errorf(`unexpected argument %q; a prompt goes after -p, in quotes`, args[1])
			}
			if err := exactly(1)(cmd, args); err != nil {
				return err
			}
			err := withAdapter(flags.run)(cmd, args)
			if err != nil && flags.dryRun && flags.output == "jsonl" { // a program asks, as a batch does
				_ = printJSON(os.Stdout, advice.RefusalOf(err)) // stderr tells of it too
			}
			return err
		},
	}
	flags.register(cmd.Flags())
	return withRole(harmless, cmd)
}

func (f *runFlags) run(cmd *cobra.Command, a adapter.Adapter, _ []string) error {
	// The signals stay caught until the process exits, since its code must be the record's.
	ctx := untilUnhandled(cmd, f.interrupts.Press)
	err := f.runUntil(ctx, cmd.Flags(), a)
	if _, ended := errors.AsType[exitStatus](err); err == nil || ended || ctx.Err() == nil {
		return err
	}
	complain(fmt.Sprintf("the run was cancelled before the vendor started: %v", context.Cause(ctx)))
	return exitStatus(protocol.ExitUnfinished)
}

func (f *runFlags) runUntil(ctx context.Context, given *pflag.FlagSet, a adapter.Adapter) error {
	options, err := textfile.Until(ctx, func() (runner.Options, error) { return f.options(given) })
	if err != nil {
		return err
	}
	release, err := takeRecords(&options.Resume, &options.Regrade, &options.Rerun)
	if err != nil {
		return err
	}
	defer release()
	options.NeedsReader = true
	keepFromAgent(f.promptFile, f.ToolsFile)
	if err := f.spans.check(); err != nil {
		return err
	}
	if f.modelScript != "" {
		server, err := f.serveScript(ctx, &options)
		if err != nil {
			return err
		}
		defer server.Close()
	}
	if f.dryRun {
		plan, err := runner.Plan(ctx, a, options)
		if err != nil {
			return err
		}
		return printJSON(os.Stdout, plan)
	}
	start := f.serveWire
	asText := f.output == "text" || f.output == "auto" && terminal.Is(os.Stdout)
	if asText {
		start = f.showText
	}
	if options.ToolsFile != "" && (asText || isNullDevice(os.Stdin)) {
		return fmt.Errorf("%w needs a program that reads the events and answers on stdin; start the run from one, "+
			"with --output jsonl, or serve the tools with --mcp-config", advice.Flag("tools"))
	}
	result, err := start(ctx, a, options)
	if err != nil {
		return err
	}
	if result.LeftBehind != nil {
		complain(fmt.Sprintf("the scratch folder could not be removed (%v); remove it by hand", result.LeftBehind))
	}
	return exitStatus(result.ExitCode)
}

// keepFromAgent is for the files that a client hands over as descriptors, which every child would inherit.
func keepFromAgent(paths ...string) {
	for _, path := range paths {
		var descriptor int
		if _, err := fmt.Sscanf(path, "/dev/fd/%d", &descriptor); err == nil && descriptor > syscall.Stderr {
			syscall.CloseOnExec(descriptor)
		}
	}
}

// startRun collects garbage sooner once the copy is made: little of the rest lives long, and many runs may
// share a machine. A tape reads each request whole, which would then set off a collection.
func startRun(ctx context.Context, a adapter.Adapter, options runner.Options) (*runner.Run, error) {
	run, err := runner.Start(ctx, a, options)
	if os.Getenv("GOGC") == "" && !options.Tape && options.Rerun == "" {
		debug.SetGCPercent(30)
	}
	return run, err
}

func (f *runFlags) serveScript(ctx context.Context, options *runner.Options) (*model.Server, error) {
	if options.ModelEndpoint != "" {
		return nil, fmt.Errorf("%w is a model endpoint of its own; give it or --model-endpoint",
			advice.Flag("model-script"))
	}
	script, err := textfile.Until(ctx, func() (*model.Script, error) { return model.Load(f.modelScript) })
	if err != nil {
		return nil, fmt.Errorf("%w %w", advice.Flag("model-script"), err)
	}
	server, err := model.Serve(script, nil)
	if err != nil {
		return nil, err
	}
	options.ModelEndpoint = server.URL
	if options.Workspace+options.Rerun == "" {
		options.Seeds = script.Files
	}
	if options.Credentials == "" {
		options.Credentials = adapter.NoCredential
	}
	return server, nil
}

func (f *runFlags) serveWire(ctx context.Context, a adapter.Adapter, options runner.Options) (runner.Result, error) {
	if options.Decisions == protocol.DecideByAsking && isNullDevice(os.Stdin) {
		return runner.Result{}, fmt.Errorf("%w ask reads its answers from stdin, which is /dev/null; connect it to the program that decides, or use --decisions frame",
			advice.Flag("decisions"))
	}
	run, err := startWhileRead(ctx, a, options)
	if err != nil {
		return runner.Result{}, err
	}
	defer f.spans.follow(run)()
	signal.Ignore(syscall.SIGTTIN) // a background job's stdin then ends, instead of suspending the run
	result, err := run.Serve(os.Stdin, os.Stdout)
	if err != nil {
		tellUnread(result, err)
		return result, nil
	}
	if result.ExitCode != protocol.ExitOK && result.Detail != nil {
		complain(*result.Detail)
	}
	return result, nil
}

// startWhileRead ends a task's setup, which may take minutes, when the reader of the events goes away.
func startWhileRead(ctx context.Context, a adapter.Adapter, options runner.Options) (*runner.Run, error) {
	if options.Setup+options.Harbor == "" {
		return startRun(ctx, a, options)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	started := make(chan struct{})
	defer close(started)
	go func() {
		if hangup.Await(os.Stdout, started) {
			cancel(errReaderLeft)
		}
	}()
	run, err := startRun(ctx, a, options)
	if err != nil && errors.Is(context.Cause(ctx), errReaderLeft) {
		complain(err.Error())
		return nil, exitStatus(protocol.ExitUnfinished)
	}
	return run, err
}

var errReaderLeft = errors.New("the reader of the events went away")

// tellUnread says where the output is that its reader did not get.
func tellUnread(result runner.Result, cause error) {
	// stderr may be the very pipe that has stalled.
	said := make(chan struct{})
	go func() { complain(fmt.Sprintf("%v; the record is in %s", cause, result.RecordDir)); close(said) }()
	select {
	case <-said:
	case <-time.After(time.Second):
	}
}

func (f *runFlags) showText(ctx context.Context, a adapter.Adapter, options runner.Options) (runner.Result, error) {
	view := watch.View{Out: os.Stdout, Color: inColor(), Interrupts: &f.interrupts}
	asks := options.Decisions == protocol.DecideByAsking
	switch {
	case terminal.Is(os.Stdin) && (asks || options.Session || options.Enforce && terminal.InForeground()):
		view.Keyboard = os.Stdin
	case asks:
		tty, err := os.Open("/dev/tty")
		if err != nil {
			return runner.Result{}, errors.New("with text output, --decisions ask prompts on the terminal, and there is none; use --output jsonl and answer on stdin")
		}
		defer tty.Close()
		view.Keyboard = tty
	}
	options.Attended, view.Options, view.Scripted = view.Keyboard != nil, options, f.modelScript != ""
	run, err := startRun(ctx, a, options)
	if err != nil {
		return runner.Result{}, err
	}
	defer f.spans.follow(run)()
	if view.Keyboard == nil && !terminal.Is(os.Stdin) {
		go run.ReadCommands(os.Stdin)
	}
	result, shown := view.Show(ctx, run)
	if !shown {
		tellUnread(result, errors.New("the reader of the output went away or stalled"))
	}
	return result, nil
}

func isNullDevice(f *os.File) bool {
	info, err := f.Stat()
	null, nullErr := os.Stat(os.DevNull)
	return err != nil || nullErr == nil && os.SameFile(info, null)
}
