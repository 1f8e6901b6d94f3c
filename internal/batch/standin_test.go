package batch

import (
	"cmp"
	"context"
	"errors"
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
	"github.com/metaharness/metaharness/internal/dev/testkit"
	"github.com/metaharness/metaharness/internal/store/record"
	"github.com/metaharness/metaharness/internal/world/workspace"
	"github.com/metaharness/metaharness/protocol"
)

// The test binary also plays `metaharness run`, and a batch that can be killed.
func TestMain(m *testing.M) {
	switch {
	case len(os.Args) > 1 && os.Args[1] == "run":
		playRun(os.Args[3:])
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
	for _, name := range []string{"prompt", "hermetic", "model", "decisions", "output", "retain-dir", "ref", "setup", "solution", "check", "grade", "regrade", "image", "otlp-endpoint"} {
		set.String(name, "", "")
	}
	for _, name := range []string{"prompt-file", "workspace", "cwd", "model-script", "hidden", "harbor", "vendor-bin"} {
		set.String(name, "", "`PATH`")
	}
	set.StringArray("context", nil, "`FILE`")
	set.StringArray("env", nil, "")
	set.StringArray("task-env", nil, "")
	set.StringSlice("task-allow-host", nil, "")
	set.Duration("check-timeout", 0, "")
	set.StringSlice("allow", nil, "")
	set.Int("max-turns", 0, "")
	set.Float64("max-budget-usd", 0, "")
	set.Duration("timeout", 0, "")
	set.Bool("sandbox", false, "")
	set.Bool("dry-run", false, "")
	return set
}

// A standIn plays `metaharness run`. Its prompt is a shell script, which prints how the run ends and what it cost.
type standIn struct {
	*pflag.FlagSet
	record *record.Record
	work   string
}

func (s standIn) flag(name string) string { return s.Lookup(name).Value.String() }

func playRun(args []string) {
	s := standIn{FlagSet: someRunFlags()}
	must(s.Parse(args))
	if s.flag("model") == "refused" {
		refusal := fmt.Errorf("%w: no such model", advice.Flag("model"))
		must(writeLine(os.Stdout, advice.RefusalOf(refusal)))
		must(refusal)
	}
	if s.Changed("dry-run") {
		return
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	signal.Ignore(syscall.SIGPIPE)
	var err error
	s.record, err = record.Create(s.flag("retain-dir"))
	must(err)
	s.work = filepath.Join(cmp.Or(s.flag("regrade"), s.record.Dir), "..", "work")
	must(os.MkdirAll(s.work, 0o700))
	s.put(record.Plan, struct{}{})

	how, cost := s.agent(ctx)
	payloads := endingEvents(how, cost)
	events, err := s.record.Add(record.Events)
	must(err)
	for _, payload := range payloads[:len(payloads)-1] {
		must(writeLine(events, protocol.Event{Payload: payload}))
	}
	closed := payloads[len(payloads)-1].(*protocol.StreamClosed)
	if how == "unsealed" {
		return
	}
	if s.Changed("check") && closed.Floor.Verdict == protocol.OK && (closed.Reason == protocol.Completed || how == "limit") {
		s.put(record.Agent, record.AgentEnd{Format: record.AgentFormat, Closed: closed})
		must(s.record.Checkpoint())
		closed.Grade = s.check(ctx)
	}
	must(writeLine(events, protocol.Event{Payload: closed}))
	_, err = s.record.Seal()
	must(err)
}

func (s standIn) put(name string, content any) {
	must(s.record.Put(name, func(w io.Writer) error { return writeLine(w, content) }))
}

func (s standIn) sh(ctx context.Context, dir, script string) (string, error) {
	suite, _ := os.Getwd()
	cmd := exec.CommandContext(ctx, "sh", "-ec", script)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "SUITE="+suite, "BUDGET="+s.flag("max-budget-usd"), "RUN="+strconv.Itoa(os.Getpid()))
	cmd.WaitDelay = 100 * time.Millisecond
	said, err := cmd.Output()
	return strings.TrimSpace(string(said)), err
}

func (s standIn) agent(ctx context.Context) (how, cost string) {
	if s.Changed("regrade") {
		return "done", ""
	}
	prompt, _ := io.ReadAll(os.Stdin)
	said := "refused"
	if _, err := s.sh(ctx, s.work, s.flag("setup")); err == nil {
		said, _ = s.sh(ctx, s.work, cmp.Or(s.flag("solution"), string(prompt)))
	}
	switch {
	case ctx.Err() != nil:
		return "killed", ""
	case said == "crash":
		panic("its last words")
	}
	how, cost, _ = strings.Cut(said, " ")
	return how, cost
}

func (s standIn) check(ctx context.Context) *protocol.Grade {
	copied := filepath.Join(s.record.Dir, "..", "checked")
	must(workspace.Copy(context.Background(), s.work, copied))
	_, err := s.sh(ctx, copied, s.flag("check"))
	failure, _ := errors.AsType[*exec.ExitError](err)
	switch {
	case err == nil:
		return &protocol.Grade{Status: protocol.GradePassed, Score: new(1.0), CheckExitCode: new(0)}
	case ctx.Err() != nil:
		return &protocol.Grade{Status: protocol.GradeInterrupted}
	case failure.ExitCode() == 127:
		return &protocol.Grade{Status: protocol.GradeError, Detail: "no such program"}
	}
	return &protocol.Grade{Status: protocol.GradeFailed, Score: new(0.0), CheckExitCode: new(failure.ExitCode())}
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
	case "refused":
		end(protocol.ExitRefused, protocol.Errored)
	case "condition":
		end(protocol.ExitCondition, protocol.Completed)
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
func (unwatched) Preparing(string)             {}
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

func (f fixture) write(name, content string) {
	testkit.Write(f, f.path(name), content)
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
	testkit.Must(f, err)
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
