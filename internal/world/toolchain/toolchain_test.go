package toolchain

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/dev/testkit"
)

// machine makes files from pairs of a name and a content, or "-> TARGET". In each, $DIR is the folder.
func machine(t *testing.T, pairs ...string) string {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	testkit.Must(t, err)
	for pair := range slices.Chunk(pairs, 2) {
		file, content := filepath.Join(dir, pair[0]), strings.ReplaceAll(pair[1], "$DIR", dir)
		testkit.Must(t, os.MkdirAll(filepath.Dir(file), 0o700))
		if target, isLink := strings.CutPrefix(content, "-> "); isLink {
			testkit.Must(t, os.Symlink(target, file))
		} else {
			testkit.Must(t, os.WriteFile(file, []byte(content), 0o700))
		}
	}
	return dir
}

func options(dir, path string) Options {
	host := adapter.Host{Env: []string{"HOME=" + dir + "/home", "PATH=" + strings.ReplaceAll(path, "$DIR", dir)}}
	return Options{Getenv: host.Getenv, Project: dir + "/project", Sandbox: true, Private: []string{dir + "/state"}}
}

func TestOnlyInstallationsAreShown(t *testing.T) {
	dir := machine(t,
		"home/bin/script", "", "home/lib/node_modules/a", "",
		"home/.local/bin/uv", "\x7fELF", "home/.local/bin/make", "#!/bin/sh", "home/.local/lib/node_modules/a", "",
		"home/.local/share/keyrings/login", "",
		"opt/node/bin/node", "", "opt/node/lib/node_modules/a", "", "opt/node/etc/npmrc", "",
		"state/bin/program", "", "state/conda-meta/history", "",
		"opt/python/bin/python3", "", "opt/python/lib/python3.1/os.py", "",
		"project/good/pyvenv.cfg", "", "project/good/bin/python", "-> $DIR/opt/python/bin/python3",
		"home/.ssh/bin/key", "", "project/bad/pyvenv.cfg", "", "project/bad/bin/python", "-> $DIR/home/.ssh/bin/key",
		"project/linked/bin", "-> $DIR/home/.ssh/bin")
	tools := Find(options(dir, "$DIR/home/bin:$DIR/home/.local/bin:$DIR/opt/node/bin:$DIR/state/bin:$DIR/project/linked/bin:."))
	shown := strings.ReplaceAll(strings.Join(slices.Sorted(slices.Values(tools.Paths)), " "), dir+"/", "")
	if want := "home/.local/bin/uv opt/node/bin opt/node/lib opt/python/bin opt/python/lib"; shown != want {
		t.Errorf("shown are %s, want %s", shown, want)
	}
}

func TestALockFileNamesOnlyDownloads(t *testing.T) {
	dir := machine(t,
		"home/go/pkg/mod/cache/download/example.invalid/!a/@v/v1.0.0.mod", "",
		"home/go/pkg/mod/cache/download/example.invalid/other/@v/v1.0.0.mod", "", "home/go/pkg/mod/cache/vcs/@v/v1.0.0.mod", "",
		"project/go.sum", "example.invalid/A v1.0.0/go.mod h1:=\n../vcs v1.0.0/go.mod h1:=\n\nbroken",
		"home/.cargo/registry/cache/r/a-1.crate", "", "home/.cargo/registry/cache/r/other-1.crate", "",
		"project/Cargo.lock", `package = [{name="a", version="1", source="r"}, {name="*", version="1", source="r"}]`)
	o := options(dir, "")
	testkit.Must(t, Find(o).FillHome(dir+"/scratch", ""))
	want := []string{".cargo/registry/cache/r/a-1.crate", "go/pkg/mod/cache/download/example.invalid/!a/@v/v1.0.0.mod"}
	if got := slices.DeleteFunc(glob(dir+"/scratch", "**"), func(name string) bool {
		return realpath.IsFolder(dir + "/scratch/" + name)
	}); !slices.Equal(got, want) {
		t.Errorf("the home has %q, want %q", got, want)
	}
	o.NoDownloads = true
	if tools := Find(o); len(tools.Paths)+len(tools.files) > 0 || len(tools.advice) != 1 {
		t.Errorf("without downloads there are %q and %v, and the advice %q", tools.Paths, tools.files, tools.advice)
	}
}

func TestMiseKeepsItsVersionsAndNotItsVariables(t *testing.T) {
	dir := machine(t, "home/.local/share/mise/shims/node", "",
		"home/.config/mise/config.toml", "[env]\nTOKEN='canary'\n[tools]\nnode={version='22', postinstall='canary'}")
	config := Find(options(dir, "$DIR/home/.local/share/mise/shims")).files[".config/mise/config.toml"].content
	if want := "[tools]\nnode = ['22']\n"; string(config) != want {
		t.Errorf("the settings are %q, want %q", config, want)
	}
}

func TestPathLeadsIntoTheCopyOnlyWhereItsCodeMayRun(t *testing.T) {
	dir := machine(t, "project/bin/git", "")
	for mayRunCode, want := range map[bool]string{true: "/copy/bin:/other", false: dir + "/project/bin:/other"} {
		plan := &adapter.LaunchPlan{Env: []adapter.Var{{Name: "PATH", Value: dir + "/project/bin:/other"}}}
		plan.Workdir = adapter.Workdir{Path: "/copy", Source: dir + "/project"}
		LeadIntoCopy(plan, mayRunCode)
		if got := plan.Env[0].Value; got != want {
			t.Errorf("PATH is %s, want %s", got, want)
		}
	}
}
