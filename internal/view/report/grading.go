package report

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/store/record"
	"github.com/metaharness/metaharness/internal/view/recorded"
)

// Each output, the artifacts' names and the metadata may take the run's budget divided by this.
const gradingShare = 8

// A grading is what a task's own commands left, and what its suite says of it.
type grading struct {
	SetupLog    *output `json:"setup_log,omitzero"`
	SolutionLog *output `json:"solution_log,omitzero"`
	CheckLog    *output `json:"check_log"`

	Artifacts artifacts `json:"artifacts,omitzero"`
	Metadata  []field   `json:"metadata,omitzero"`
	// Regrade is the record of a later check, whose grade counts in place of the run's own.
	Regrade string `json:"regrade,omitzero"`
}

// An output is the end of what a command printed, where its summary or its error is.
type output struct {
	Path    string `json:"path"`
	Tail    string `json:"tail"`
	Whole   int64  `json:"whole,omitzero"`   // the size of all of it, when Tail is less
	Problem string `json:"problem,omitzero"` // why it can't be shown
}

// artifacts are the files that a check kept. Their content stays in the record.
type artifacts struct {
	Dir    string     `json:"dir"`
	Count  int        `json:"count"`
	Listed []artifact `json:"listed"` // the first, as far as their names fit
}

type artifact struct {
	Name string `json:"name"`
	Size int64  `json:"size"`
}

// readGrading takes the outputs that the record has, or that its manifest says it had.
func (r *run) readGrading(budget int) {
	listed := map[string]bool{}
	for _, file := range r.Files {
		listed[file.Name] = true
	}
	read := func(name string) *output {
		if !realpath.Exists(filepath.Join(r.Dir, name)) && !listed[name] {
			return nil
		}
		return readOutput(r.Dir, name, budget)
	}
	r.SetupLog, r.SolutionLog, r.CheckLog = read(record.SetupLog), read(record.SolutionLog), read(record.CheckLog)
	r.Artifacts = listArtifacts(r.Folder, budget)
}

func listArtifacts(folder recorded.Folder, budget int) (kept artifacts) {
	room := budget / gradingShare
	for _, file := range folder.Files {
		name, ok := strings.CutPrefix(file.Name, record.Artifacts+"/")
		if !ok {
			continue
		}
		kept.Dir = filepath.Join(folder.Dir, record.Artifacts)
		kept.Count++
		room -= len(file.Name)
		if room >= 0 {
			kept.Listed = append(kept.Listed, artifact{name, file.Size})
		}
	}
	return kept
}

// readOutput follows no link out of dir.
func readOutput(dir, name string, budget int) *output {
	path := filepath.Join(dir, name)
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return &output{Path: path, Problem: "is missing"}
	}
	if err == nil && !info.Mode().IsRegular() {
		return &output{Path: path, Problem: "is not a plain file"}
	}
	f, err := os.OpenInRoot(dir, name)
	if err != nil {
		return &output{Path: path, Problem: "can't be opened"}
	}
	defer f.Close()
	end, err := readEnd(f, min(longestExcerpt, budget/gradingShare))
	if err != nil {
		return &output{Path: path, Problem: "can't be read"}
	}
	return &output{Path: path, Tail: end.Text, Whole: int64(end.Whole)}
}

// readEnd gives at most limit bytes, and splits no character.
func readEnd(f *os.File, limit int) (*excerpt, error) {
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	skipped := max(0, info.Size()-int64(limit))
	end, err := io.ReadAll(io.NewSectionReader(f, skipped, int64(limit)))
	if skipped == 0 {
		return &excerpt{Text: string(end)}, err
	}
	for range utf8.UTFMax - 1 {
		if len(end) > 0 && !utf8.RuneStart(end[0]) {
			end = end[1:]
		}
	}
	return &excerpt{Text: string(end), Whole: int(info.Size())}, err
}
