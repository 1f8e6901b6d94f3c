package batch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/store/record"
	"github.com/metaharness/metaharness/internal/world/scratch"
	"github.com/metaharness/metaharness/internal/world/workspace"
)

// work is an attempt under way: its setup, its agent and its check.
type work struct {
	*attempt
	run      run
	settings settings
	program  string
}

func (b *Batch) work(r run, a *attempt) work { return work{a, r, r.settings(), b.options.Program} }

// do calls paid once, as soon as the attempt can cost no more.
func (w work) do(ctx context.Context, paid func(cost float64)) (outcome, error) {
	source, failure := w.prepare(ctx)
	if failure == nil {
		failure = w.runAgent(ctx, source)
	}
	o := readOutcome(w.path(recordName))
	paid(w.charge(o))
	switch {
	case o.closed != nil:
		return o, w.judge(ctx, o)
	case ctx.Err() != nil:
		return o, w.settle(o, NotRun, "the batch was stopped", nil)
	}
	return o, w.settle(o, Errored, cmp.Or(failure, errors.New("the run left no sealed record")).Error(), nil)
}

// stage is where the setup runs, and later the check. Tools write their path
// into what they install, so the two get the same one.
func (w work) stage() string { return filepath.Join(w.stageRoot(), w.run.commit.Prefix) }

func (w work) stageRoot() string { return filepath.Join(w.Scratch, "stage") }

// prepare returns the folder of which the agent is to get a copy, if there is one.
func (w work) prepare(ctx context.Context) (source string, err error) {
	s := w.settings
	if s.has("workspace") {
		if source, err = realpath.Abs(w.run.suite.path(s.text("workspace"))); err != nil {
			return "", err
		}
	}
	if !s.has("ref") && !s.has("setup") && !s.wouldWorkInSuite() {
		return source, nil
	}
	if err := os.Mkdir(w.stageRoot(), 0o700); err != nil {
		return "", err
	}
	if s.has("ref") {
		err = w.run.commit.CheckOut(ctx, w.stageRoot())
	} else if source != "" {
		_, err = w.copyWorkspace(ctx, source, w.stage())
	}
	if err != nil || !s.has("setup") {
		return w.stage(), err
	}
	ended, err := w.command("setup", setupLog).run(ctx)
	if err == nil && ended.problem != "" {
		err = fmt.Errorf("%s; see %s", ended.problem, filepath.Join(w.folder, setupLog))
	}
	return w.stage(), err
}

// wouldWorkInSuite reports whether `run` would take its current folder, for want of another.
func (s settings) wouldWorkInSuite() bool {
	return s.text("hermetic") == "off" && !s.has("workspace") && !s.has("cwd") && !s.has("resume")
}

func (w work) copyWorkspace(ctx context.Context, from, to string) (*workspace.Workspace, error) {
	private, err := os.MkdirTemp(w.Scratch, "ledger-")
	if err != nil {
		return nil, err
	}
	return workspace.Create(ctx, workspace.Options{Source: from, Dir: to, Private: private})
}

func (w work) command(name, log string) command {
	return command{
		name: name, script: w.settings.text(name), dir: w.stage(), log: w.path(log), limit: w.settings.timeout(name + "-timeout"),
		trusted: name == "setup",
		env: slices.Concat(w.settings["env"].values, []string{
			"METAHARNESS_TASK=" + w.run.task.name, "METAHARNESS_VARIANT=" + w.run.variant.name,
			"METAHARNESS_SUITE=" + w.run.suite.dir, "METAHARNESS_RECORD=" + w.path(recordName),
		}),
	}
}

// judge gives a sealed record its verdict. If the check is interrupted there is
// none, and the next start goes on from here.
func (w work) judge(ctx context.Context, o outcome) error {
	status, detail := o.status(w.Grant.ration())
	if !status.Judged() || !w.settings.has("check") {
		return w.settle(o, status, detail, nil)
	}
	var ended ending
	note, err := w.stageFinished(ctx)
	if err == nil {
		ended, err = w.command("check", checkLog).run(ctx)
	}
	switch {
	case err != nil && ctx.Err() != nil:
		return nil
	case err != nil:
		return w.settle(o, Errored, "the check could not be run: "+err.Error(), nil)
	case ended.problem != "":
		return w.settle(o, Failed, joinClauses(ended.problem, detail, note), ended.code)
	}
	return w.settle(o, Passed, joinClauses(detail, note), ended.code)
}

func joinClauses(clauses ...string) string {
	return strings.Join(slices.DeleteFunc(clauses, func(clause string) bool { return clause == "" }), "; ")
}

// stageFinished copies the finished workspace to the stage, and the hidden files
// over it. The original stays as it is, for a check that has to start again.
func (w work) stageFinished(ctx context.Context) (note string, err error) {
	finished, source, err := workdir(w.path(recordName))
	if err != nil {
		return "", err
	}
	lost := !w.settings.has("cwd") && !isOwnFolder(finished)
	if lost || !w.hasScratch() {
		w.dropScratch()
		if err := w.newScratch(); err != nil {
			return "", err
		}
	}
	if lost {
		note = "the workspace was lost, and was rebuilt from the patch, without the agent's ignored files"
		if finished, err = w.rebuild(ctx, source); err != nil {
			return "", fmt.Errorf("rebuilding the lost workspace: %w", err)
		}
	}
	if err := errors.Join(scratch.Remove(w.stage()), os.MkdirAll(w.stage(), 0o700)); err != nil {
		return "", err
	}
	if err := workspace.Overlay(ctx, finished, w.stage(), false); err != nil || !w.settings.has("hidden") {
		return note, err
	}
	hidden, err := realpath.Abs(w.run.suite.path(w.settings.text("hidden")))
	if err != nil {
		return "", err
	}
	return note, workspace.Overlay(ctx, hidden, w.stage(), true)
}

func (w work) rebuild(ctx context.Context, recordedSource string) (string, error) {
	patch, err := os.ReadFile(filepath.Join(w.path(recordName), record.Patch))
	if err != nil {
		return "", err
	}
	source, err := w.prepare(ctx)
	if err != nil {
		return "", err
	}
	dir := filepath.Join(w.Scratch, "rebuilt")
	copied, err := w.copyWorkspace(ctx, cmp.Or(source, recordedSource), dir)
	if err != nil {
		return "", err
	}
	return dir, copied.Apply(ctx, patch)
}
