package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/store/record"
	"github.com/metaharness/metaharness/internal/world"
	"github.com/metaharness/metaharness/internal/world/hookline"
	"github.com/metaharness/metaharness/internal/world/keeper"
	"github.com/metaharness/metaharness/internal/world/scratch"
)

// launch makes what the plan needs and starts the vendor. On an error it
// leaves nothing behind.
func (r *Run) launch(ctx context.Context) (err error) {
	if r.keeper, err = keeper.Start(); err != nil {
		return err
	}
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
		r.world.Close()
		err = errors.Join(err, r.keeper.Close(), scratch.Remove(parent))
	}()
	if r.req.KeepWorkspace {
		if parent, err = scratch.Temp("metaharness-workspace-"); err != nil {
			return err
		}
	}
	r.workFolder = filepath.Join(parent, "work")
	for _, step := range []func(context.Context) error{r.makePlan, r.makeWorkspace, r.fillScratch, r.enterWorld, r.startVendor} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (r *Run) makePlan(ctx context.Context) (err error) {
	folder := r.keeper.Scratch.Scratch
	if r.req.Image != "" {
		if folder, err = r.openContainer(ctx); err != nil {
			return err
		}
	}
	if r.plan, err = r.req.plan(folder, r.workFolder); err != nil {
		return err
	}
	if r.req.Image != "" {
		r.settleIn()
	}
	r.masker = record.NewMasker(r.plan.Secrets())
	return r.openGate()
}

func (r *Run) fillScratch(context.Context) (err error) {
	for _, file := range r.plan.Copies {
		if err := place(file); err != nil {
			return fmt.Errorf("filling the scratch folder: %w", err)
		}
	}
	if err := r.openRecord(); err != nil {
		return fmt.Errorf("starting the record: %w; free some space, or name another folder with --retain-dir", err)
	}
	if r.plan.HookLines {
		r.hooks, err = hookline.Listen(r.plan.Scratch.Root)
	}
	return err
}

// enterWorld makes the world ready for its first command.
func (r *Run) enterWorld(ctx context.Context) error {
	if r.req.confined() && r.confined == nil {
		if err := r.openSandbox(ctx); err != nil {
			return err
		}
	}
	r.world.Lend()
	r.bounds, r.gate.Site.Files = newBounds(r.req, r.plan, r.world.Files()), r.world.Files().FS
	if r.confined == nil {
		return nil
	}
	return r.probeAndConnect()
}

func (r *Run) environ() []string { return r.gate.Site.Env }

func (r *Run) startVendor(ctx context.Context) (err error) {
	if r.req.Image != "" {
		err = r.checkPrograms()
	}
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return err
	}
	command := keeper.Command{Argv: r.plan.Argv, Env: r.environ(), Dir: r.plan.Workdir.Path, Secret: r.plan.Credential.Piped}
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

// removeSpentCopies takes the files that the vendor has read for good out of its shell's reach.
func (r *Run) removeSpentCopies() {
	for _, file := range r.plan.Copies {
		if file.ReadOnce {
			_ = os.Remove(file.To) // else it goes with the scratch folder
		}
	}
}

func place(file adapter.Copy) error {
	if err := os.MkdirAll(filepath.Dir(file.To), 0o700); err != nil {
		return err
	}
	if file.Link {
		return os.Symlink(file.From, file.To)
	}
	return os.WriteFile(file.To, file.Content, 0o600)
}

func (r *Run) openRecord() (err error) {
	if r.record, err = record.Create(r.req.RetainDir); err != nil {
		return err
	}
	var errs [4]error
	var planFile *record.File
	planFile, errs[0] = r.record.Add(record.Plan)
	r.events, errs[1] = r.record.Add(record.Events)
	r.transcript, errs[2] = r.record.Add(record.Transcript)
	r.stderr, errs[3] = r.record.Add(record.Stderr)
	if err := cmp.Or(errs[:]...); err != nil {
		return err
	}
	plan, err := json.Marshal(r.plan, jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true))
	if err == nil {
		plan, _ = r.masker.Mask(append(plan, '\n'))
		_, err = planFile.Write(plan)
	}
	return err
}
