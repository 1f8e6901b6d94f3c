package batch

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/go-json-experiment/json"

	"github.com/metaharness/metaharness/internal/base/filelock"
	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/base/textfile"
)

// ResultsName is the file in a batch's folder that has a line for each run.
const ResultsName = "results.jsonl"

// Holds reports whether dir is the folder of a batch.
func Holds(dir string) bool {
	return realpath.IsFile(filepath.Join(dir, ResultsName))
}

// Read returns the current result of each run in the folders, which may be
// shards, and may still be running. Within a folder a run's last line counts.
// Of a run that is in several, the one that ended last counts.
func Read(dirs ...string) ([]Result, error) {
	var all latest
	for _, dir := range dirs {
		var own latest
		live := isLive(dir) // asked first, so that a batch that ends meanwhile is not taken for killed
		err := readResults(dir, func(r Result) {
			r.Live = live
			own.put(r, func(Result) bool { return true })
		})
		if err != nil {
			return nil, err
		}
		for _, r := range own.results {
			all.put(r, r.supersedes)
		}
	}
	return all.results, nil
}

// latest keeps one result of each run, in the order in which the runs first came.
type latest struct {
	results []Result
	places  map[Key]int
}

func (l *latest) put(r Result, replaces func(earlier Result) bool) {
	if l.places == nil {
		l.places = map[Key]int{}
	}
	if i, seen := l.places[r.Key]; !seen {
		l.places[r.Key] = len(l.results)
		l.results = append(l.results, r)
	} else if replaces(l.results[i]) {
		l.results[i] = r
	}
}

// isLive reports whether a batch holds the folder. It only asks: to try the
// lock, however briefly, could make a starting batch fail to get it.
func isLive(dir string) bool {
	lock, err := os.OpenFile(filepath.Join(dir, lockName), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	defer lock.Close()
	return filelock.IsHeld(lock)
}

func (r Result) supersedes(other Result) bool {
	if (r.Status == NotRun) != (other.Status == NotRun) {
		return other.Status == NotRun
	}
	return !r.Ended.Before(other.Ended)
}

func readResults(dir string, found func(Result)) error {
	abs, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	return readLines(dir, func(r Result) error {
		if err := r.locate(abs); err != nil {
			return err
		}
		r.correct("")
		found(r)
		return nil
	})
}

// readLines gives each line as it is stored.
func readLines(dir string, found func(Result) error) error {
	path := filepath.Join(dir, ResultsName)
	f, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s has no %s; name the --out folder of a batch", dir, ResultsName)
	}
	if err != nil {
		return textfile.Explain(path, err)
	}
	defer f.Close()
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
			err = found(r)
		}
		if err != nil {
			return fmt.Errorf("%s: line %d: %w; starting the batch again writes the file anew", path, number, err)
		}
	}
}

// An earlier release named the log of a failed setup only in the result's detail.
var setupLogInDetail = text.Pattern(`; see (runs/\S+/setup\.log)$`)

// locate checks a line, and makes its paths absolute.
func (r *Result) locate(dir string) error {
	if r.Format != ResultFormat {
		return fmt.Errorf("the format is %q, and this release reads %s", r.Format, ResultFormat)
	}
	if !slices.Contains(append(Statuses(), Ungraded, Unsupported), r.Status) {
		return fmt.Errorf("unknown status %q", r.Status)
	}
	if named := setupLogInDetail().FindStringSubmatch(r.Detail); named != nil && r.SetupLog == "" && r.Record == "" {
		r.SetupLog = named[1]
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
