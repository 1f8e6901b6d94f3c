package grade

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/world/scratch"
	"github.com/metaharness/metaharness/internal/world/workspace"
)

var (
	testFolder = text.Pattern(`(?i)^(.*/)??_*(tests?|specs?|testdata|e2e)_*(/|$)`)
	testFile   = text.Pattern(`(_test\.\w+|_spec\.rb|\.(test|spec)\.\w+|(^|/)test_[^/]*\.py)$`)
	// startUpFile is run by Python or pytest before any test, wherever it lies.
	startUpFile = text.Pattern(`(\.pth|(^|/)(conftest|sitecustomize|usercustomize)\.py)$`)
	// installersFile is one of those that pip and its like write.
	installersFile = text.Pattern(`-packages/(_[^/]*|easy-install|distutils-precedence)\.pth$`)
)

// A Restorer puts back what the agent may not decide, and lays the hidden files over that.
type Restorer struct {
	// SparesInstalls leaves a package that the agent has installed as it is.
	SparesInstalls bool

	hidden string
	globs  []string
	whole  []string // the folders that the hidden files supply
	// shared are those in which tests lie beside the code, as in Go. Only their tests are put back.
	shared []string
	kept   string
}

// NewRestorer takes a folder of hidden files, which may be empty, and the globs of --restore.
func NewRestorer(hidden string, globs []string) (*Restorer, error) {
	r := &Restorer{hidden: hidden, globs: globs}
	if hidden == "" {
		return r, nil
	}
	var holding []string
	r.shared = []string{"."}
	err := fs.WalkDir(os.DirFS(hidden), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		switch folder := path.Dir(name); {
		case testFolder().MatchString(folder):
			r.whole = append(r.whole, path.Clean(testFolder().FindString(folder)))
		case testFile().MatchString(name):
			r.shared = append(r.shared, folder)
		default:
			holding = append(holding, folder)
		}
		return nil
	})
	for _, folder := range holding {
		holdsShared := func(shared string) bool { return realpath.Within("/"+folder, path.Join("/", shared)) }
		if folder != "." && !slices.ContainsFunc(r.shared, holdsShared) {
			r.whole = append(r.whole, folder)
		}
	}
	slices.Sort(r.whole)
	r.whole = slices.Compact(r.whole)
	return r, err
}

// Covers reports whether a name, relative to the workspace, is put back.
func (r *Restorer) Covers(name string) bool {
	if r.hidden != "" && startUpFile().MatchString(name) && (!r.SparesInstalls || !installersFile().MatchString(name)) {
		return true
	}
	if slices.Contains(r.shared, path.Dir(name)) && testFile().MatchString(name) {
		return true
	}
	for ; name != "." && name != "/"; name = path.Dir(name) {
		matches := func(glob string) bool { return doublestar.MatchUnvalidated(glob, name) }
		if slices.Contains(r.whole, name) || slices.ContainsFunc(r.globs, matches) {
			return true
		}
	}
	return false
}

// Glob reads one of --restore as .gitignore would: without a slash, it matches at any depth.
func Glob(written string) (glob string, ok bool) {
	glob = strings.TrimSuffix(written, "/")
	if !strings.Contains(glob, "/") {
		glob = "**/" + glob
	}
	glob = path.Clean(strings.TrimPrefix(glob, "/"))
	return glob, filepath.IsLocal(glob) && glob != "." && doublestar.ValidatePattern(glob)
}

// covered lists the outermost names that are put back. It follows no link.
func (r *Restorer) covered(ctx context.Context, dir string) (names []string, err error) {
	if r.hidden == "" && r.globs == nil {
		return nil, nil
	}
	err = filepath.WalkDir(dir, func(file string, entry fs.DirEntry, err error) error {
		name := strings.TrimPrefix(file, dir+"/")
		if err != nil || file == dir {
			return cmp.Or(ctx.Err(), err)
		}
		isCovered := r.Covers(name)
		if isCovered {
			names = append(names, name)
		}
		if entry.IsDir() && (isCovered || name == ".git") {
			return fs.SkipDir
		}
		return openUp(file, entry)
	})
	return names, err
}

// openUp keeps a locked folder from sheltering what is in it.
func openUp(file string, entry fs.DirEntry) error {
	if !entry.IsDir() {
		return nil
	}
	info, err := entry.Info()
	if err != nil || info.Mode().Perm()&0o700 == 0o700 {
		return err
	}
	return os.Chmod(file, info.Mode().Perm()|0o700)
}

// Keep copies what is to be put back into a new folder, before the agent starts.
func (r *Restorer) Keep(ctx context.Context, dir, in string) error {
	names, err := r.covered(ctx, dir)
	if err != nil || names == nil {
		return err
	}
	r.kept = in
	return workspace.CopySome(ctx, dir, in, names)
}

// Restore readies a workspace for its check.
func (r *Restorer) Restore(ctx context.Context, dir string) error {
	names, err := r.covered(ctx, dir)
	for _, name := range names {
		err = cmp.Or(err, scratch.Remove(filepath.Join(dir, name)))
	}
	if err == nil && r.kept != "" {
		err = workspace.Overlay(ctx, r.kept, dir, false)
	}
	if err == nil && r.hidden != "" {
		err = workspace.Overlay(ctx, r.hidden, dir, true)
	}
	return err
}
