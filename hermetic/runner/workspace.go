package runner

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/metaharness/metaharness/internal/base/advice"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/base/xdg"
	"github.com/metaharness/metaharness/internal/store/record"
	"github.com/metaharness/metaharness/internal/world/workspace"
	"github.com/metaharness/metaharness/protocol"
)

func (r *Run) makeWorkspace(ctx context.Context) (err error) {
	workdir := r.plan.Workdir
	if !workdir.Scratch {
		return nil
	}
	skip := []string{filepath.Dir(workdir.Path), r.req.RetainDir}
	for _, find := range []func(func(string) string) (string, error){xdg.State, xdg.Cache} {
		if dir, err := find(r.req.host.Getenv); err == nil {
			skip = append(skip, resolved(dir))
		}
	}
	r.workspace, err = workspace.Create(ctx, workspace.Options{
		Source: workdir.Source, Seeds: r.req.Seeds, Dir: workdir.Path, Private: r.plan.Scratch.Root, Skip: skip,
	})
	if err != nil {
		return fmt.Errorf("making a copy of the workspace: %w", err)
	}
	if left := r.workspace.Unreadable; len(left) > 0 {
		r.plan.Warnings = append(r.plan.Warnings, protocol.Warning{Code: "WORKSPACE_INCOMPLETE", Message: "the copy lacks what your user can't read: " + text.Line(text.List(left), 500)})
	}
	if earlier := r.req.earlier; earlier != nil {
		if err := r.workspace.Apply(ctx, earlier.patch); err != nil {
			return fmt.Errorf("%w: that run's changes no longer fit the workspace; give --workspace a checkout as it was then: %w",
				advice.Flag("resume"), err)
		}
	}
	return nil
}

func (r *Run) keptWorkspace() string {
	if r.req.KeepWorkspace {
		return r.plan.Workdir.Path
	}
	return ""
}

func (r *Run) retainChanges() error {
	if r.workspace == nil {
		return nil
	}
	file, err := r.record.Add(record.Patch)
	if err == nil {
		patch, git := io.Pipe()
		defer patch.Close()
		go func() { git.CloseWithError(r.workspace.Patch(context.Background(), git)) }()
		// A masked line of context would keep the patch from applying.
		err = r.masker.Copy(file, patch, func(line []byte) bool { return len(line) > 0 && line[0] != '+' })
	}
	if err != nil {
		return fmt.Errorf("writing %s: %w%s", record.Patch, err, r.rescueWorkspace())
	}
	path := filepath.Join(r.record.Dir, record.Patch)
	if info, err := os.Stat(path); err == nil && info.Size() > 0 {
		r.result.Patch = path
	}
	return nil
}

// rescueWorkspace keeps the agent's work when no patch could be made of it.
func (r *Run) rescueWorkspace() string {
	kept := r.keptWorkspace()
	if kept == "" {
		kept = filepath.Join(filepath.Dir(r.plan.Scratch.Root), "metaharness-workspace-"+r.plan.Run)
		if os.Chmod(r.plan.Workdir.Path, 0o700) != nil || os.Rename(r.plan.Workdir.Path, kept) != nil {
			return ""
		}
	}
	return "; the agent's work is in " + kept
}
