package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/store/record"
	"github.com/metaharness/metaharness/internal/world/grade"
	"github.com/metaharness/metaharness/internal/world/workspace"
	"github.com/metaharness/metaharness/protocol"
)

// before is the world as the setup left it, for a check that is to see only the patch.
type before struct {
	// serves says that the setup left processes. They can't be copied, so it will run again.
	serves bool
	image  string            // has the container's own files
	copies map[string]string // by folder
}

// A setupError is a setup that failed. Its run has a record, for the output.
type setupError struct{ error }

// checkOut gives a run with a ref the folder that its workspace is a copy of.
func (r *Run) checkOut(ctx context.Context) error {
	req := r.req
	if req.source = req.Workspace; req.Ref == "" {
		return nil
	}
	root := r.private("checkout")
	if err := errors.Join(os.Mkdir(root, 0o700), req.checkOutCommit(ctx, root)); err != nil {
		return flagError("ref", err)
	}
	req.source = filepath.Join(root, req.commit.Prefix)
	r.surveyAgain(ctx)
	return nil
}

// private names a new place in the keeper's folder, which no confined command sees.
func (r *Run) private(name string) string {
	r.privates++
	return filepath.Join(r.keeper.Scratch.Root, name+"-"+strconv.Itoa(r.privates))
}

// surveyAgain is for a workspace whose instruction files are not those that were first looked at.
func (r *Run) surveyAgain(ctx context.Context) {
	if r.req.Stock && !r.req.agentless() {
		r.req.host.Found = r.req.survey(ctx).Found
	}
}

// setUp runs the setup, and makes what it left the start of the patch.
func (r *Run) setUp(ctx context.Context) error {
	if r.req.harbor != nil {
		if err := r.prepareStep(ctx); err != nil {
			return err
		}
		return r.workspace.Rebase(ctx)
	}
	if r.req.Setup != "" {
		env := []string{"METAHARNESS_RECORD=" + r.record.Dir}
		end, err := r.runScript(ctx, script{name: "setup", text: r.req.Setup, limit: r.req.SetupTimeout, env: env, lasting: true})
		if err != nil {
			return err
		}
		if end.problem != "" {
			return r.setupFailed(end.problem, end.output)
		}
		r.before.serves = end.left
		if err := r.pull(ctx); err != nil {
			return err
		}
	}
	if r.req.Setup != "" || r.req.given() && r.workspace != nil && r.req.source == "" {
		return r.workspace.Rebase(ctx)
	}
	return nil
}

func (r *Run) setupFailed(problem string, printed []byte) error {
	return setupError{fmt.Errorf("%s; see %s", withReason(problem, lastLineOf(printed)), filepath.Join(r.record.Dir, record.SetupLog))}
}

func lastLineOf(printed []byte) string {
	var said text.Tail
	_, _ = said.Write(printed) // it takes all
	return said.LastLine()
}

// afterSetup gives the agent a world that lacks what only the setup was shown, and
// a plan that has the instruction files which the setup made.
func (r *Run) afterSetup(ctx context.Context) (err error) {
	req := r.req
	if req.Setup+req.Harbor == "" || req.agentless() {
		return nil
	}
	reopens := req.foldersFor(req.Setup) != nil
	if req.Stock {
		source, was := req.source, r.plan
		req.source = r.workFolder
		r.surveyAgain(ctx)
		r.plan, err = r.planVendor()
		if req.source = source; err != nil {
			return err
		}
		r.plan.Warnings = append(r.plan.Warnings, copyWarnings(r.workspace)...)
		reopens = reopens || req.Sandbox && req.Image == "" && !slices.Equal(was.Sandbox.Argv, r.plan.Sandbox.Argv)
		if err := r.place(r.plan.Copies); err != nil {
			return err
		}
	}
	if !reopens {
		return nil
	}
	if r.before.serves {
		r.before.serves = false
		r.plan.Warnings = append(r.plan.Warnings, protocol.Warning{Code: "SETUP_PROCESSES_ENDED", Message: "the agent's world is not quite the " +
			"setup's, which had a folder of --task-env or other instruction files, so the processes that the setup left have ended"})
	}
	if r.before.image, err = r.saveImage(ctx); err != nil {
		return err
	}
	if err := r.reopen(ctx, r.plan, r.before.image, nil); err != nil {
		return err
	}
	return r.probe()
}

// remember keeps what the check will need of the time before the agent.
func (r *Run) remember(ctx context.Context) (err error) {
	req := r.req
	if req.Check == "" {
		return nil
	}
	if err := req.restorer.Keep(ctx, cmp.Or(req.Cwd, r.workFolder), r.private("restored")); err != nil {
		return fmt.Errorf("keeping the files that are to be put back: %w", err)
	}
	if req.Hidden != "" && !req.confined() && !req.agentless() {
		r.lookout = grade.NewLookout(req.Hidden, r.plan.Workdir.Path)
	}
	if req.Grade != GradePatch || req.Regrade != "" || r.before.serves {
		return nil
	}
	if req.Setup != "" && r.before.image == "" {
		if r.before.image, err = r.saveImage(ctx); err != nil {
			return err
		}
	}
	r.before.copies = map[string]string{}
	for _, dir := range r.writtenFolders() {
		if dir != r.workFolder || r.mirror == nil {
			r.before.copies[dir] = r.private("before")
			err = cmp.Or(err, workspace.Copy(ctx, dir, r.before.copies[dir]))
		}
	}
	return err
}

// writtenFolders are those of ours that a world's commands write.
func (r *Run) writtenFolders() []string {
	return []string{r.workFolder, r.folder.Home, r.folder.Tmp, worldTmp(r.folder)}
}

// rewind opens the world again as the setup left it, at the same paths.
func (r *Run) rewind(ctx context.Context, folders []string) error {
	r.closeWorld()
	for _, dir := range r.writtenFolders() {
		aside, err := r.setAside(dir)
		if dir == r.workFolder {
			r.agentsWork = aside
		}
		if saved := r.before.copies[dir]; saved != "" && err == nil {
			err = os.Rename(saved, dir)
		} else if err == nil {
			err = os.Mkdir(dir, 0o700)
		}
		if err != nil {
			return err
		}
	}
	if !r.before.serves {
		return r.reopenForScripts(ctx, r.before.image, folders)
	}
	if err := r.reopenForScripts(ctx, "", slices.Concat(folders, r.req.foldersFor(r.req.Setup))); err != nil {
		return err
	}
	return inTurn(ctx, r.makeWorkspace, r.fillHome, r.setUp)
}

// setAside is quicker than a removal, which can wait until the record is sealed.
func (r *Run) setAside(dir string) (string, error) {
	aside := r.private("aside")
	if info, err := os.Lstat(dir); errors.Is(err, os.ErrNotExist) {
		return "", nil
	} else if err == nil && info.IsDir() {
		_ = os.Chmod(dir, 0o700) // if it stays locked, Rename says so
	}
	return aside, os.Rename(dir, aside)
}
