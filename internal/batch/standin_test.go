package batch

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/spf13/pflag"

	"github.com/metaharness/metaharness/internal/base/advice"
	"github.com/metaharness/metaharness/internal/store/record"
	"github.com/metaharness/metaharness/internal/world/workspace"
	"github.com/metaharness/metaharness/protocol"
)

// The test binary also plays `metaharness run`, and a batch that can be killed.
func TestMain(m *testing.M) {
	switch {
	case len(os.Args) > 1 && os.Args[1] == "run":
		standIn(os.Args[3:])
	case len(os.Args) > 1 && os.Args[1] == "batch":
		_, err := carryOutSuite(context.Background(), os.Args[2], Options{Jobs: 2})
		must(err)
	default:
		os.Exit(m.Run())
	}
	syscall.Exit(0)
}

func must(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "metaharness:", err)
		syscall.Exit(2)
	}
}

func someRunFlags() *pflag.FlagSet {
	set := pflag.NewFlagSet("run", pflag.ContinueOnError)
	for _, name := range []string{"prompt", "hermetic", "model", "decisions", "output", "retain-dir"} {
		set.String(name, "", "")
	}
	for _, name := range []string{"prompt-file", "workspace", "cwd", "model-script"} {
		set.String(name, "", "`PATH`")
	}
	set.StringArray("context", nil, "`FILE`")
	set.StringArray("env", nil, "")
	set.StringSlice("allow", nil, "")
	set.Int("max-turns", 0, "")
	set.Float64("max-budget-usd", 0, "")
	set.Duration("timeout", 0, "")
	set.Bool("keep-workspace", false, "")
	set.Bool("dry-run", false, "")
	return set
}

// standIn runs the prompt as a shell script in a copy of the workspace. What it
// prints says how the run ends, and what it cost.
func standIn(args []string) {
	set := someRunFlags()
	must(set.Parse(args))
	flag := func(name string) string { return set.Lookup(name).Value.String() }
	if flag("model") == "refused" {
		refusal := fmt.Errorf("%w: no such model", advice.Flag("model"))
		must(writeLine(os.Stdout, advice.RefusalOf(refusal)))
		must(refusal)
	}
	if set.Changed("dry-run") {
		return
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	signal.Ignore(syscall.SIGPIPE)
	suite, _ := os.Getwd()
	prompt, _ := io.ReadAll(os.Stdin)
	work, err := os.MkdirTemp("", "work")
	must(err)
	if !set.Changed("keep-workspace") {
		defer os.RemoveAll(work)
	}
	if flag("workspace") != "" {
		must(workspace.Overlay(context.Background(), flag("workspace"), work, false))
	}
	kept, err := record.Create(flag("retain-dir"))
	must(err)
	add := func(name string) *record.File {
		file, err := kept.Add(name)
		must(err)
		return file
	}
	fmt.Fprintf(add(record.Plan), `{"workdir":{"path":%q}}`, work)
	events := add(record.Events)

	agent := exec.CommandContext(ctx, "sh", "-c", string(prompt))
	agent.Dir, agent.Env = work, append(os.Environ(), "SUITE="+suite, "BUDGET="+flag("max-budget-usd"), "RECORD="+kept.Dir)
	agent.WaitDelay = 100 * time.Millisecond
	said, _ := agent.Output()
	how, cost, _ := strings.Cut(strings.TrimSpace(string(said)), " ")
	if ctx.Err() != nil {
		how = "killed"
	}
	if how == "crash" {
		panic("its last words")
	}
	for _, payload := range endingEvents(how, cost) {
		must(writeLine(events, protocol.Event{Payload: payload}))
	}
	patch, _ := os.ReadFile(filepath.Join(work, "the.patch"))
	_, _ = add(record.Patch).Write(patch)
	if how != "unsealed" {
		_, err = kept.Seal()
		must(err)
	}
}

func endingEvents(how, cost string) []protocol.EventPayload {
	ended := &protocol.SessionEnded{}
	if usd, err := strconv.ParseFloat(cost, 64); err == nil {
		ended.TotalCostUSD = &usd
	}
	closed := &protocol.StreamClosed{Reason: protocol.Completed, Floor: &protocol.Floor{Verdict: protocol.OK}}
	events := []protocol.EventPayload{&protocol.Usage{}}
	end := func(code int, reason protocol.CloseReason) {
		closed.ExitCode, closed.Reason, closed.Detail = code, reason, &how
	}
	switch how {
	case "denied":
		events = append(events, &protocol.ToolDecided{Decision: protocol.Deny("no")})
	case "429", "500":
		ended.APIErrorStatus = &how
		end(protocol.ExitUnfinished, protocol.Errored)
	case "stalled":
		events = append(events, &protocol.Warning{Code: "API_RETRY", Message: "the model's API answered 500"})
		end(protocol.ExitUnfinished, protocol.Budget)
	case "limit":
		end(protocol.ExitUnfinished, protocol.Budget)
	case "killed":
		end(protocol.ExitUnfinished, protocol.Killed)
	case "died":
		end(protocol.ExitUnknown, protocol.Errored)
	case "gap":
		closed.Floor.Verdict = protocol.Gap
		end(protocol.ExitGap, protocol.Completed)
	case "unk":
		closed.Floor.Verdict = protocol.Unknown
		end(protocol.ExitUnknown, protocol.Completed)
	}
	return append(events, ended, closed)
}

type unwatched struct{}

func (unwatched) Ended(Result)                 {}
func (unwatched) Paused(Result, time.Duration) {}

var testVocabulary = Vocabulary{Kinds: []string{"claude", "codex"}, Flags: someRunFlags}

func openSuite(ctx context.Context, dir string, o Options) (*Batch, error) {
	suite, err := Load(filepath.Join(dir, "suite.yaml"), testVocabulary)
	if err != nil {
		return nil, err
	}
	if o.Out == "" {
		o.Out = filepath.Join(dir, "out")
	}
	o.Jobs, o.Repeat, o.Backoff = max(o.Jobs, 1), max(o.Repeat, 1), time.Millisecond
	return Open(ctx, suite, o)
}

func carryOutSuite(ctx context.Context, dir string, o Options) ([]Result, error) {
	b, err := openSuite(ctx, dir, o)
	if err != nil {
		return nil, err
	}
	defer b.Close()
	return b.Run(ctx, unwatched{})
}

// A fixture is a suite's folder.
type fixture struct {
	*testing.T
	dir string
}

func newFixture(t *testing.T, suite string) fixture {
	f := fixture{t, t.TempDir()}
	f.write("suite.yaml", suite)
	return f
}

func (f fixture) path(name string) string { return filepath.Join(f.dir, name) }

func (f fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f fixture) write(name, content string) {
	f.Helper()
	f.must(os.MkdirAll(filepath.Dir(f.path(name)), 0o700))
	f.must(os.WriteFile(f.path(name), []byte(content), 0o600))
}

func (f fixture) read(name string) string {
	content, _ := os.ReadFile(f.path(name))
	return string(content)
}

func (f fixture) sh(script string) {
	f.Helper()
	cmd := exec.CommandContext(f.Context(), "sh", "-ec", script)
	cmd.Dir, cmd.Env = f.dir, []string{
		"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=a", "GIT_AUTHOR_EMAIL=a@example.invalid", "GIT_COMMITTER_NAME=a", "GIT_COMMITTER_EMAIL=a@example.invalid",
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		f.Fatalf("%s: %v\n%s", script, err, out)
	}
}

func (f fixture) run(o Options) []Result {
	f.Helper()
	results, err := carryOutSuite(f.Context(), f.dir, o)
	f.must(err)
	return results
}

func (f fixture) want(results []Result, statuses ...Status) {
	f.Helper()
	if len(results) != len(statuses) {
		f.Fatalf("%d results, want %d", len(results), len(statuses))
	}
	for i, r := range results {
		if r.Status != statuses[i] {
			f.Errorf("%s is %s, want %s\n%s", r.describe(), r.Status, statuses[i], tailOf(r.CheckLog, 1000))
		}
	}
}

func (f fixture) await(what string, done func() bool) {
	f.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !done(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			f.Fatalf("still waiting for %s", what)
		}
	}
}
