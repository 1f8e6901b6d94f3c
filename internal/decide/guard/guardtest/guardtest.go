// Package guardtest sets the scene for the guards' tests.
package guardtest

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/metaharness/metaharness/internal/decide/guard"
)

// NewSite makes a workspace that holds files, with a home folder inside it.
func NewSite(t testing.TB, files map[string]string) guard.Site {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return guard.Site{Dir: dir, Workspace: dir, Home: filepath.Join(dir, "home")}
}
