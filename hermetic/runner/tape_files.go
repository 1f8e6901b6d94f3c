package runner

import (
	"cmp"
	"context"
	"fmt"

	"github.com/metaharness/metaharness/internal/base/advice"
	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/store/tape"
	"github.com/metaharness/metaharness/internal/world/origin"
	"github.com/metaharness/metaharness/internal/world/workspace"
	"github.com/metaharness/metaharness/protocol"
)

func (r *Run) originAt(dir string) origin.Folder {
	return origin.Folder{Dir: dir, Skip: r.ourFolders(), Environ: r.req.Environ, Mask: r.taping.mask}
}

// noteStart gives a rerun its parent's files, if it has those.
func (r *Run) noteStart(ctx context.Context) (files tape.Files, archive []byte) {
	req, dir := r.req, r.plan.Workdir.Original()
	switch {
	case req.taped != nil && req.taped.sameFiles:
		return req.taped.tape.Start.Files, req.taped.archive
	case dir == "" || req.Ref != "":
		return files, nil
	}
	files, archive = r.originAt(dir).Note(ctx)
	if files.Lost != "" {
		r.plan.Warnings = append(r.plan.Warnings, protocol.Warning{Code: "START_NOT_KEPT", Message: "the tape lacks the starting files, since " +
			files.Lost + "; a rerun will need --workspace with a folder that is as this one is now"})
	}
	return files, archive
}

// findTapedFiles refuses a start that can't be made again.
func (req *request) findTapedFiles(ctx context.Context, given Options) error {
	t := req.taped
	files := t.tape.Start.Files
	if req.Workspace = cmp.Or(req.Workspace, t.plan.Workdir.Original()); req.Workspace == "" {
		return nil
	}
	commit := cmp.Or(req.Ref, files.Commit)
	switch {
	case !realpath.IsFolder(req.Workspace):
		return fmt.Errorf("its workspace %s is gone; say where it is now with --workspace", req.Workspace)
	case given.Ref != "" && given.Ref != files.Commit:
		return nil
	case files.Lost != "" && given.Workspace == "":
		return fmt.Errorf("its starting files were not kept, since %s; give --workspace a folder that is as %s was then", files.Lost, req.Workspace)
	case files.Lost != "":
		t.warn("START_UNCHECKED", "the tape lacks the starting files, so the rerun takes "+req.Workspace+" as it is")
		return nil
	}
	if t.sameFiles = files.Digest != ""; commit == "" {
		return nil
	}
	var err error
	if req.commit, err = workspace.FindCommit(ctx, realpath.AbsOrAsIs(req.Workspace), commit); err != nil {
		return fmt.Errorf("its starting commit %s is gone from %s; fetch it, or give --workspace a clone that has it", commit, req.Workspace)
	}
	return nil
}

// checkOutCommit gives a rerun the past and the branch that the taped agent saw. A task's ref comes with neither.
func (req *request) checkOutCommit(ctx context.Context, dir string) error {
	if t := req.taped; t != nil && t.sameFiles {
		return req.commit.CheckOutOn(ctx, dir, workspace.Branch(t.tape.Start.Files.Branch))
	}
	return req.commit.CheckOut(ctx, dir)
}

// restoreStart brings the taped run's files back, unless the workspace still has them.
func (r *Run) restoreStart(ctx context.Context) error {
	req, t := r.req, r.req.taped
	if t == nil || !t.sameFiles {
		return nil
	}
	files, folder := t.tape.Start.Files, r.originAt(req.Workspace)
	if req.Ref == "" {
		if now, _ := folder.Note(ctx); origin.Same(files, now) {
			return nil
		}
		req.Ref, req.source = files.Commit, r.private("start")
		if req.Ref != "" {
			t.warn("START_REBUILT", "the workspace has changed since the taped run, so the rerun starts from that run's commit and "+
				"uncommitted files; those that git ignores are as they are now")
			if err := r.checkOut(ctx); err != nil {
				return err
			}
		}
	}
	if err := folder.Restore(ctx, req.source, files, t.archive); err != nil {
		return fmt.Errorf("%w: bringing the starting files back: %w", advice.Flag("rerun"), err)
	}
	r.surveyAgain(ctx)
	return nil
}
