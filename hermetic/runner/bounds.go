package runner

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/decide/protected"
)

// bounds are the folders that file tools may reach, all resolved. They don't
// bind a shell.
type bounds struct {
	files    realpath.View // as the agent sees them
	writable []string
	readable []string

	protected      []string // the controls, the record, the vendor's configuration, the scratch folder and the workspace's original
	exempt         []string // the agent's own parts of the scratch folder
	protectedNames []string
	own            []string // the vendor's folders for the agent
}

func newBounds(req *request, plan *adapter.LaunchPlan, files realpath.View) bounds {
	b := bounds{
		files:          files,
		writable:       slices.Concat([]string{plan.Workdir.Path}, req.AddDirs, plan.OwnDirs),
		protected:      []string{req.RetainDir, plan.Scratch.Root},
		exempt:         append([]string{plan.Scratch.Tmp}, plan.OwnDirs...),
		own:            plan.OwnDirs,
		protectedNames: plan.ProtectedNames,
	}
	b.readable = slices.Concat(b.writable, req.PluginDirs)
	for _, dir := range slices.Concat(protected.Controls(req.host.Getenv, req.host.OS), plan.ProtectedDirs) {
		b.protected = append(b.protected, realpath.AbsOrAsIs(dir))
	}
	if source := plan.Workdir.Source; source != "" {
		b.protected = append(b.protected, source)
	}
	if plan.Workdir.Scratch {
		b.exempt = append(b.exempt, plan.Workdir.Path)
	}
	return b
}

// of moves the workspace to the worktree that a call's agent works in. The one
// that it has left can still be read.
func (b bounds) of(call adapter.Call) bounds {
	if call.Root != "" && b.resolved(call.Root) == call.Root {
		b.writable = append([]string{call.Root}, b.writable[1:]...)
	}
	return b
}

func (b bounds) resolved(dir string) string {
	real, _ := b.files.Resolve(dir) // an empty one holds nothing
	return real
}

// reach resolves the paths of a call, and gives a reason if it would write what
// is protected. A path that can't be resolved comes back empty.
func (b bounds) reach(call adapter.Call) (reached []adapter.PathUse, reason string) {
	for _, use := range call.Paths {
		// "link/.." is one folder to a vendor that cleans it, and another to the kernel.
		for _, spelling := range slices.Compact([]string{use.Path, filepath.Clean(use.Path)}) {
			real, err := b.files.Resolve(spelling)
			switch {
			case use.Write && err != nil:
				return nil, fmt.Sprintf("It is not clear where %s leads (%v), so it was not written. Give the file's own path.", use.Path, err)
			case use.Write && (b.protects(real) || b.protects(filepath.Clean(spelling))):
				return nil, fmt.Sprintf("%s is protected: file tools never write .git, the workspace's original, the run's home or record, or the agent's own configuration. Leave it as it is, and say what you would change.", use.Path)
			}
			reached = append(reached, adapter.PathUse{Path: real, Write: use.Write})
		}
	}
	return reached, ""
}

func (b bounds) protects(path string) bool {
	if protected.IsControl(path) || realpath.WithinAny(b.protected, path) && !realpath.WithinAny(b.exempt, path) {
		return true
	}
	// A workspace may itself lie under a protected name, as the vendor's own
	// worktrees do.
	for _, dir := range append([]string{b.writable[0]}, b.own...) {
		if realpath.Within(dir, path) && !b.isProtectedName(filepath.Base(dir)) {
			path = strings.TrimPrefix(path, dir)
			break
		}
	}
	return slices.ContainsFunc(strings.Split(path, "/"), b.isProtectedName)
}

// isProtectedName ignores case, as some file systems do.
func (b bounds) isProtectedName(name string) bool {
	return slices.ContainsFunc(b.protectedNames, func(protected string) bool { return strings.EqualFold(name, protected) })
}

// outside gives a reason if a call reaches past what a frame admits.
func (b bounds) outside(call adapter.Call, reached []adapter.PathUse) (reason string) {
	for _, use := range reached {
		switch {
		case use.Path == "":
			return fmt.Sprintf("It is not clear where a path of this %s call leads, so it was not run. Give the file's own path.", call.Name)
		case realpath.WithinAny(b.writable, use.Path):
		case !use.Write && realpath.WithinAny(b.readable, use.Path):
		case !use.Write && call.OutputDir != "" && realpath.Within(b.resolved(call.OutputDir), use.Path):
		default:
			return fmt.Sprintf("%s is outside this run's folders, so the %s call was not run. Work within %s.", use.Path, call.Name, text.List(b.writable))
		}
	}
	return ""
}
