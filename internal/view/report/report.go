// Package report makes one self-contained HTML page of runs and batches.
//
// [Find] the runs in some folders, and [Report.WriteFile] the page. Go reads the
// records into JSON, one at a time; the scripts in page/ build the document from
// it with text nodes alone, under a policy that lets nothing else run or load.
package report

import (
	"bufio"
	"cmp"
	"io"
	"path/filepath"

	"github.com/metaharness/metaharness/internal/view/recorded"
)

// A Report is the runs that a page will show.
type Report struct{ *recorded.Runs }

// An Outcome is what went into a page.
type Outcome struct {
	Runs    int      `json:"runs"`
	Damaged []Damage `json:"damaged"`
	Lacking string   `json:"lacking,omitzero"` // says which shard
}

// A Damage is a record that is not whole.
type Damage struct {
	Record    string             `json:"record"`
	Condition recorded.Condition `json:"condition"`
	Problems  []string           `json:"problems"`
}

// Find takes what [recorded.Find] does.
func Find(dirs ...string) (*Report, error) {
	runs, err := recorded.Find(dirs...)
	return &Report{runs}, err
}

// WriteFile replaces the file at once, with one that only its owner can read.
func (r *Report) WriteFile(path string) (outcome Outcome, err error) {
	err = r.Runs.WriteFile(path, func(w io.Writer) error {
		outcome, err = r.Write(w)
		return err
	})
	return outcome, err
}

// Write writes the page. The same records give the same bytes.
func (r *Report) Write(w io.Writer) (Outcome, error) {
	out := &page{Writer: bufio.NewWriterSize(w, 256<<10)}
	contents := r.newIndex()
	budget := budgetFor(len(r.Results) + len(r.Records))
	out.begin()
	for i := range r.Results {
		result := r.Results[i]
		run := r.readBatchRun(result, budget)
		out.data(contents.list(result.Path(), run, &result), run)
	}
	for _, dir := range r.Records {
		run := readRun(dir, budget)
		out.data(contents.list(cmp.Or(run.ID, filepath.Base(dir)), run, nil), run)
	}
	out.data("report", contents)
	return Outcome{Runs: len(contents.Runs), Damaged: contents.damaged, Lacking: r.Lacking}, out.end()
}
