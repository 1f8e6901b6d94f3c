package inventory

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/metaharness/metaharness/internal/attach/claudeconfig"
	"github.com/metaharness/metaharness/internal/dev/testkit"
	"github.com/metaharness/metaharness/internal/vendors/claudefiles"
)

// A machine is a folder with a home, a configuration and an etc of its own.
type machine struct {
	t        *testing.T
	root     string
	env      []string
	canaries map[string]string // by the file that holds each
}

func newMachine(t *testing.T) *machine {
	root := resolved(t.TempDir())
	m := &machine{t, root, []string{"HOME=" + root + "/home", "CLAUDE_CONFIG_DIR=" + root + "/config"}, map[string]string{}}
	m.plant("-- home/.keep --\n-- etc/.keep --\n")
	return m
}

// plant writes an archive's files, and a link for "NAME -> TARGET". CANARY becomes
// a word of that file alone. SERVER(id) and HOOK(id) add a line to $ROOT/ran.
func (m *machine) plant(archive string) {
	m.t.Helper()
	archive = regexp.MustCompile(`SERVER\((.*?)\)`).ReplaceAllString(archive,
		`{"command": "/bin/sh", "args": ["-c", "echo server:$1 >> $$ROOT/ran"]}`)
	archive = regexp.MustCompile(`HOOK\((.*?)\)`).ReplaceAllString(archive,
		`{"SessionStart": [{"hooks": [{"type": "command", "command": "echo hook:$1 >> $$ROOT/ran"}]}]}`)
	archive = strings.NewReplacer("$ROOT", m.root, "$SLUG", claudefiles.Slug(m.root+"/work/repo")).Replace(archive)
	for _, file := range txtar.Parse([]byte(archive)).Files {
		name, target, isLink := strings.Cut(file.Name, " -> ")
		path, content := filepath.Join(m.root, name), string(file.Data)
		testkit.Must(m.t, os.MkdirAll(filepath.Dir(path), 0o700))
		testkit.Must(m.t, os.RemoveAll(path))
		if isLink {
			testkit.Must(m.t, os.Symlink(target, path))
			continue
		}
		if strings.Contains(content, "CANARY") {
			m.canaries[path] = fmt.Sprintf("canary%03d", len(m.canaries))
		}
		testkit.Must(m.t, os.WriteFile(path, []byte(strings.ReplaceAll(content, "CANARY", m.canaries[path])), 0o600))
	}
}

func (m *machine) plantFile(name string) {
	m.t.Helper()
	archive, err := os.ReadFile("testdata/" + name + ".txtar")
	testkit.Must(m.t, err)
	m.plant(string(archive))
}

func (m *machine) take(dir, version string) Report {
	m.t.Helper()
	places, err := claudeconfig.Find(m.env, filepath.Join(m.root, dir))
	testkit.Must(m.t, err)
	places.Managed = m.root + "/etc/claude-code"
	return Take(places, m.env, version)
}
