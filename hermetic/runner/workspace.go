package runner

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/metaharness/metaharness/internal/base/advice"
	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/base/xdg"
	"github.com/metaharness/metaharness/internal/store/record"
	"github.com/metaharness/metaharness/internal/world/workspace"
	"github.com/metaharness/metaharness/protocol"
)

func (r *Run) makeWorkspace(ctx context.Context) (err error) {
	workdir, private := r.req.workdir(r.workFolder), r.private("workspace")
	if !workdir.Scratch {
		return nil
	}
	if r.mirror != nil {
		if r.workspace, err = workspace.Track(ctx, r.workFolder, private); err != nil {
			return fmt.Errorf("taking note of the image's files: %w", err)
		}
		return nil
	}
	skip := r.ourFolders()
	if r.req.source != r.req.Workspace {
		skip = nil // the checkout lies within the keeper's folder
	}
	r.workspace, err = workspace.Create(ctx, workspace.Options{
		Source: workdir.Source, Seeds: r.req.Seeds, Dir: r.workFolder, SeenAt: workdir.Path,
		Private: private, Skip: skip, Environ: r.req.Environ,
	})
	if err != nil {
		return fmt.Errorf("making a copy of the workspace: %w", err)
	}
	r.plan.Warnings = append(r.plan.Warnings, copyWarnings(r.workspace)...)
	return nil
}

// ourFolders are no part of a workspace that they lie in.
func (r *Run) ourFolders() []string {
	folders := []string{r.keeper.Scratch.Root, filepath.Dir(r.workFolder), r.req.RetainDir}
	if r.req.Rerun != "" {
		folders = append(folders, r.req.Rerun)
	}
	for _, find := range []func(func(string) string) (string, error){xdg.State, xdg.Cache} {
		if dir, err := find(r.req.host.Getenv); err == nil {
			folders = append(folders, realpath.AbsOrAsIs(dir))
		}
	}
	return folders
}

func (r *Run) applyEarlierChanges(ctx context.Context) error {
	if r.req.Resume != "" && r.workspace != nil {
		if err := r.edit(ctx, func() error { return r.workspace.Apply(ctx, r.req.earlier.work.patch) }); err != nil {
			return fmt.Errorf("%w: that run's changes no longer fit the workspace; give --workspace a checkout as it was then: %w",
				advice.Flag("resume"), err)
		}
	}
	return nil
}

// copyWarnings say where a copy is not like its original.
func copyWarnings(w *workspace.Workspace) (warnings []protocol.Warning) {
	warn := func(code string, names []string, format string) {
		if len(names) > 0 {
			warnings = append(warnings, protocol.Warning{Code: code, Message: fmt.Sprintf(format, text.Some(names))})
		}
	}
	warn("WORKSPACE_INCOMPLETE", w.Unreadable, "the copy lacks what your user can't read: %s")
	warn("WORKSPACE_INCOMPLETE", w.BrokenLinks,
		"these links lead out of the workspace, so in the copy they lead nowhere: %s; "+
			"give --workspace a folder that also holds their targets")
	warn("WORKSPACE_TIED", w.OutwardLinks, "these links lead out of the copy, to your own files: %s; "+
		"a write through one is not in the patch, and with --sandbox its target needs --mount")
	warn("WORKSPACE_TIED", w.Tied, "these files hold the original's path, so what goes by them uses the original "+
		"and not the copy: %s; make the path relative, or have the agent install or build again")
	return warnings
}

func (r *Run) keptWorkspace() string {
	if r.req.KeepWorkspace {
		return r.workFolder
	}
	return ""
}

func (r *Run) retainChanges() error {
	if r.workspace == nil {
		return nil
	}
	// A Harbor task has one patch, when its last step is over.
	if r.mirrorIsWhole = r.pullImageFiles(); !r.mirrorIsWhole || r.req.harbor != nil {
		return nil
	}
	return r.keepPatch()
}

func (r *Run) keepPatch() error {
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
	if names := r.workspace.Unconverted; len(names) > 0 {
		r.warnOfPatch("your git's filter or encoding failed on " + text.Some(names) +
			", so the patch has the bytes on disk; if `git apply` refuses one, --exclude applies the rest")
	}
	if r.req.Check != "" && r.req.Grade != GradePatch {
		return nil // the check needs them where they are
	}
	return r.keepOmitted()
}

func (r *Run) omitted() (names []string) {
	for _, omitted := range r.workspace.Omitted {
		names = append(names, fmt.Sprintf("%s (%s)", omitted.Name, omitted.Why))
	}
	return names
}

func (r *Run) warnOfPatch(message string) {
	r.locked(func() { r.say(&protocol.Warning{Code: "PATCH_INCOMPLETE", Message: message}) })
}

// keepOmitted names the changes that the patch can't carry, and saves their files from the clean-up.
func (r *Run) keepOmitted() error {
	names := r.omitted()
	if len(names) == 0 {
		return nil
	}
	message, kept := "the patch leaves out "+text.Some(names), r.keptWorkspace()
	if kept == "" {
		kept = filepath.Join(filepath.Dir(r.keeper.Scratch.Root), "metaharness-omitted-"+r.plan.Run)
		if err := r.workspace.MoveOmitted(kept); err != nil {
			return fmt.Errorf("%s, and keeping that failed: %w%s", message, err, r.rescueWorkspace())
		}
	}
	if realpath.Exists(kept) {
		message += "; that is kept in " + kept
	}
	r.warnOfPatch(message)
	return nil
}

// rescueWorkspace keeps the agent's work when no patch could be made of it.
func (r *Run) rescueWorkspace() string {
	kept := r.keptWorkspace()
	if kept == "" {
		kept = filepath.Join(filepath.Dir(r.keeper.Scratch.Root), "metaharness-workspace-"+r.plan.Run)
		if os.Chmod(r.workFolder, 0o700) != nil || os.Rename(r.workFolder, kept) != nil {
			return ""
		}
	}
	return "; the agent's work is in " + kept
}
