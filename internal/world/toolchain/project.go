package toolchain

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/base/realpath"
)

var markerNames = strings.Fields(`go.mod go.sum Cargo.toml Cargo.lock pom.xml
	build.gradle build.gradle.kts settings.gradle settings.gradle.kts package.json Gemfile
	pyproject.toml setup.py requirements.txt pyvenv.cfg Makefile CMakeLists.txt`)

// The search for a project's build files goes from the top down, and stays short in a large tree.
const (
	markerDepth   = 3
	markerFolders = 500
)

func markersIn(project string) map[string][]string {
	found := map[string][]string{}
	if project == "" {
		return found
	}
	queue := []string{project}
	for i := 0; i < min(len(queue), markerFolders); i++ {
		dir := queue[i]
		entries, _ := os.ReadDir(dir) // the copy names what can't be read
		for _, name := range markerNames {
			isListed := slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == name })
			if isListed && realpath.IsFile(filepath.Join(dir, name)) {
				found[name] = append(found[name], filepath.Join(dir, name))
			}
		}
		isEnvironment := slices.Contains(found["pyvenv.cfg"], filepath.Join(dir, "pyvenv.cfg"))
		if len(queue) < markerFolders && !isEnvironment && strings.Count(dir[len(project):], "/") < markerDepth {
			queue = append(queue, foldersAmong(dir, entries)...)
		}
	}
	return found
}

func foldersAmong(dir string, entries []fs.DirEntry) (folders []string) {
	for _, entry := range entries {
		if entry.IsDir() && !slices.Contains([]string{".git", "node_modules", "target", "vendor"}, entry.Name()) {
			folders = append(folders, filepath.Join(dir, entry.Name()))
		}
	}
	return folders
}

func (t *Tools) projectHas(markers ...string) bool {
	return slices.ContainsFunc(markers, func(name string) bool { return len(t.markers[name]) > 0 })
}

var pythonMarkers = []string{"pyproject.toml", "setup.py", "requirements.txt"}

// adviseOnSettings names what the project's build may depend on, and is never brought unasked.
func (t *Tools) adviseOnSettings() {
	for _, left := range []struct {
		applies    bool
		path, flag string
	}{
		{
			t.projectHas("pom.xml"), t.folder("", ".m2/settings.xml"),
			"--env MAVEN_ARGS='-s %s' (before Maven 3.9, have the agent pass -s)",
		},
		{
			t.projectHas(gradleMarkers...), filepath.Join(t.gradleHome(), "gradle.properties"),
			"--env ORG_GRADLE_PROJECT_NAME for each property of %s",
		},
		{
			t.projectHas("Cargo.toml"), filepath.Join(t.cargoHome(), "config.toml"),
			"--env CARGO_SECTION_KEY for each setting of %s",
		},
		{t.projectHas("package.json") && !t.hasNodeModules(), t.folder("", ".npmrc"), "--env NPM_CONFIG_USERCONFIG=%s"},
	} {
		if left.applies && realpath.IsFile(left.path) {
			t.adviseOn(left.path, "may hold a credential, so it is left out", left.flag)
		}
	}
	userBase := t.folder("PYTHONUSERBASE", ".local")
	if t.projectHas(pythonMarkers...) && !t.projectHas("pyvenv.cfg") && t.env["VIRTUAL_ENV"] == "" &&
		len(glob(userBase, "lib/python*/site-packages/*.dist-info")) > 0 {
		t.adviseOn(filepath.Join(userBase, "lib"), "has the packages of `pip install --user`, which are left out",
			"--env PYTHONUSERBASE="+userBase)
	}
}

func (t *Tools) hasNodeModules() bool {
	return realpath.IsFolder(filepath.Join(filepath.Dir(t.markers["package.json"][0]), "node_modules"))
}

func (t *Tools) adviseOn(path, why, flags string) {
	needsMount := t.o.Sandbox && strings.Contains(flags, "=") // the variable names it
	flags = strings.ReplaceAll(flags, "%s", path)
	if needsMount {
		flags = "--mount " + path + " " + flags
	}
	if !realpath.WithinAny(t.o.Given, path) {
		t.advise("%s %s; if the build needs it, add %s", path, why, flags)
	}
}
