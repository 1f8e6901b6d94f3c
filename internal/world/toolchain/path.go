package toolchain

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/base/child"
	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/base/textfile"
)

// A layout is a kind of installation, which is known by a file in it.
type layout struct {
	marker   string
	parts    []string // none for a folder that holds nothing else
	installs string   // a pattern of further installations within it
}

var prefixParts = strings.Fields("bin sbin lib lib64 libexec include share pyvenv.cfg")

var (
	// pyenv, rbenv, goenv and their kin write their own place into their shims.
	shimmed = layout{"shims", strings.Fields("bin libexec shims versions version plugins *.d"), "versions/{*,*/envs/*}"}
	conda   = layout{"conda-meta", nil, "envs/*"}
	python  = layout{"lib/{python,pypy}*/os.py", prefixParts, ""}
	layouts = []layout{
		conda, python,
		{"pkg/tool/*/compile", nil, ""},      // Go
		{"lib/{jvm.cfg,*/jvm.cfg}", nil, ""}, // Java
		{"bin/m2.conf", nil, ""},             // Maven
		{"lib/gradle-launcher-*.jar", nil, ""},
		{"host/fxr", nil, ""}, // .NET
		{"Cellar", slices.Concat(prefixParts, strings.Fields("Cellar opt etc/ca-certificates etc/openssl*/cert.pem")), ""},
		{"specifications/*.gemspec", strings.Fields("bin gems specifications extensions wrappers"), ""},
		{"{pyvenv.cfg,lib/node_modules,include/node,lib/ruby,lib/rustlib,lib/gcc,lib/clang,share/cmake-*}", prefixParts, ""},
	}
)

func (l layout) fits(dir string) bool { return len(glob(dir, l.marker)) > 0 }

// addInstallation shows a folder if it is one. The home's own prefix holds much else, such as keyrings.
func (t *Tools) addInstallation(dir string) bool {
	real, err := filepath.EvalSymlinks(dir)
	if !t.o.Sandbox || err != nil || !filepath.IsAbs(dir) || t.isForbidden(real) || filepath.Base(real) == ".local" {
		return false
	}
	if t.isShown(real) {
		return t.show(dir)
	}
	i := slices.IndexFunc(layouts, func(l layout) bool { return l.fits(real) })
	if i < 0 {
		return false
	}
	t.showParts(dir, layouts[i])
	if realpath.IsFile(filepath.Join(dir, "pyvenv.cfg")) {
		t.addInterpreter(dir)
	}
	return true
}

func (t *Tools) showParts(dir string, l layout) {
	if l.parts == nil {
		t.show(dir)
	}
	for _, pattern := range l.parts {
		for _, part := range glob(dir, pattern) {
			t.show(filepath.Join(dir, part))
		}
	}
	t.coverCredentials(dir, l.installs)
	t.inputs = append(t.inputs, dir)
}

// addInterpreter shows the Python that a virtual environment links to. The project
// chooses that link's target, so nothing but a Python is ever shown for it.
func (t *Tools) addInterpreter(environment string) {
	interpreter := filepath.Join(environment, "bin/python")
	real, err := filepath.EvalSymlinks(interpreter)
	prefix := filepath.Dir(filepath.Dir(real))
	if err != nil || !t.o.Sandbox || t.isProjects(real) {
		return
	}
	if t.isShown(real) || python.fits(prefix) && !realpath.Exists(filepath.Join(prefix, "pyvenv.cfg")) && t.addInstallation(prefix) {
		t.showLinks(interpreter)
		return
	}
	t.advise("the sandbox lacks %s, which %s leads to; add --mount for its installation", real, interpreter)
}

func (t *Tools) addProjectInterpreters() {
	for _, config := range t.markers["pyvenv.cfg"] {
		t.addInterpreter(filepath.Dir(config))
	}
}

// addPath shows the installations that PATH leads to, and the build tools in its other folders.
func (t *Tools) addPath() {
	var others []string
	for _, dir := range filepath.SplitList(t.o.Getenv("PATH")) {
		real, err := filepath.EvalSymlinks(dir)
		if err == nil && filepath.IsAbs(dir) && !t.isProjects(real) && !t.addFolder(dir, real) {
			others = append(others, dir)
		}
	}
	if !t.o.Sandbox {
		return
	}
	for _, name := range buildTools {
		if program, err := child.LookPath(name, t.o.Getenv("PATH"), ""); err == nil {
			t.addProgram(program)
		}
	}
	if others = slices.DeleteFunc(others, t.lacksNothing); len(others) > 0 && len(t.markers) > 0 {
		t.advise("the sandbox lacks programs from these folders of your PATH: %s; if the build needs one, add --mount FOLDER",
			text.List(slices.Compact(others)))
	}
}

func (t *Tools) addFolder(dir, real string) bool {
	root := filepath.Dir(dir)
	if filepath.Base(dir) == "shims" && realpath.IsFolder(filepath.Join(root, "versions")) {
		if name := strings.TrimPrefix(filepath.Base(root), "."); slices.Contains(selectors, strings.ToUpper(name)+"_VERSION") {
			t.env[strings.ToUpper(name)+"_ROOT"] = root
		}
		if t.o.Sandbox {
			t.showParts(root, shimmed)
		}
	}
	if !t.o.Sandbox {
		return true
	}
	if slices.Contains([]string{filepath.Join(t.cargoHome(), "bin"), filepath.Join(t.goPath(), "bin")}, filepath.Clean(dir)) {
		return t.lend(dir)
	}
	if !t.isShown(real) && !t.addInstallation(filepath.Dir(real)) {
		t.addInstallation(real)
	}
	return t.isShown(real) && t.show(dir)
}

// buildTools are brought singly from a folder such as ~/.local/bin, whose scripts may hold secrets.
var buildTools = strings.Fields(`asdf mise fnm volta rustup cargo rustc go gofmt golangci-lint
	python python3 pip uv uvx poetry pdm hatch pipenv tox nox pytest ruff mypy black conda mamba micromamba pixi
	node npm npx corepack yarn pnpm bun bunx deno java javac mvn gradle ruby gem bundle dotnet
	git make just task cmake ninja meson bazel protoc rg jq`)

// addProgram shows a program with its installation, or alone if it is compiled.
func (t *Tools) addProgram(program string) {
	real, err := filepath.EvalSymlinks(program)
	dir, _ := realpath.Resolve(filepath.Dir(program)) // the program was found there
	if err != nil || t.isProjects(dir) {
		return
	}
	if !t.isShown(real) {
		prefix, _, inPackage := strings.Cut(real, "/lib/node_modules/")
		if !inPackage {
			prefix = filepath.Dir(filepath.Dir(real))
		}
		t.addInstallation(prefix)
	}
	if t.isShown(real) {
		t.showLinks(program)
	} else if start, _ := textfile.ReadStart(real, 4); string(start) == "\x7fELF" {
		t.lend(program)
	}
}

// lacksNothing reports whether a sandbox has each program in a folder.
func (t *Tools) lacksNothing(dir string) bool {
	real, _ := realpath.Resolve(dir) // it was found
	entries, _ := os.ReadDir(dir)    // one that can't be read has none to miss
	return realpath.WithinAny(t.o.Given, real) || !slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		path := filepath.Join(real, entry.Name())
		return !entry.IsDir() && !t.isShown(path) && t.Links[path] == "" && !slices.Contains(t.o.Given, path)
	})
}
