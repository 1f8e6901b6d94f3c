package batch

import (
	"os"
	"runtime"
	"strings"
	"testing"
)

func TestAWorkspaceAtARef(t *testing.T) {
	t.Parallel()
	f := newFixture(t, `
defaults: {ref: v1, check: test -f right}
tasks:
  - id: whole
    workspace: repo
    prompt: |
      grep -q one sub/a && test ! -e untracked && test -z "$(git status --porcelain)" &&
      ! git cat-file -e $(cat $SUITE/later) && touch right
  - {id: part, workspace: repo/sub, setup: cp a b, prompt: grep -q one b && touch right}
`)
	f.sh(`git init -q repo; cd repo; mkdir sub; echo one > sub/a; git add .; git commit -qm one; git tag -am v1 v1
		echo two > sub/a; git commit -qam two; git rev-parse HEAD > ../later; touch untracked`)
	digest := func() string {
		tree, _ := digestTree(f.path("repo"))
		f.sh("cd repo; find .git -type f -exec cksum {} + | sort > ../sums")
		return tree + f.read("sums")
	}
	before := digest()
	if f.want(f.run(Options{}), Passed, Passed); digest() != before {
		t.Error("the repository was changed")
	}
}

func TestHiddenFilesFollowNoLink(t *testing.T) {
	t.Parallel()
	f := newFixture(t, `
tasks:
  - id: a
    hidden: hidden
    setup: pwd > where
    prompt: |
      test -e tests && exit
      ln -s $SUITE/outside tests; ln -s $SUITE/outside/mine linked; ln $SUITE/outside/mine hard
      mkdir -p folder/full locked node_modules; echo agent | tee locked/test node_modules/kept; chmod 500 locked
      mkfifo pipe; ln -s $PWD/linked absolute
    check: |
      test "$(cat tests/test linked hard folder locked/test pipe absolute | sort -u)" = hidden
      test -f node_modules/kept
      test "$(cat where)" = "$(pwd)"
`)
	for _, name := range []string{"tests/test", "linked", "hard", "folder", "locked/test", "pipe"} {
		f.write("hidden/"+name, "hidden\n")
	}
	f.write("outside/mine", "mine")
	f.want(f.run(Options{}), Passed)
	if there, _ := os.ReadDir(f.path("outside")); len(there) != 1 || f.read("outside/mine") != "mine" {
		t.Errorf("hidden files went through a link: %v", there)
	}
}

func TestTheCheckHasNoCredential(t *testing.T) {
	t.Setenv("ANTHROPIC_API_KEY", "placeholder-secret")
	t.Setenv("REGISTRY", "placeholder-secret")
	t.Setenv("HTTPS_PROXY", "http://user:placeholder-secret@127.0.0.1:1")
	f := newFixture(t, `tasks: [{id: a, prompt: ":", env: [REGISTRY, MODE=test], setup: 'test -n "$REGISTRY" -a -z "$ANTHROPIC_API_KEY"', check: env > /dev/stderr}]`)
	results := f.run(Options{})
	f.want(results, Passed)
	env := "\n" + tailOf(results[0].CheckLog, 1<<20)
	if strings.Contains(env, "placeholder-secret") || strings.Contains(env, "\nHOME="+os.Getenv("HOME")+"\n") || !strings.Contains(env, "\nMODE=test\n") {
		t.Errorf("the check's environment:%s", env)
	}
}

func TestTheCheckLeavesNoProcessAndABoundedLog(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs a subreaper")
	}
	t.Parallel()
	f := newFixture(t, `
tasks:
  - id: a
    prompt: ":"
    check: |
      setsid sleep 600 & echo $! > $METAHARNESS_SUITE/pid
      echo first; head -c 5000000 /dev/zero; echo last
`)
	results := f.run(Options{})
	f.want(results, Passed)
	f.awaitDeath("pid")
	log := tailOf(results[0].CheckLog, 10<<20)
	if len(log) > 2*keptOutput+100 || !strings.HasPrefix(log, "first\n") || !strings.HasSuffix(log, "last\n") || !strings.Contains(log, "[3951435 bytes left out]") {
		t.Errorf("the log has %d bytes", len(log))
	}
}
