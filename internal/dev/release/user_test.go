package main

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/metaharness/metaharness/internal/dev/testkit"
	"github.com/metaharness/metaharness/internal/dev/vendortest"
)

const checkout = "../../.."

// A user has an empty home outside the checkout, and on PATH only ~/bin: no Go, and no npm unless it is named.
type user struct {
	*testing.T
	home string
	env  []string
}

func newUser(t *testing.T, dist string, tools ...string) *user {
	t.Helper()
	u := &user{T: t, home: t.TempDir()}
	u.env = []string{"HOME=" + u.home, "PATH=" + u.home + "/bin", "LANG=C.UTF-8", "DIST=" + dist}
	testkit.Must(t, os.Mkdir(u.home+"/bin", 0o700))
	for _, tool := range append(tools, "sh", "bash", "env", "git", "ln", "mkdir") {
		testkit.Must(t, os.Symlink(vendortest.Tool(t, tool), filepath.Join(u.home, "bin", filepath.Base(tool))))
	}
	return u
}

// runs a script, and wants each of some texts in its output.
func (u *user) runs(script string, want ...string) string {
	u.Helper()
	ctx, cancel := context.WithTimeout(u.Context(), 5*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, "sh", "-ec", script)
	cmd.Dir, cmd.Env = u.home, u.env
	out, err := cmd.CombinedOutput()
	if err != nil {
		u.Fatalf("%s\n%v:\n%s", script, err, out)
	}
	for _, text := range want {
		if !strings.Contains(string(out), text) {
			u.Fatalf("%s\nprinted no %q:\n%s", script, text, out)
		}
	}
	return string(out)
}

func (u *user) fromReadme(pattern string) string {
	u.Helper()
	readme, err := os.ReadFile(checkout + "/README.md")
	testkit.Must(u.T, err)
	match := regexp.MustCompile(pattern).FindSubmatch(readme)
	if match == nil {
		u.Fatalf("the README has nothing like %s", pattern)
	}
	return string(match[1])
}

func (u *user) runsTheMainJob() {
	u.Helper()
	job := u.fromReadme(`(metaharness run claude .*--model-script demo.*)`)
	u.runs(job+" --output text", "deny    shell", "floor   ok", "exit    0, completed")
	u.runs("metaharness runs show last", "deny    shell")
}

// runsTheExample takes the README's first one in a language.
func (u *user) runsTheExample(language, file, interpreter string) {
	u.Helper()
	example := u.fromReadme("(?s)```" + language + "[^\n]*\n(.*?)```")
	testkit.Must(u.T, os.WriteFile(filepath.Join(u.home, file), []byte(example), 0o600))
	u.runs(interpreter+" "+file, "allow\ndeny\n")
	if listed := u.runs("metaharness runs"); strings.Count(listed, " completed ") != 2 {
		u.Errorf("after the main job and the example, the runs are:\n%s", listed)
	}
}
