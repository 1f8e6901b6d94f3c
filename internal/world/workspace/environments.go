package workspace

import (
	"bytes"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/base/child"
	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/base/text"
)

// environments are the folders in which a tool has installed or configured something.
// Each has a pattern for the files that the tool wrote there.
type environments map[string]*regexp.Regexp

var (
	inPythonPrefix = text.Pattern(`^(bin|condabin|conda-meta|etc|lib/pkgconfig)/|/_sysconfigdata[^/]*\.py$`)
	inCMakeBuild   = text.Pattern(`(^|/)Makefile$`)
)

func environmentsIn(tree *workTree) environments {
	found := environments{}
	for name := range tree.files {
		switch folder, base := filepath.Split(name); {
		case base == "pyvenv.cfg":
			found[filepath.Clean(folder)] = inPythonPrefix()
		case base == "history" && filepath.Base(folder) == "conda-meta":
			found[filepath.Join(folder, "..")] = inPythonPrefix()
		case base == "CMakeCache.txt":
			found[filepath.Clean(folder)] = inCMakeBuild()
		}
	}
	return found
}

// toolFile matches the files in which tools keep absolute paths, wherever they lie.
var toolFile = text.Pattern(`(^|/)(` + strings.Join([]string{
	`pyvenv\.cfg`, `[^/]*\.(pth|egg-link)`, `__editable__[^/]*`, `_[^/]*_editable\.py`, `direct_url\.json`, // Python
	`node_modules/(\.bin/[^/]*|\.modules\.yaml|\.pnpm-workspace-state[^/]*)`,
	`CMakeCache\.txt`, `CMakeFiles/.*`, `(CTestTestfile|cmake_install)\.cmake`, `build\.ninja`,
	`compile_commands\.json`, `config\.status`,
	`\.dart_tool/package_config\.json`, `obj/(project\.assets\.json|[^/]*\.nuget\.[^/]*)`, `\.bundle/config`,
	`\.git/hooks/[^/]*`,
}, "|") + `)$`)

// wrote reports whether a tool wrote a file, even if no rule ignores it.
func (e environments) wrote(name string) bool {
	if toolFile().MatchString(name) {
		return true
	}
	for _, folder := range append(realpath.Upward(filepath.Dir(name)), ".") {
		if written := e[folder]; written != nil && written.MatchString(strings.TrimPrefix(name, folder+"/")) {
			return true
		}
	}
	return false
}

var absolutePath = text.Pattern(`(?m)(?:^|[\s"'=(])(/[^\s"':;)]+)`)

// aliasesOfSource finds the other paths, through a link, by which Python's tools have known the source.
func (w *Workspace) aliasesOfSource(tree *workTree) (aliases []string) {
	for name := range tree.files {
		if base := filepath.Base(name); base != "activate" && !isEditableInstall(base) {
			continue
		}
		content, _ := readRegular(filepath.Join(w.dir, name), smallFile) // what can't be read does no harm
		for _, match := range absolutePath().FindAllSubmatch(content, -1) {
			for _, path := range realpath.Upward(filepath.Clean(string(match[1]))) {
				resolved, _ := realpath.Resolve(path)
				if resolved == w.source && path != w.source && !slices.Contains(aliases, path) {
					aliases = append(aliases, path)
				}
			}
		}
	}
	return aliases
}

func isEditableInstall(base string) bool {
	return strings.HasSuffix(base, ".pth") || strings.HasSuffix(base, ".egg-link") ||
		strings.HasPrefix(base, "__editable__") && strings.HasSuffix(base, ".py")
}

// installsOutside finds editable installs of the source in the Python environments
// that the operator has active. They are not copied, so they go on importing the original.
func (w *Workspace) installsOutside() (files []string) {
	prefixes := []string{w.operator.getenv("VIRTUAL_ENV"), w.operator.getenv("CONDA_PREFIX")}
	if python, err := child.LookPath("python3", w.operator.getenv("PATH"), ""); err == nil {
		prefixes = append(prefixes, filepath.Dir(filepath.Dir(python)))
	}
	for _, prefix := range prefixes {
		if real, _ := realpath.Resolve(prefix); realpath.Within(w.source, real) {
			continue // it is copied, and the run's variables lead to the copy
		}
		folders, _ := filepath.Glob(filepath.Join(prefix, "lib/python*/site-packages")) // a bad pattern matches nothing
		for _, folder := range folders {
			entries, _ := readFolder(folder)
			for _, entry := range entries {
				file := filepath.Join(folder, entry.Name())
				if !filepath.IsAbs(file) || !isEditableInstall(entry.Name()) || slices.Contains(files, file) {
					continue
				}
				if content, _ := readRegular(file, smallFile); !bytes.Equal(w.move.apply(content), content) {
					files = append(files, file)
				}
			}
		}
	}
	return files
}
