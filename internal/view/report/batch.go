package report

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/batch"
	"github.com/metaharness/metaharness/internal/view/recorded"
)

func (r *Report) readBatchRun(result batch.Result, budget int) *run {
	shown := &run{Folder: recorded.Folder{Condition: recorded.Unstarted}}
	if recorded.Started(result) {
		dir, name := r.asGiven(result.Record)
		shown = readRun(filepath.Join(dir, name), budget)
		shown.Timeline = slices.DeleteFunc(shown.Timeline, warnsOfGoneWorkspace)
	}
	if result.SetupLog != "" {
		dir, name := r.asGiven(result.SetupLog)
		shown.SetupLog = readOutput(dir, name, budget)
	}
	if result.CheckLog != "" {
		dir, name := r.asGiven(result.CheckLog)
		shown.CheckLog = readOutput(dir, name, budget)
		if later, found := shown.OpenRegrade(filepath.Join(dir, name)); found {
			shown.Regrade, shown.Artifacts = later.Dir, listArtifacts(later, budget)
		}
	}
	if len(result.Metadata) > 0 {
		shown.Metadata = newAllowance(budget / gradingShare).fields(result.Metadata)
	}
	return shown
}

// asGiven splits an absolute path into its batch's folder, as the user named it, and the rest.
func (r *Report) asGiven(path string) (dir, name string) {
	for _, dir := range r.Batches {
		abs, _ := filepath.Abs(dir) // batch.Read has done the same
		if name, err := filepath.Rel(abs, path); err == nil && filepath.IsLocal(name) {
			return dir, name
		}
	}
	return filepath.Split(path)
}

// A batch of the first release had its runs keep their workspaces for the check, and then removed them.
func warnsOfGoneWorkspace(e *entry) bool {
	if e.Kind != "warning" || e.Label != "WORKSPACE_KEPT" {
		return false
	}
	folder := strings.TrimPrefix(e.Words.Text, "the workspace stays in ")
	return !realpath.Exists(strings.TrimSuffix(folder, "; remove it when you are done"))
}
