package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/store/record"
	"github.com/metaharness/metaharness/internal/world"
	"github.com/metaharness/metaharness/internal/world/hookline"
	"github.com/metaharness/metaharness/internal/world/keeper"
	"github.com/metaharness/metaharness/internal/world/scratch"
)

// prepare checks the options while the keeper gets ready, which takes about as long.
func prepare(ctx context.Context, a adapter.Adapter, options Options) (*request, *keeper.Keeper, error) {
	holder, noKeeper := keeper.Start()
	req, err := newRequest(ctx, a, options)
	if err == nil {
		err = req.findImage(ctx)
	}
	if err != nil && holder != nil {
		return nil, nil, errors.Join(err, holder.Close())
	}
	return req, holder, cmp.Or(err, noKeeper)
}

// launch makes what the plan needs and starts the vendor. On an error it
// leaves nothing behind.
func (r *Run) launch(ctx context.Context) (err error) {
	r.world = world.Host(r.keeper)
	// A workspace that is to be kept lies outside the keeper's reach.
	parent := r.keeper.Scratch.Root
	defer func() {
		if err == nil {
			return
		}
		if r.record != nil {
			r.record.Discard()
		}
		r.stopListening()
		if r.gate != nil {
			r.gate.Close()
		}
		err = errors.Join(err, r.cleanUp(), scratch.Remove(parent))
	}()
	if r.req.KeepWorkspace {
		if parent, err = scratch.Temp("metaharness-workspace-"); err != nil {
			return err
		}
	}
	r.workFolder = filepath.Join(parent, "work")
	err = inTurn(ctx, r.checkOut, r.readyTape, r.makePlan, r.makeWorkspace, r.fillScratch, r.startTape, r.fillHome, r.enterWorld, r.setUp)
	if failed, ok := errors.AsType[setupError](err); ok {
		r.setupFailure, r.refusal = failed, failed
		return r.writePlan(ctx)
	}
	if err != nil {
		return err
	}
	return inTurn(ctx, r.afterSetup, r.remember, r.applyEarlierChanges, r.writePlan, r.startVendor)
}

func inTurn(ctx context.Context, steps ...func(context.Context) error) error {
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

// firstFolders are shown to a run's first world.
func (req *request) firstFolders() []string {
	if req.Regrade != "" {
		return req.foldersFor(req.Setup, req.Check)
	}
	return req.foldersFor(req.Setup, req.Solution)
}

// sharedFolder is the part of the keeper's folder that a container sees.
func (r *Run) sharedFolder() string { return filepath.Join(r.keeper.Scratch.Root, "shared") }

// makePlan opens a container first, since the plan depends on what is in the image.
func (r *Run) makePlan(ctx context.Context) (err error) {
	r.folder = r.keeper.Scratch.Scratch
	if r.req.Image != "" {
		r.folder = scratch.Layout(r.sharedFolder())
		preview, err := r.req.preview()
		if err = cmp.Or(err, makeFolders(r.writtenFolders()...)); err != nil {
			return err
		}
		if err := r.openContainer(ctx, preview, "", r.req.firstFolders()); err != nil {
			return err
		}
	} else if r.req.given() {
		if err := makeFolders(r.writtenFolders()...); err != nil {
			return err
		}
	}
	if r.mirror != nil {
		r.req.source = r.workFolder
		r.surveyAgain(ctx)
	}
	if r.plan, err = r.planVendor(); err != nil {
		return err
	}
	r.masker = record.NewMasker(r.plan.Secrets())
	return r.openGate()
}

func (r *Run) fillScratch(context.Context) (err error) {
	if err := r.place(r.plan.Copies); err != nil {
		return err
	}
	if err := r.openRecord(); err != nil {
		return unwritten("starting the record", err)
	}
	if r.plan.HookLines {
		r.hooks, err = hookline.Listen(r.plan.Scratch.Root)
	}
	return err
}

// enterWorld makes the world ready for its first command.
func (r *Run) enterWorld(ctx context.Context) (err error) {
	folders := r.req.firstFolders()
	switch {
	case r.confined != nil || !r.req.Sandbox:
	case folders != nil || r.req.agentless():
		err = r.reopenForScripts(ctx, "", folders)
	default:
		err = r.openSandbox(ctx, r.plan)
	}
	if err != nil || folders != nil { // then the agent gets another
		return err
	}
	return r.probe()
}

func (r *Run) environ() []string { return newSite(r.req, r.plan).Env }

func (r *Run) startVendor(ctx context.Context) (err error) {
	if r.req.agentless() {
		return nil
	}
	r.world.Lend()
	r.bounds, r.gate.Site.Files = newBounds(r.req, r.plan, r.world.Files()), r.world.Files().FS
	if r.req.Image != "" {
		err = r.checkPrograms()
	}
	if err = cmp.Or(err, r.connect(r.confined, r.plan, r.req.hosts, r.egressRefused), r.connectOnHost(), ctx.Err()); err != nil {
		return err
	}
	command := keeper.Command{
		Argv: r.plan.Argv, Env: r.environ(), Dir: r.plan.Workdir.Path, Secret: r.plan.Credential.Piped,
		Lasting: r.req.Grade == GradeWorld,
	}
	r.vendor, err = r.world.Launch(command)
	switch {
	case err == nil:
		r.gate.Prepare() // while the vendor starts, and not while it waits for a decision
		return nil
	case r.req.Image != "":
		return r.whyNotStarted(err)
	case r.req.Sandbox:
		return fmt.Errorf("starting the vendor in the sandbox: %w; one that is more than one file needs --mount for the rest", err)
	}
	return fmt.Errorf("starting the vendor: %w; `metaharness doctor %s` checks the binary", err, r.plan.Adapter)
}

// orCancelled keeps a step that was cut short from passing for the cause.
func orCancelled(ctx context.Context, err error) error {
	if ctx.Err() == nil {
		return err
	}
	return fmt.Errorf("the run was cancelled before the vendor started: %w", context.Cause(ctx))
}

func (r *Run) openRecord() (err error) {
	if r.record, err = record.Create(r.req.RetainDir); err != nil {
		return err
	}
	var errs [3]error
	r.events, errs[0] = r.record.Add(record.Events)
	r.transcript, errs[1] = r.record.Add(record.Transcript)
	r.stderr, errs[2] = r.record.Add(record.Stderr)
	return cmp.Or(errs[:]...)
}

func (r *Run) writePlan(context.Context) error {
	err := r.keepJSON(record.Plan, r.plan)
	if r.req.given() {
		task := storedTask{Format: taskFormat, Task: r.req.Task}
		if r.req.Regrade != "" {
			task.Regrades = r.req.earlier.id
		}
		err = cmp.Or(err, r.keepJSON(record.Task, task))
	}
	if err != nil {
		return unwritten("starting the record", err)
	}
	return nil
}
