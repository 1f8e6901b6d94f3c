package report

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"unicode/utf8"

	"github.com/metaharness/metaharness/internal/batch"
)

// A checkLog is the end of what a check printed, where its summary is.
type checkLog struct {
	Path  string `json:"path"`
	Tail  string `json:"tail"`
	Whole int64  `json:"whole,omitzero"` // the size of all of it, when Tail is less
}

func (r *Report) readBatchRun(result batch.Result, budget int) *run {
	logLimit := min(longestExcerpt, budget/8)
	shown := &run{Condition: Unstarted}
	if result.Record != "" && (result.Status != batch.NotRun || isRecord(result.Record)) {
		dir, name := r.asGiven(result.Record)
		shown = readRun(filepath.Join(dir, name), budget-logLimit)
		if result.CheckLog != "" { // the batch kept the workspace for that alone
			shown.Timeline = slices.DeleteFunc(shown.Timeline, func(e *entry) bool { return e.Kind == "warning" && e.Label == "WORKSPACE_KEPT" })
		}
	}
	if result.CheckLog != "" {
		dir, name := r.asGiven(result.CheckLog)
		shown.CheckLog = readCheckLog(dir, name, int64(logLimit))
	}
	return shown
}

// asGiven splits an absolute path into its batch's folder, as the user named it, and the rest.
func (r *Report) asGiven(path string) (dir, name string) {
	for _, dir := range r.batches {
		abs, _ := filepath.Abs(dir) // batch.Read has done the same
		if name, err := filepath.Rel(abs, path); err == nil && filepath.IsLocal(name) {
			return dir, name
		}
	}
	return filepath.Split(path)
}

// readCheckLog follows no link out of the batch. It returns nil for a log that can't be read.
func readCheckLog(dir, name string, limit int64) *checkLog {
	log := &checkLog{Path: filepath.Join(dir, name)}
	info, err := os.Lstat(log.Path)
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	f, err := os.OpenInRoot(dir, name)
	if err != nil {
		return nil
	}
	defer f.Close()
	tail, err := io.ReadAll(io.NewSectionReader(f, max(0, info.Size()-limit), limit))
	if err != nil {
		return nil
	}
	if info.Size() > limit {
		log.Whole = info.Size()
		for range utf8.UTFMax - 1 {
			if len(tail) > 0 && !utf8.RuneStart(tail[0]) {
				tail = tail[1:]
			}
		}
	}
	log.Tail = string(tail)
	return log
}
