package runner

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/base/xdg"
	"github.com/metaharness/metaharness/internal/world/toolchain"
	"github.com/metaharness/metaharness/protocol"
)

// findTools is for a run with a scratch home. An image has its own.
func (req *request) findTools() {
	if req.spec.IsHermetic() && req.Image == "" {
		req.tools = toolchain.Find(toolchain.Options{
			Getenv: req.host.Getenv, Declared: req.Env, Project: cmp.Or(req.Workspace, req.Cwd), Sandbox: req.Sandbox,
			Private: append(req.ownFolders(), req.Hidden), Given: slices.Concat(req.Mounts, req.AddDirs),
			NoDownloads: req.Hermetic == protocol.HermeticStrict,
		})
	}
}

// ownFolders are the record and our state, which no agent is shown.
func (req *request) ownFolders() []string {
	if state, err := xdg.State(req.host.Getenv); err == nil {
		return []string{req.RetainDir, realpath.AbsOrAsIs(state)}
	}
	return []string{req.RetainDir}
}

// bringTools comes before a launch is confined.
func (req *request) bringTools(plan *adapter.LaunchPlan, mayRunCode bool) {
	if req.tools != nil {
		req.tools.Furnish(plan)
	}
	if req.Workspace != "" && req.Image == "" {
		toolchain.LeadIntoCopy(plan, mayRunCode)
	}
}

func (r *Run) fillHome(context.Context) error {
	if r.req.tools == nil {
		return nil
	}
	if err := r.req.tools.FillHome(r.plan.Scratch.Home, r.plan.Workdir.Path); err != nil {
		return fmt.Errorf("linking your toolchains into the scratch home: %w", err)
	}
	return nil
}
