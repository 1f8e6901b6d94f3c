package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/store/record"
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
		err = errors.Join(err, r.keeper.Close(), scratch.Remove(parent))
	}()
	if r.req.KeepWorkspace {
		if parent, err = scratch.Temp("metaharness-workspace-"); err != nil {
			return err
		}
	}
	if r.plan, err = r.req.plan(r.keeper.Scratch.Scratch, filepath.Join(parent, "work")); err != nil {
		return err
	}
	r.masker, r.bounds = record.NewMasker(r.plan.Secrets()), newBounds(r.req, r.plan)
	if err := r.openGate(); err != nil {
		return err
	}
	if err := r.makeWorkspace(ctx); err != nil {
		return err
	}
	for _, file := range r.plan.Copies {
		if err := place(file); err != nil {
			return fmt.Errorf("filling the scratch folder: %w", err)
		}
	}
	if err := r.openRecord(); err != nil {
		return fmt.Errorf("starting the record: %w; free some space, or name another folder with --retain-dir", err)
	}
	if r.plan.HookLines {
		if r.hooks, err = hookline.Listen(r.plan.Scratch.Root); err != nil {
			return err
		}
	}
	command := keeper.Command{Argv: r.plan.Argv, Env: r.gate.Site.Env, Dir: r.plan.Workdir.Path, Secret: r.plan.Credential.Piped}
	if box := r.plan.Sandbox; box != nil {
		command.Argv, command.Sandboxed = slices.Concat(box.Argv, r.plan.Argv), true
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err := r.keeper.Launch(command); err != nil {
		return fmt.Errorf("starting the vendor: %w; `metaharness doctor %s` checks the binary", err, r.plan.Adapter)
	}
	r.gate.Prepare() // while the vendor starts, and not while it waits for a decision
	if command.Sandboxed {
		return r.enterSandbox()
	}
	return nil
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
