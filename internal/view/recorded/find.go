// Package recorded is how every reader finds runs and opens their records. A record
// may have been cut off or changed, or come from anyone: what can be read is read, and
// the rest is noted.
package recorded

import (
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

// Runs are those that some folders hold.
type Runs struct {
	Batches []string
	Results []batch.Result
	Lacking string   // says which shard
	Records []string // of the runs outside any batch

	seen map[string]bool // folders, by their real path
}

// Find takes records, batches, and folders that have those directly in them.
// Batches are read together, as the shards of one.
func Find(dirs ...string) (_ *Runs, err error) {
	r := &Runs{seen: map[string]bool{}}
	for _, dir := range dirs {
		if err := r.search(filepath.Clean(dir)); err != nil {
			return nil, err
		}
	}
	if r.Results, err = batch.Read(r.Batches...); err != nil {
		return nil, err
	}
	if err := batch.CheckShards(r.Batches...); err != nil {
		r.Lacking = err.Error()
	}
	return r, nil
}

func (r *Runs) search(dir string) error {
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

func (r *Runs) add(dir string) bool {
	list := &r.Records
	if batch.Holds(dir) {
		list = &r.Batches
	} else if !isRecord(dir) {
		return false
	}
	if real := realpath.AbsOrAsIs(dir); !r.seen[real] {
		r.seen[real], *list = true, append(*list, dir)
	}
	return true
}

// CheckOutside refuses to have anything written at a path where it would spoil a run or a batch.
func (r *Runs) CheckOutside(path string) error {
	real := realpath.AbsOrAsIs(path)
	for _, dir := range realpath.Upward(real) {
		if _, err := record.Open(dir); err == nil || r.seen[dir] && isRecord(dir) {
			return fmt.Errorf(
				"%s would be inside a run's record, which would then not match its manifest; write it elsewhere", path)
		}
	}
	if filepath.Base(real) == batch.ResultsName && r.seen[filepath.Dir(real)] {
		return fmt.Errorf("%s holds the batch's results; write it elsewhere", path)
	}
	return nil
}

// WriteFile replaces the file at once, with one that only its owner can read.
func (r *Runs) WriteFile(path string, write func(io.Writer) error) error {
	if err := r.CheckOutside(path); err != nil {
		return err
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a plain file; name one, or use -o - for stdout", path)
	}
	file, err := renameio.NewPendingFile(path,
		renameio.WithTempDir(filepath.Dir(path)), renameio.WithStaticPermissions(0o600))
	if err != nil {
		return textfile.Explain(path, err)
	}
	defer func() { _ = file.Cleanup() }() // the error that matters has been returned
	if err = write(file); err == nil {
		err = file.CloseAtomicallyReplace()
	}
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = fmt.Errorf("writing %s: %w", path, cause.Err) // and not the temporary file's name
	}
	return err
}
