// Package history is the records of past runs in the state folder: how each is named,
// in what order they came, and the removal of old ones. A record that was given
// a folder of its own is not among them.
package history

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/base/xdg"
	"github.com/metaharness/metaharness/internal/store/record"
)

// Last names the run that started last.
const Last = "last"

// An id is the time of a run's start in UTC, and then a random part.
const (
	timeLayout   = "20060102-150405-"
	randomLength = 8
)

// idPattern also takes the random part alone.
var idPattern = text.Pattern(`^(\d{8}-\d{6}-)?[a-z2-7]{8}$`)

// NewID names a run that starts now.
func NewID() string {
	return time.Now().UTC().Format(timeLayout) + strings.ToLower(rand.Text()[:randomLength])
}

// Dir has a folder for each run, named by its id.
func Dir(getenv func(string) string) (string, error) {
	state, err := xdg.State(getenv)
	return filepath.Join(state, "runs"), err
}

// A Run is one record of the history.
type Run struct {
	ID      string    `json:"id"`
	Dir     string    `json:"dir"`
	Started time.Time `json:"started"`
}

// StartOf is the time in an id, and zero for any other word.
func StartOf(id string) time.Time {
	if !idPattern().MatchString(id) {
		return time.Time{}
	}
	started, _ := time.Parse(timeLayout, id[:len(id)-randomLength])
	return started
}

// List returns the runs in dir, the newest first.
func List(dir string) ([]Run, error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("reading the past runs: %w", err)
	}
	var runs []Run
	for _, entry := range entries {
		if started := StartOf(entry.Name()); entry.IsDir() && !started.IsZero() {
			runs = append(runs, Run{entry.Name(), filepath.Join(dir, entry.Name()), started})
		}
	}
	slices.SortFunc(runs, func(a, b Run) int {
		if order := b.Started.Compare(a.Started); order != 0 {
			return order
		}
		return cmp.Or(b.planned().Compare(a.planned()), strings.Compare(b.ID, a.ID))
	})
	return runs, nil
}

// planned orders the runs of one second. One that has no plan yet is the newest.
func (r Run) planned() time.Time {
	info, err := os.Stat(filepath.Join(r.Dir, record.Plan))
	if err != nil {
		return r.Started.AddDate(1, 0, 0)
	}
	return info.ModTime()
}

// Resolve turns a run's id, the random part of one, or [Last] into its folder.
// Any other word, and one that is a path that exists, comes back as it is.
func Resolve(getenv func(string) string, word string) (string, error) {
	if word != Last && !idPattern().MatchString(word) || realpath.Exists(word) {
		return word, nil
	}
	run, err := Find(getenv, word)
	if err != nil && word != Last {
		return "", fmt.Errorf("%s: no such file or folder, and %w", word, err)
	}
	return run.Dir, err
}

// Find takes a run's id, the random part of one, or [Last].
func Find(getenv func(string) string, name string) (Run, error) {
	dir, err := Dir(getenv)
	if err != nil {
		return Run{}, err
	}
	runs, err := List(dir)
	if err != nil {
		return Run{}, err
	}
	for _, run := range runs {
		if name == Last || name == run.ID || name == run.ID[len(timeLayout):] {
			return run, nil
		}
	}
	if name == Last {
		return Run{}, fmt.Errorf("there is no last run in %s; one with --retain-dir is named by that folder", dir)
	}
	return Run{}, errors.New("no run has that id; `metaharness runs` lists them, and one with --retain-dir is named by that folder")
}
