package workspace_test

import (
	"path/filepath"
	"testing"

	"github.com/metaharness/metaharness/internal/dev/testkit"
	"github.com/metaharness/metaharness/internal/world/workspace"
)

const withSubmodule = `mkdir ../lib; (cd ../lib; echo one >lib.txt; echo one >kept.log; ` + repo + `)
echo a >a; echo '*.log' >.gitignore; ` + repo + `git submodule -q add ../lib lib; git commit -qm lib
`

// commonChanges is how many of the first are in the quick loop.
const commonChanges = 5

var changes = []struct {
	name    string
	before  string   // makes the original
	source  string   // the folder that is copied, from there
	agent   string   // works on the copy
	leftOut []string // what the patch must not carry
}{
	{name: "new, changed, deleted and renamed files",
		before: "echo a >a; echo b >b; echo c >c; " + repo,
		agent:  "echo more >>a; rm b; mv c d; mkdir -p x/y; echo new >x/y/z; : >empty; printf 'no newline' >open"},
	{name: "commits on two branches, and changes after them",
		before: "echo a >a; " + repo,
		agent:  "echo 2 >>a; git commit -qam second; git checkout -qb topic; echo b >b; git add b; git commit -qm third; echo 3 >>a"},
	{name: "a source with staged, unstaged and untracked changes",
		before: "echo a >a; echo b >b; " + repo + "echo staged >>a; git add a; echo unstaged >>b; echo c >c",
		agent:  "echo agent >>a; git checkout -q b; rm c"},
	{name: "binary files",
		before: `printf '\0\1\2' >changed; printf '\0\3' >deleted; ` + repo,
		agent:  `printf '\377\0' >>changed; rm deleted; printf '\0\376' >new; printf 'caf\351\n' >latin1`},
	{name: "modes",
		before: "echo a >a; echo b >b; chmod +x b; " + repo + "git config core.fileMode false",
		agent:  "chmod +x a; chmod -x b; echo c >c; chmod +x c"},
	{name: "symlinks",
		before: "echo a >a; echo b >b; ln -s a moved; ln -s a gone; ln -s a becomes-file; " + repo,
		agent:  "rm moved gone becomes-file b; ln -s b moved; ln -s nowhere dangling; echo f >becomes-file; ln -s a b"},
	{name: "absolute links into the source",
		before: `echo a >a; for l in used gone moved; do ln -s "$PWD/a" $l; done; ` + repo,
		agent:  "echo through >>used; rm gone moved; ln -s used moved"},
	{name: "a file and a folder trade places",
		before: "echo a >a; mkdir d; echo f >d/f; " + repo,
		agent:  "rm -r a d; mkdir a; echo f >a/f; echo d >d"},
	{name: "CRLF and trailing spaces",
		before: `printf 'a\r\nb\r\n' >dos; printf 'a\nb\n' >unix; ` + repo,
		agent:  `printf 'c \r\n' >>dos; printf 'a\r\nb\n\n' >unix; printf 'n\r\n' >new`},
	{name: "attributes that convert line ends, or hide diffs",
		before: `printf '*.bat text eol=crlf\n*.lock -diff\n' >.gitattributes; printf 'a\r\nb\r\n' >run.bat; echo a >x.lock; ` + repo,
		agent:  `printf 'c\r\n' >>run.bat; echo b >>x.lock`},
	{name: "odd names",
		before: `echo a >'with space'; echo a >'*'; echo a >'git~1'; git init -q`,
		agent:  `for n in 'with space' '*' ' lead' 'trail ' -dash 'quo"te' 'back\slash' ':(glob)x' 'žluť' "$(printf 'new\nline')" "$(printf 'a\tb')"; do echo x >>"./$n"; done`},
	{name: "ignored files",
		before:  "printf '*.log\nbuild/\n' >.gitignore; mkdir build logs; echo o >build/o; echo o >logs/old.log; " + repo + "echo private >>.git/info/exclude",
		agent:   "cat build/o >seen; echo n >build/n; echo n >new.log; echo n >>logs/old.log; echo n >logs/notes; echo n >private",
		leftOut: []string{"build/n", "new.log", "logs/old.log", "private"}},
	{name: "files that are tracked though ignored",
		before: "echo a >a.log; echo b >b.log; " + repo + "echo '*.log' >.gitignore",
		agent:  "echo more >>a.log; rm b.log; echo c >c.log; git add -f c.log"},
	{name: "the agent ignores a file that is there",
		before: "echo a >a; " + repo,
		agent:  "echo a >.gitignore; echo more >>a"},
	{name: "the agent drops an ignore rule",
		before: "echo '*.env' >.gitignore; echo key >'my [1].env'; " + repo,
		agent:  "rm .gitignore; git add -A"},
	{name: "the agent negates an ignore rule",
		before: "echo '*.env' >.gitignore; echo key >my.env; " + repo,
		agent:  "echo '!*.env' >>.gitignore; echo new >new.env"},
	{name: "nested repositories",
		before: "echo a >a; " + repo + "mkdir -p in/deep; cd in/deep; echo d >d; " + repo + "cd ..; echo i >i; git init -q",
		agent:  "echo more >>in/i; (cd in/deep; echo more >>d; git commit -qam more); mkdir made; cd made; echo m >m; " + repo},
	{name: "a submodule",
		before: withSubmodule,
		agent:  "git status >/dev/null; cd lib; echo two >>lib.txt; echo two >>kept.log; echo n >new; git add -A; git commit -qm two; cd ..; git commit -qam bump"},
	{name: "a submodule as the source",
		before: withSubmodule, source: "lib",
		agent: "echo two >>lib.txt; git commit -qam two"},
	{name: "a linked worktree",
		before: "echo a >a; " + repo + "git worktree add -q -b topic ../linked", source: "../linked",
		agent: `test "$(git branch --show-current)" = topic; test -z "$(git status --porcelain)"; echo b >>a; git commit -qam second; git branch -f main`},
	{name: "a linked worktree of a bare repository",
		before: "echo a >a; " + repo + "git clone -q --bare . ../bare; git -C ../bare worktree add -q ../linked main", source: "../linked",
		agent: "echo b >>a; git commit -qam second"},
	{name: "a linked worktree inside the source",
		before: "echo a >a; " + repo + "git worktree add -q -b topic inner",
		agent:  "git worktree prune; cd inner; echo b >>a; git commit -qam second"},
	{name: "a git directory that is kept elsewhere",
		before: `echo a >a; git init -q --separate-git-dir ../apart; git config core.worktree "$PWD"; git add a; git commit -qm first`,
		agent:  "git rm -q a; git commit -qm second"},
	{name: "a SHA-256 repository",
		before: `git init -q --object-format=sha256; printf '\0a' >bin; echo a >a.log; git add -A; git commit -qm first; echo '*.log' >.gitignore; mkdir in; echo i >in/i; git init -q in`,
		agent:  `printf '\0b' >>bin; echo b >>a.log; git commit -qam second; echo more >>in/i`},
	{name: "no repository",
		before:  "echo a >a; echo '*.log' >.gitignore",
		agent:   `test -z "$(git status --porcelain)"; echo b >>a; git commit -qam second; echo l >x.log`,
		leftOut: []string{"x.log"}},
	{name: "an empty folder",
		before: "true",
		agent:  "echo a >a; git add a; git commit -qm second"},
	{name: "a subfolder of a repository",
		before:  "mkdir -p p/q; echo a >p/q/a; echo k >p/q/kept.log; " + repo + "printf '*.log\n/p/q/out\n/top\n' >.gitignore; echo '!yes.log' >p/.gitignore; echo private >>.git/info/exclude",
		source:  "p/q",
		agent:   "echo b >>a; echo more >>kept.log; git commit -qam second; for n in x.log yes.log out top private; do echo n >$n; done",
		leftOut: []string{"x.log", "out", "private"}},
	{name: "an unborn branch",
		before: "git init -q; echo a >a; git add a; echo b >b",
		agent:  "echo more >>a; git add -A; git commit -qm first"},
	{name: "the agent deletes .git",
		before: "echo a >a; " + repo,
		agent:  "mv .git ../lost; echo b >>a"},
	{name: "the agent leaves pipes",
		before: "echo a >a; " + repo,
		agent:  "rm .git/index; mkfifo .git/index pipe; echo b >>a"},
	{name: "the agent leaves a pipe for a file of rules",
		before: "echo a >a; echo '*.log' >.gitignore; mkdir d; " + repo,
		agent:  "mkfifo d/.gitignore .gitattributes; echo n >d/new; echo b >>a"},
	{name: "an edit that keeps the size, the time and the inode",
		before: "echo a >a; echo b >b; touch -t 200102030405 a b; " + repo,
		agent:  "echo x 1<>a; touch -r b a"},
	{name: "files that the source's index misreports",
		before: "echo a >a; echo b >b; " + repo + "git update-index --assume-unchanged a; git update-index --skip-worktree b; echo 2 >>a; echo 2 >>b",
		agent:  "echo 3 >>a; echo 3 >>b"},
	{name: "a folder becomes a link to its new name",
		before: "mkdir d; echo f >d/f; " + repo,
		agent:  "mv d e; ln -s e d"},
	{name: "files too large to pass through memory",
		before: "seq 100000 >a; seq 100000 >b; seq 100001 >c; " + repo,
		agent:  "echo more >>a; rm b; touch c"},
	{name: "the agent's git configuration does not run with ours",
		before: "echo a >a; " + repo,
		agent:  "echo '* filter=x' >.gitattributes; git config filter.x.clean 'echo filtered'; git config diff.noprefix true; echo b >>a"},
}

func TestPatch(t *testing.T) {
	for i, c := range changes {
		t.Run(c.name, func(t *testing.T) {
			if i >= commonChanges {
				testkit.Slow(t)
			}
			t.Parallel()
			root := tempDir(t)
			sh(t, root, "mkdir original; cd original\n"+c.before)
			source := filepath.Join(root, "original", c.source)
			original, first := everything(t, root), files(t, source)

			w := create(t, workspace.Options{Source: source})
			same(t, "the copy", first, files(t, w.dir))
			if patch := w.patch(t); len(patch) > 0 {
				t.Fatalf("an untouched copy has the patch\n%s", patch)
			}
			w = create(t, workspace.Options{Source: source})
			sh(t, w.dir, c.agent)
			patch, want := w.patch(t), files(t, w.dir)
			same(t, "the original", original, everything(t, root))
			for _, name := range c.leftOut {
				if delete(want, name); first[name] != "" {
					want[name] = first[name]
				}
			}

			resume := func(when string) {
				resumed := create(t, workspace.Options{Source: source})
				if err := resumed.Apply(t.Context(), patch); err != nil {
					t.Fatalf("resuming %s: %v", when, err)
				}
				same(t, "a copy that is resumed "+when, want, files(t, resumed.dir))
			}
			resume("before git apply")
			gitApply(t, source, patch)
			same(t, "the source after git apply", want, files(t, source))
			resume("after git apply")
		})
	}
}
