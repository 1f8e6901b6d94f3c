// Package selfpath finds a path to this program that a settings file can name.
package selfpath

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/xdg"
)

// A Program is where this program will be found later.
type Program struct {
	Path string
	// Running is this process's file. Where the two differ, Install copies it.
	Running string
}

// Lasting keeps the path by which the program was started, since a package
// manager's link outlives the version behind it. What `go run` built does not last.
func Lasting(environ []string) (Program, error) {
	self, err := os.Executable()
	if err != nil {
		return Program{}, fmt.Errorf("finding this program's file: %w", err)
	}
	if builtByGoRun(self) {
		spare, err := Spare(environ)
		return Program{spare, self}, err
	}
	if named, err := exec.LookPath(os.Args[0]); err == nil {
		a, _ := os.Stat(named) // SameFile says no to nil
		b, _ := os.Stat(self)
		if named, err = filepath.Abs(named); err == nil && os.SameFile(a, b) {
			self = named
		}
	}
	return Program{self, self}, nil
}

// Spare is where a user's copy of this program goes.
func Spare(environ []string) (string, error) {
	data, err := xdg.Data(adapter.Host{Env: environ}.Getenv)
	return filepath.Join(data, "bin/metaharness"), err
}

// builtByGoRun knows the go command's work folder, and its cache's entries.
func builtByGoRun(path string) bool {
	const cacheEntry = 64 + len("-d")
	folder := filepath.Base(filepath.Dir(path))
	return strings.Contains(path, "/go-build") || len(folder) == cacheEntry && strings.HasSuffix(folder, "-d")
}

// Copied reports whether Install has anything to do.
func (p Program) Copied() bool { return p.Path != p.Running }

// Install makes the copy, if one is needed, in folders of the given mode.
func (p Program) Install(folders os.FileMode) error {
	if !p.Copied() {
		return nil
	}
	if err := p.copy(folders); err != nil {
		return fmt.Errorf("copying this program to %s: %w", p.Path, err)
	}
	return nil
}

func (p Program) copy(folders os.FileMode) error {
	from, err := os.Open(p.Running)
	if err != nil {
		return err
	}
	defer from.Close()
	if err := os.MkdirAll(filepath.Dir(p.Path), folders); err != nil {
		return err
	}
	to, err := renameio.NewPendingFile(p.Path, renameio.WithStaticPermissions(0o755), renameio.WithTempDir(filepath.Dir(p.Path)))
	if err != nil {
		return err
	}
	defer to.Cleanup() //nolint:errcheck // it only removes what was not renamed
	if _, err := io.Copy(to, from); err != nil {
		return err
	}
	return to.CloseAtomicallyReplace()
}
