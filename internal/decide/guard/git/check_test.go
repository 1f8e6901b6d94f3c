package git

import (
	"slices"
	"strings"
	"testing"

	"github.com/metaharness/metaharness/internal/decide/guard"
	"github.com/metaharness/metaharness/internal/decide/guard/guardtest"
	"github.com/metaharness/metaharness/internal/decide/guard/shell"
)

// judge gives the codes that this guard finds in a script, sorted.
func judge(site guard.Site, script string) string {
	s := &guard.Scan{Site: site}
	shell.Script(s, script, func(c guard.Command) { Check(s, c) })
	return codes(s)
}

func codes(s *guard.Scan) string {
	var found []string
	for _, f := range s.Findings {
		if strings.HasPrefix(f.Code, "GIT_") || f.Code == guard.TooLarge.Code {
			found = append(found, f.Code)
		}
	}
	slices.Sort(found)
	return strings.Join(slices.Compact(found), " ")
}

var files = map[string]string{
	"src/main.go": "", "docs/index.md": "", "README.md": "", "pages/[id].tsx": "",
	".git/HEAD":            "ref: refs/heads/main\n",
	".git/refs/heads/docs": "",
	".git/config": `[core]
	bare = false
[Alias]
	Nuke = reset --hard ; a comment
	st = status
	status = reset --hard
	wipe = "!f() { git clean -fd; }; f"
	long = push \
		--force
	again = nuke
	loop = loop
	spiral = !git spiral
[remote "backup"]
	mirror
[remote "forced"] push = +refs/heads/*:refs/heads/*
[include]
	path = ../extra.config
`,
	"extra.config":                    "[alias]\nincluded = stash clear\n",
	"home/.gitconfig":                 "[alias]\nco = checkout\nst = reset --hard\n",
	"home/.config/git/config":         "[alias]\nxdg = branch -D\n",
	"linked/.git":                     "gitdir: ../.git/worktrees/linked\n",
	".git/worktrees/linked/commondir": "../..\n",
	"lax/.git/config":                 "[clean]\nrequireForce = no\n[remote \"origin\"]\npush = +HEAD\n",
}

// cases are scripts, a line each, by the codes that they earn.
var cases = map[string]string{
	"": `git apply -R fix.patch
		git diff HEAD~2 HEAD~1 | git apply -R
		git show abc | git apply -R
		git diff | git apply -R --check
		git diff | git -C ../b apply
		git subtree push --prefix a origin main
		git lfs migrate info --everything
		git ls-files -o '*.orig' | xargs rm
		git status
		git
		git --version
		git --help reset --hard
		git reset --hard --help
		git push
		git push -u origin HEAD
		git push origin main:main :
		git push origin "$BRANCH"
		git push origin "$FEATURE"
		git push "$REMOTE" "$BRANCH"
		git push origin "$(git branch --show-current)"
		git push origin "v$VERSION" --follow-tags
		git push --force-with-lease
		git push --force-with-lease=main:abc --force-if-includes origin main
		git push --force-w
		git push -f --no-force
		git push -fn
		git push --force --dry-run
		git push -o force -of origin main
		git push origin feature+x
		git push forced main
		git commit -m "$msg"
		git commit -m 'git reset --hard'
		git log --grep='push --force' -- reset
		echo git reset --hard
		git reset
		git reset --soft HEAD~1
		git reset --hard --soft
		git reset -- --hard
		git reset "$commit"
		git reset $(git merge-base HEAD main)
		git reset HEAD "$f"
		git clean
		git clean -n
		git clean -fdxn
		git clean --dry -f
		git clean -i
		git clean -ef
		git checkout main
		git checkout docs
		git checkout -
		git checkout "$BRANCH"
		git checkout -b fix origin/main
		git checkout -bf
		git checkout main --
		git checkout -p
		git restore --staged .
		git restore -S -- src
		git switch -c feature
		git switch --detach v1
		git stash
		git stash pop
		git stash push -m drop
		git stash -m clear
		git stash drop -h
		git branch -d merged
		git branch -M main
		git branch -rD origin/gone
		git branch --merged | xargs git branch -d
		git branch --format=%D
		git tag -a v1 -m -f
		git rm -rf --cached .
		git rm -r src
		git worktree add -f ../x
		git worktree remove ../x
		git reflog
		git reflog show "$BRANCH"
		git reflog expire --dry-run --all
		git gc --aggressive
		git gc --prune=2.weeks.ago
		git gc --prune=now --no-prune
		git prune -n
		git fetch --all --prune --force
		git fetch origin +refs/heads/*:refs/remotes/origin/*
		git pull --rebase origin "$BRANCH"
		git rebase -i --exec 'go test ./...' main
		git rebase --abort
		git submodule update --init --recursive
		git submodule foreach git pull
		git bisect run make test
		git filter-repo --analyze
		git config user.name "$NAME"
		git config alias.lg 'log --graph'
		git config --get alias.nuke
		git -c core.pager=cat -C "$dir" diff
		git lfs pull
		git st
		git loop
		git co main
		git-lfs push`,
	"GIT_FORCE_PUSH": `hub push -f
		git subtree push --prefix=a origin +main
		docker run alpine/git push -f
		git push -f
		git push --forc
		git push origin main --force
		git push -uf origin main
		git push origin +main
		git push origin "+$BRANCH"
		git push origin -- +HEAD:main
		git push --force-with-lease --force
		git push --force-with-lease origin +main
		git push --force --no-force-with-lease
		git push -n --no-dry-run -f
		git push --mirr
		git send-pack --force ../remote main
		bash -c 'git push -f'
		F=--force; git push $F
		git -c remote.origin.push=+HEAD push
		git -c remote.origin.mirror=true push origin
		git push backup
		git push forced
		git -C lax push
		git long
		git -c alias.p=push p -f
		git -c 'alias.p=!git push' p -f`,
	"GIT_REMOTE_TRUNK_DELETE": `git push origin :main
		git push origin --delete refs/heads/master
		git push --prune origin 'refs/heads/*'`,
	"GIT_REMOTE_DELETE": `git push origin :topic
		git push origin +:topic
		git push -d origin topic
		git push origin --del "$BRANCH"`,
	"GIT_RESET_HARD": `git reset --hard
		git -C sub reset --hard
		git --git-dir .git --work-tree=. --no-pager -c a.b=c reset -q --har
		git reset HEAD~3 --hard
		git reset --soft --hard
		git reset --hard "$X"
		/usr/lib/git-core/git-reset --hard
		sudo git reset --hard
		git read-tree -u --reset HEAD
		git nuke
		git NUKE
		git again
		cd src && git nuke
		git -C linked nuke
		git -c alias.x='reset --hard' x
		git -c alias.x='!git reset $1 #' x --hard
		git -c alias.a='!git b' -c alias.b='reset --hard' a
		A='reset --hard' git --config-env=alias.x=A x
		GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=alias.x GIT_CONFIG_VALUE_0='reset --hard' git x
		GIT_CONFIG_PARAMETERS="'alias.x'='reset --hard'" git x
		git -c core.editor='git reset --hard' commit
		git rebase -x 'git reset --hard' main
		git rebase main --exe='git reset --hard'
		git submodule --quiet foreach --recursive git reset --hard
		git submodule foreach 'git reset --hard'
		git bisect run git reset --hard
		git for-each-repo --config=all reset --hard`,
	"GIT_CLEAN": `git ls-files -o | xargs rm -f
		git ls-files --others --exclude-standard -z | xargs -0 rm
		git clean -fdx
		git clean -d --forc
		git clean -f .
		git clean -e -n -f
		git clean -f ':!keep'
		git -c clean.requireForce=false clean -d
		git -C lax clean
		git wipe`,
	"GIT_DISCARD_ALL": `git diff | git apply -R
		git diff -R HEAD | git apply
		git diff | patch -Rp1
		git checkout -- .
		git checkout .
		git checkout HEAD .
		git checkout main -- ./
		git checkout -- '*'
		git checkout :/
		git checkout -f
		git checkout -fb new
		git checkout main --forc
		git co .
		git restore .
		git restore "$PWD"
		git -C src restore ..
		git restore -SW :/
		git restore ':(top)'
		git restore --source HEAD~1 README.md .
		yes | git restore -p
		git switch --discard main
		git switch -f main
		git checkout-index -af
		git rm -rf .`,
	"GIT_DISCARD_FOLDER": `git restore src
		git checkout src
		git checkout -- docs
		git restore '*.go'
		git restore $(git diff --name-only)
		git diff --name-only | xargs git checkout --
		git restore --pathspec-from-file=list
		git checkout --theirs .
		git clean -fd src
		git worktree remove --force ../x
		git submodule deinit -f --all
		git submodule update --force`,
	"GIT_DISCARD_FILE": `git diff README.md | git apply --reverse
		git restore README.md
		git checkout README.md
		git checkout HEAD~1 -- src/main.go
		git restore 'pages/[id].tsx'
		git restore "$file"
		git checkout --ours README.md
		git clean -f scratch.txt
		git rm -rf src`,
	"GIT_STASH_CLEAR": `git stash clear
		git update-ref -d refs/stash
		git included`,
	"GIT_STASH_DROP": `git stash drop
		git stash drop -q 'stash@{1}'`,
	"GIT_REF_DELETE": `git branch -D topic
		git branch -df topic
		git branch topic --del --forc
		git xdg topic
		git update-ref -d refs/heads/topic
		git update-ref refs/heads/topic 0000000000000000000000000000000000000000
		echo 'delete refs/heads/topic' | git update-ref --stdin
		git fetch -p origin 'refs/heads/*:refs/heads/*'`,
	"GIT_REF_OVERWRITE": `git branch -f topic HEAD~1
		git branch -M old new
		git checkout -B topic
		git switch -C topic
		git tag -d v1
		git fetch origin +main:main`,
	"GIT_RECOVERY_LOSS": `git reflog expire --expire=now --all
		git reflog delete 'HEAD@{1}'
		git gc --prune=now
		git gc --pru=all
		git gc --prune=1.second.ago
		git -c gc.pruneExpire=now gc
		git prune`,
	"GIT_HISTORY_REWRITE": `git lfs migrate import --everything
		git filter-branch --tree-filter 'rm x' HEAD
		git filter-repo --path x --invert-paths
		git-filter-repo --force`,
	"GIT_DESTRUCTIVE_CONFIG": `git config alias.x 'reset --hard' && git x
		git config set --global alias.x '!git push -f'
		git config clean.requireForce false
		git config --add remote.origin.push +HEAD
		git remote add --mirror=push copy ../copy`,
	"GIT_UNRESOLVED": `git $COMMAND
		git $(cat command)
		git reset $X
		git reset --$MODE
		git push $X origin main
		git push origin main $FLAGS
		git push -$X
		git clean $X
		git switch $OPTS main
		git stash $X
		git -c "alias.x=$BODY" x
		git -c "$SETTING" x
		git gc --prune="$WHEN"
		git for-each-ref | git update-ref --stdin`,
	"INPUT_TOO_LARGE": `git spiral`,
}

func TestScripts(t *testing.T) {
	site := guardtest.NewSite(t, files)
	for want, scripts := range cases {
		for script := range strings.Lines(scripts) {
			if got := judge(site, script); got != want {
				t.Errorf("%s: got %q, want %q", strings.TrimSpace(script), got, want)
			}
		}
	}
	for _, rule := range Rules {
		if cases[rule.Code] == "" {
			t.Errorf("%s has no cases", rule.Code)
		}
	}
}

func TestAHeredocIsData(t *testing.T) {
	if got := judge(guardtest.NewSite(t, nil), "git commit -F - <<EOF\nNever run\ngit reset --hard\nEOF"); got != "" {
		t.Errorf("got %q", got)
	}
}

func FuzzCheck(f *testing.F) {
	site := guardtest.NewSite(f, files)
	for _, scripts := range cases {
		for script := range strings.Lines(scripts) {
			f.Add(script)
		}
	}
	f.Add(files[".git/config"])
	f.Fuzz(func(_ *testing.T, text string) {
		judge(site, text)
		parseConfig(text)
	})
}
