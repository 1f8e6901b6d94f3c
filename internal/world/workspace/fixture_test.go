package workspace_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/world/workspace"
)

// repo makes the current folder a repository, with all that it holds committed.
const repo = "git init -q -b main; git add -A; git commit -q --allow-empty -m first\n"

func tempDir(t *testing.T) string {
	t.Helper()
	dir, err := realpath.Abs(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

// sh runs a script in dir, with none of the user's git configuration.
func sh(t *testing.T, dir, script string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", script)
	cmd.Dir = dir
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=/dev/null",
		"GIT_AUTHOR_NAME=t", "GIT_AUTHOR_EMAIL=t@example.invalid", "GIT_COMMITTER_NAME=t", "GIT_COMMITTER_EMAIL=t@example.invalid",
		"GIT_CONFIG_COUNT=2", "GIT_CONFIG_KEY_0=protocol.file.allow", "GIT_CONFIG_VALUE_0=always",
		"GIT_CONFIG_KEY_1=maintenance.auto", "GIT_CONFIG_VALUE_1=false",
	}
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s\n%v: %s%s", script, err, out, &stderr)
	}
	return strings.TrimSpace(string(out))
}

// A tree describes each file and link by its relative path.
type tree map[string]string

// everything is what must not change in an original: git directories, modes
// and times too.
func everything(t *testing.T, dir string) tree {
	t.Helper()
	return readTree(t, dir, true)
}

// files is what a patch can carry.
func files(t *testing.T, dir string) tree {
	t.Helper()
	return readTree(t, dir, false)
}

func readTree(t *testing.T, dir string, exact bool) tree {
	t.Helper()
	found := tree{}
	err := filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		name := strings.TrimPrefix(path, dir+"/")
		if err != nil || !exact && strings.Contains("/"+name+"/", "/.git/") {
			return err
		}
		switch {
		case info.Mode()&fs.ModeSymlink != 0:
			var target string
			target, err = os.Readlink(path)
			found[name] = "link to " + strings.Replace(target, dir, "$HERE", 1)
		case info.Mode().IsRegular():
			var content []byte
			content, err = os.ReadFile(path)
			found[name] = fmt.Sprintf("executable=%t %q", info.Mode()&0o100 != 0, content)
		}
		if exact {
			found[name] += fmt.Sprint(info.Mode(), info.ModTime().UnixNano())
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return found
}

type copied struct {
	*workspace.Workspace
	dir string
}

func operatorEnv(home string) []string {
	return []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "GIT_CONFIG_NOSYSTEM=1"}
}

// asOperator starts a script that has the git configuration of that home.
func asOperator(home string) string { return "unset GIT_CONFIG_GLOBAL; export HOME='" + home + "'\n" }

func needs(t *testing.T, program string) {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil && os.Getenv("CI") != "" {
		t.Fatal(err)
	} else if err != nil {
		t.Skip(err)
	}
}

func same[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func create(t *testing.T, o workspace.Options) copied {
	t.Helper()
	o.Private = tempDir(t)
	if o.Environ == nil {
		o.Environ = operatorEnv("/nonexistent")
	}
	o.Dir = filepath.Join(o.Private, "work")
	w, err := workspace.Create(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	return copied{w, o.Dir}
}

func (c copied) patch(t *testing.T) []byte {
	t.Helper()
	var patch bytes.Buffer
	if err := c.Patch(t.Context(), &patch); err != nil {
		t.Fatal(err)
	}
	return patch.Bytes()
}

func gitApply(t *testing.T, dir string, patch []byte) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "changes.patch")
	if err := os.WriteFile(file, patch, 0o600); err != nil {
		t.Fatal(err)
	}
	sh(t, dir, "git apply '"+file+"'")
}
