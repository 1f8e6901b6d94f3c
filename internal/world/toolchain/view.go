package toolchain

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/metaharness/metaharness/internal/base/realpath"
)

// SystemFolders are in every sandbox already.
var SystemFolders = []string{"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/nix/store", "/gnu/store"}

// lend is for a path that the run is led to, with or without a sandbox.
func (t *Tools) lend(path string) bool {
	if !t.show(path) {
		return false
	}
	t.inputs = append(t.inputs, path)
	return true
}

// show makes a path lead, in a sandbox, where it leads outside. It reports whether it may.
func (t *Tools) show(path string) bool {
	real, err := filepath.EvalSymlinks(path)
	if err != nil || !filepath.IsAbs(path) || t.isForbidden(real) {
		return false
	}
	t.showLinks(path)
	if !t.isShown(real) {
		t.Paths = append(t.Paths, real)
	}
	return true
}

func (t *Tools) isForbidden(real string) bool {
	overlaps := func(dir string) bool { return realpath.Within(dir, real) || realpath.Within(real, dir) }
	return real == "/" || realpath.Within(real, t.home) || slices.ContainsFunc(t.o.Private, overlaps) || t.isProjects(real)
}

// isProjects reports whether a resolved path is among the project's own files. A project that is the
// whole home has no such files, or no tool would be brought.
func (t *Tools) isProjects(real string) bool {
	return realpath.Within(t.o.Project, real) && !realpath.Within(t.o.Project, t.home)
}

func (t *Tools) isShown(real string) bool {
	return realpath.WithinAny(SystemFolders, real) || realpath.WithinAny(t.Paths, real)
}

// showLinks notes each link on the way to a path that has no loop.
func (t *Tools) showLinks(path string) {
	for _, step := range realpath.Upward(filepath.Clean(path)) {
		target, err := os.Readlink(step)
		if err != nil {
			continue
		}
		dir, _ := realpath.Resolve(filepath.Dir(step)) // the whole path resolves
		link := filepath.Join(dir, filepath.Base(step))
		if _, noted := t.Links[link]; noted {
			continue
		}
		if !t.isProjects(link) && !realpath.WithinAny(t.o.Private, link) {
			t.Links[link] = target
		}
		if !filepath.IsAbs(target) {
			target = filepath.Join(dir, target)
		}
		if realpath.Leads(target) && target != step {
			t.showLinks(target)
		}
	}
}

// credentialFiles are where an installation can keep a password, or an address with one in it.
var credentialFiles = []string{
	".git", "plugins/*/.git",
	"etc/npmrc", "lib/node_modules/npm/npmrc", "etc/gemrc", "pip.conf",
	"conf/settings.xml", "gradle.properties", "init.d",
	".condarc", "condarc", "condarc.d", ".mambarc", "pkgs", "conda-meta/history", "conda-meta/state",
	"etc/conda/activate.d/env_vars.sh",
}

// coverCredentials looks in each folder that matches a pattern.
func (t *Tools) coverCredentials(root, pattern string) {
	if !t.o.Sandbox {
		return
	}
	dirs := []string{"."}
	if pattern != "" {
		dirs = append(dirs, glob(root, pattern)...)
	}
	for _, dir := range dirs {
		for _, name := range credentialFiles {
			for _, match := range glob(filepath.Join(root, dir), name) {
				t.cover(filepath.Join(root, dir, match))
			}
		}
	}
}

func (t *Tools) cover(path string) {
	real, err := filepath.EvalSymlinks(path)
	if err == nil && realpath.WithinAny(t.Paths, real) && !realpath.WithinAny(t.Covered, real) {
		t.Covered = append(t.Covered, real)
	}
}
