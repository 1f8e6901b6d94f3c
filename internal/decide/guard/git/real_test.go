package git

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/metaharness/metaharness/internal/decide/guard"
	"github.com/metaharness/metaharness/internal/decide/guard/options"
	"github.com/metaharness/metaharness/internal/dev/guardtest"
	"github.com/metaharness/metaharness/internal/dev/testkit"
)

// A sandbox is a throwaway repository, with a bare remote beside it.
type sandbox struct {
	*testing.T
	guard.Site
}

func (s sandbox) git(args string) (string, error) {
	cmd := exec.Command("git", options.Texts(options.Split(args))...)
	cmd.Dir = s.Dir
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + s.Home, "GIT_CONFIG_NOSYSTEM=1", "GIT_CEILING_DIRECTORIES=" + s.Workspace}
	out, err := cmd.CombinedOutput()
	return string(out), err
}

// newSandbox has one of each thing to lose: an edit, an untracked file, a
// stash, an unmerged branch, and a commit that only the remote's main has.
func newSandbox(t *testing.T) sandbox {
	s := sandbox{t, guardtest.NewSite(t, map[string]string{"../.gitconfig": "[user]\nname = T\nemail = t@example.com\n", "repo/tracked": "first"})}
	s.Dir = filepath.Join(s.Workspace, "repo")
	run := func(commands ...string) {
		for _, args := range commands {
			if out, err := s.git(args); err != nil {
				t.Fatalf("git %s: %v\n%s", args, err, out)
			}
		}
	}
	write := func(name string) {
		if err := os.WriteFile(filepath.Join(s.Dir, name), []byte("edited"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	run("init -b main", "init --bare ../remote", "remote add origin ../remote", "add .", "commit -m first",
		"commit --allow-empty -m second", "push origin main", "commit --allow-empty -m third", "branch topic", "reset --soft HEAD~2")
	write("tracked")
	run("stash")
	write("tracked")
	write("untracked")
	return s
}

func (s sandbox) lostWork() bool {
	status, _ := s.git("status --porcelain")
	refs, _ := s.git("for-each-ref")
	remote, _ := s.git("-C ../remote log main")
	return !strings.Contains(status, "M") || !strings.Contains(status, "untracked") ||
		!strings.Contains(refs, "refs/stash") || !strings.Contains(refs, "refs/heads/topic") || !strings.Contains(remote, "second")
}

// The guard must stop just those spellings with which the real git loses work.
func TestAgainstGit(t *testing.T) {
	testkit.Slow(t)
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	for args := range strings.Lines(`reset --har
		reset HEAD --hard
		reset --hard --soft
		reset -- --hard
		read-tree --reset -u HEAD
		clean --forc
		clean -ef
		clean -fn
		clean -n --no-dry -f
		clean -f --no-force
		-c clean.requireForce=off clean
		checkout .
		checkout -qf
		checkout -bf
		checkout topic
		checkout-index -fa
		restore :/
		restore :!other
		restore --sta .
		restore --sta --w .
		switch --disc topic
		rm -rf .
		stash drop
		branch -d topic
		branch topic --del --forc
		update-ref -d refs/heads/topic
		push origin main
		push origin +main
		push origin main -qf
		push -f --no-force origin main
		push -fn origin main
		push --mirr origin
		-c remote.origin.push=+main push
		-c remote.origin.mirror push
		-c "alias.X=reset '--hard'" x
		-c "alias.status=reset --hard" status
		-c "alias.a=!git b" -c alias.b=reset a --hard`) {
		args = strings.TrimSpace(args)
		t.Run(args, func(t *testing.T) {
			t.Parallel()
			s := newSandbox(t)
			found := tested.Judge(s.Site, "git "+args)
			out, _ := s.git(args)
			if lost := s.lostWork(); lost != (found != "") {
				t.Errorf("found %q, but lost work is %v; git said:\n%s", found, lost, out)
			}
		})
	}
}
