// Package report makes one self-contained HTML page of runs and batches.
//
// [Find] the runs in some folders, and [Report.WriteFile] the page. Go reads the
// records into JSON, one at a time; the scripts in page/ build the document from
// it with text nodes alone, under a policy that lets nothing else run or load.
package report

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/base/textfile"
	"github.com/metaharness/metaharness/internal/batch"
	"github.com/metaharness/metaharness/internal/store/record"
)

// A Report is the runs that a page will show.
type Report struct {
	batches []string
	results []batch.Result
	lacking string          // says which shard
	records []string        // of the runs outside any batch
	seen    map[string]bool // folders, by their real path
}

// An Outcome is what went into a page.
type Outcome struct {
	Runs    int      `json:"runs"`
	Damaged []Damage `json:"damaged"`
	Lacking string   `json:"lacking,omitzero"` // says which shard
}

// A Damage is a record that is not whole.
type Damage struct {
	Record    string    `json:"record"`
	Condition Condition `json:"condition"`
	Problems  []string  `json:"problems"`
}

// Find takes records, batches, and folders that have those directly in them.
// Batches are read together, as the shards of one.
func Find(dirs ...string) (_ *Report, err error) {
	r := &Report{seen: map[string]bool{}}
	for _, dir := range dirs {
		if err := r.search(filepath.Clean(dir)); err != nil {
			return nil, err
		}
	}
	if r.results, err = batch.Read(r.batches...); err != nil {
		return nil, err
	}
	if err := batch.CheckShards(r.batches...); err != nil {
		r.lacking = err.Error()
	}
	return r, nil
}

func (r *Report) search(dir string) error {
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		return fmt.Errorf("%s is a file; name the folder of a run or a batch", dir)
	}
	children, err := os.ReadDir(dir)
	if err != nil {
		return textfile.Explain(dir, err)
	}
	if r.add(dir) {
		return nil
	}
	found := false
	for _, child := range children {
		found = r.add(filepath.Join(dir, child.Name())) || found
	}
	if !found {
		return fmt.Errorf("%s holds no run and no batch; name a run's --retain-dir, or a batch's --out", dir)
	}
	return nil
}

func (r *Report) add(dir string) bool {
	list := &r.records
	if batch.Holds(dir) {
		list = &r.batches
	} else if !isRecord(dir) {
		return false
	}
	if real := resolved(dir); !r.seen[real] {
		r.seen[real], *list = true, append(*list, dir)
	}
	return true
}

func resolved(path string) string {
	if real, err := realpath.Abs(path); err == nil {
		return real
	}
	return path
}

// WriteFile replaces the file at once, with one that only its owner can read.
func (r *Report) WriteFile(path string) (Outcome, error) {
	dir := filepath.Dir(path)
	if _, err := record.Open(dir); err == nil || r.seen[resolved(dir)] && isRecord(dir) {
		return Outcome{}, fmt.Errorf("%s would be inside a run's record, which would then not match its manifest; write it elsewhere", path)
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return Outcome{}, fmt.Errorf("%s is not a plain file; name one, as in -o report.html, or use -o - for stdout", path)
	}
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(dir), renameio.WithStaticPermissions(0o600))
	if err != nil {
		return Outcome{}, textfile.Explain(path, err)
	}
	defer func() { _ = file.Cleanup() }() // the error that matters has been returned
	outcome, err := r.Write(file)
	if err == nil {
		err = file.CloseAtomicallyReplace()
	}
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = fmt.Errorf("writing %s: %w", path, cause.Err) // and not the temporary file's name
	}
	return outcome, err
}

// Write writes the page. The same records give the same bytes.
func (r *Report) Write(w io.Writer) (Outcome, error) {
	out := &page{Writer: bufio.NewWriterSize(w, 256<<10)}
	contents := r.newIndex()
	budget := budgetFor(len(r.results) + len(r.records))
	out.begin()
	for i := range r.results {
		result := r.results[i]
		key := fmt.Sprintf("%s/%s/%d", result.Task, result.Variant, result.Repeat)
		run := r.readBatchRun(result, budget)
		out.data(contents.list(key, run, &result), run)
	}
	for _, dir := range r.records {
		run := readRun(dir, budget)
		out.data(contents.list(cmp.Or(run.ID, filepath.Base(dir)), run, nil), run)
	}
	out.data("report", contents)
	return Outcome{Runs: len(contents.Runs), Damaged: contents.damaged, Lacking: r.lacking}, out.end()
}
