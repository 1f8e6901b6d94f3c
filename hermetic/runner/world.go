package runner

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/child"
	"github.com/metaharness/metaharness/internal/world"
)

// worldTmp is a sandbox's /tmp, for a task whose check may get another sandbox.
func worldTmp(folder adapter.Scratch) string { return filepath.Join(folder.Root, "world-tmp") }

func (r *Run) planVendor() (*adapter.LaunchPlan, error) {
	plan, err := r.req.plan(r.folder, r.workFolder)
	return r.settleIn(plan), err
}

// planScripts takes the folders that a confined world is to show them.
func (r *Run) planScripts(folders []string) (*adapter.LaunchPlan, error) {
	plan, err := r.req.planScripts(r.req.hostAt(r.folder, r.workFolder), folders)
	return r.settleIn(plan), err
}

// closeWorld ends every process. The run is on the host until it opens another.
func (r *Run) closeWorld() {
	r.world.Close()
	r.world, r.confined = world.Host(r.keeper), nil
}

// reopen puts a new world in the place of the last. image is a saved one, or empty for the run's own.
func (r *Run) reopen(ctx context.Context, plan *adapter.LaunchPlan, image string, folders []string) error {
	r.closeWorld()
	switch {
	case r.req.Image != "":
		return r.openContainer(ctx, plan, image, folders)
	case r.req.Sandbox:
		return r.openSandbox(ctx, plan)
	}
	return nil
}

func (r *Run) reopenForScripts(ctx context.Context, image string, folders []string) error {
	plan, err := r.planScripts(folders)
	if err != nil {
		return err
	}
	return r.reopen(ctx, plan, image, folders)
}

// saveImage keeps a container's own files until the run ends. Any other world has none.
func (r *Run) saveImage(ctx context.Context) (string, error) {
	if r.req.Image == "" {
		return "", nil
	}
	engine := r.req.image.engine
	id, err := engine.Commit(ctx, r.containerName)
	if err == nil {
		r.savedImages = append(r.savedImages, id)
		r.keeper.AtExit(engine.Removal(id), engine.Env)
	}
	return id, err
}

// cleanUp ends the world, and removes all that the run made but its record.
func (r *Run) cleanUp() error {
	r.closeWorld()
	engine := r.req.image.engine
	for _, id := range slices.Backward(r.savedImages) {
		_ = child.Run(child.Command(context.Background(), "/", engine.Env, engine.Removal(id)...)) // `image prune` finds it
	}
	return errors.Join(r.handBackWork(), r.keeper.Close())
}

// pull brings the mirror of the image's own files up to date, if there is one.
func (r *Run) pull(ctx context.Context) error {
	if r.mirror == nil {
		return nil
	}
	return r.mirror.Pull(ctx)
}

// edit has work change the workspace's folder, wherever the world has it.
func (r *Run) edit(ctx context.Context, work func() error) error {
	if r.mirror == nil {
		return work()
	}
	return r.mirror.Edit(ctx, work)
}

// hasProgram looks along an environment's PATH, in the world.
func (r *Run) hasProgram(env []string, name string) bool {
	return slices.ContainsFunc(filepath.SplitList(adapter.Host{Env: env}.Getenv("PATH")), func(dir string) bool {
		_, err := r.world.Files().Stat(filepath.Join(dir, name))
		return err == nil
	})
}

func makeFolders(dirs ...string) (err error) {
	for _, dir := range dirs {
		err = errors.Join(err, os.MkdirAll(dir, 0o700))
	}
	return err
}
