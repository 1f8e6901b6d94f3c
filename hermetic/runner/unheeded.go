package runner

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/protocol"
)

// warnOfFilesAbove names what the bare vendor would load from higher in the
// repository, and an agent that is given only a subfolder can't see.
func (req *request) warnOfFilesAbove(plan *adapter.LaunchPlan) {
	dir, shown := req.Workspace, []string(nil)
	if req.confined() && req.Cwd != "" {
		dir, shown = req.Cwd, slices.Concat(req.Mounts, req.AddDirs)
	}
	if !req.Stock || dir == "" {
		return
	}
	folders := realpath.Upward(dir)
	top := slices.IndexFunc(folders, func(dir string) bool { return realpath.Exists(filepath.Join(dir, ".git")) })
	// A home's files are the user's configuration, and no project's.
	if top > 0 && folders[top] == realpath.AbsOrAsIs(req.host.Getenv("HOME")) {
		top--
	}
	if top <= 0 {
		return
	}
	var lost []string
	for _, folder := range folders[1 : top+1] {
		for _, name := range plan.InheritedNames {
			if file := filepath.Join(folder, name); realpath.Exists(file) && !realpath.WithinAny(shown, file) {
				lost = append(lost, file)
			}
		}
	}
	if len(lost) > 0 {
		plan.Warnings = append(plan.Warnings, protocol.Warning{Code: "INSTRUCTIONS_LEFT_OUT", Message: fmt.Sprintf(
			"the agent sees only a subfolder of its repository, so it lacks %s; give --workspace or --cwd the folder %s",
			text.Line(text.List(lost), 2000), text.Inert(folders[top]))})
	}
}

// warnOfDisabledOperations names what --allow admits and the agent has no tool for.
func (req *request) warnOfDisabledOperations(plan *adapter.LaunchPlan) {
	if req.Stock {
		return
	}
	var idle []protocol.Op
	for _, allowed := range req.Allow {
		hasSubagents := allowed.Op == protocol.SubagentSpawn && req.Agents != ""
		if req.capabilities.Operations[allowed.Op] == adapter.Disabled && !hasSubagents {
			idle = append(idle, allowed.Op)
		}
	}
	if len(idle) > 0 {
		plan.Warnings = append(plan.Warnings, protocol.Warning{Code: "TOOL_NOT_OFFERED", Message: fmt.Sprintf(
			"--allow admits %s, for which this run has no tool; --stock offers more", text.List(idle))})
	}
}
