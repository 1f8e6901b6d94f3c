// Package trial starts Claude Code as a user would, but with a constructed
// environment, a scratch home, a placeholder key and the scripted model.
package trial

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/conformance/model"
	"github.com/metaharness/metaharness/internal/base/child"
	"github.com/metaharness/metaharness/internal/world/scratch"
)

// A Trial is a scratch home, a working folder with one folder "sub" in it, and a model.
type Trial struct {
	Home, Work string
	State      string // metaharness's own, within Home

	root   string
	vendor []string
	path   string
	model  *model.Server
}

// New takes only PATH from environ.
func New(vendor, environ []string, script *model.Script) (*Trial, error) {
	root, err := scratch.Temp("metaharness-trial-")
	if err != nil {
		return nil, err
	}
	t := &Trial{Home: filepath.Join(root, "home"), Work: filepath.Join(root, "work"), root: root, vendor: vendor, path: adapter.Host{Env: environ}.Getenv("PATH")}
	t.State = filepath.Join(t.Home, ".local/state/metaharness")
	if err = errors.Join(os.Mkdir(t.Home, 0o700), os.MkdirAll(filepath.Join(t.Work, "sub"), 0o700)); err == nil {
		t.model, err = model.Serve(script, nil)
	}
	if err != nil {
		return nil, errors.Join(err, scratch.Remove(root))
	}
	return t, nil
}

// Env is what sends Claude Code to a scripted model, and nowhere else.
func Env(modelURL string) []string {
	return []string{"ANTHROPIC_BASE_URL=" + modelURL, "ANTHROPIC_API_KEY=placeholder", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1"}
}

// Claude is the vendor with these arguments.
func (t *Trial) Claude(ctx context.Context, args ...string) *exec.Cmd {
	env := append(Env(t.model.URL), "HOME="+t.Home, "TMPDIR="+t.root, "PATH="+t.path)
	return child.Command(ctx, t.Work, env, slices.Concat(t.vendor, args)...)
}

// Close removes it all.
func (t *Trial) Close() {
	_, _ = t.model.Close(), scratch.Remove(t.root) // its verdict is in
}
