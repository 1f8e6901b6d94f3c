package batch

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/base/textfile"
)

const resultsName = "results.jsonl"

// Holds reports whether dir is the folder of a batch.
func Holds(dir string) bool {
	return realpath.IsFile(filepath.Join(dir, resultsName))
}

// Read returns the current result of each run in the folders, which may be
// shards, and may still be running. Of a run that is in several, the one that
// ended last counts.
func Read(dirs ...string) ([]Result, error) {
	var results []Result
	places := map[Key]int{}
	for _, dir := range dirs {
		err := readResults(dir, func(r Result) {
			i, seen := places[r.Key]
			switch {
			case !seen:
				places[r.Key], results = len(results), append(results, r)
			case r.supersedes(results[i]):
				results[i] = r
			}
		})
		if err != nil {
			return nil, err
		}
	}
	return results, nil
}

func (r Result) supersedes(other Result) bool {
	if (r.Status == NotRun) != (other.Status == NotRun) {
		return other.Status == NotRun
	}
	return !r.Ended.Before(other.Ended)
}

func readResults(dir string, found func(Result)) error {
	path := filepath.Join(dir, resultsName)
	f, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s has no %s; name the --out folder of a batch", dir, resultsName)
	}
	if err != nil {
		return textfile.Explain(path, err)
	}
	defer f.Close()
	if dir, err = filepath.Abs(dir); err != nil {
		return err
	}
	lines := textfile.NewLines(f, textfile.MaxSize)
	for number := 1; ; number++ {
		line, err := lines.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		var r Result
		if err == nil {
			if err = json.Unmarshal(line, &r); err != nil && line[len(line)-1] != '\n' {
				return nil // torn by a kill, or being written
			}
		}
		if err == nil {
			err = r.locate(dir)
		}
		if err != nil {
			return fmt.Errorf("%s: line %d: %w; starting the batch again writes the file anew", path, number, err)
		}
		found(r)
	}
}

// locate checks a line, and makes its paths absolute.
func (r *Result) locate(dir string) error {
	if r.Format != ResultFormat {
		return fmt.Errorf("the format is %q, and this release reads %s", r.Format, ResultFormat)
	}
	if !slices.Contains(Statuses(), r.Status) {
		return fmt.Errorf("unknown status %q", r.Status)
	}
	for _, path := range []*string{&r.Record, &r.CheckLog, &r.SetupLog} {
		if *path == "" {
			continue
		}
		if !filepath.IsLocal(*path) {
			return fmt.Errorf("%q is outside the batch's folder", *path)
		}
		*path = filepath.Join(dir, *path)
	}
	return nil
}
