package workspace_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/metaharness/metaharness/internal/dev/testkit"
	"github.com/metaharness/metaharness/internal/world/workspace"
)

const (
	rot13   = "git config --global filter.rot.clean 'tr a-z n-za-m'; git config --global filter.rot.smudge 'tr a-z n-za-m'\n"
	withLFS = "git lfs install --skip-repo >/dev/null; echo '*.bin filter=lfs diff=lfs merge=lfs -text' >.gitattributes\n"
	utf16   = "u() { printf \"$1\" | iconv -t UTF-16LE; }\n"
)

// In each, the operator's `git apply` must give the files that the agent left.
var conversions = []struct {
	name, needs           string
	before, source, agent string
	leftOut               []string
}{
	{name: "Git LFS", needs: "git-lfs",
		before: withLFS + `for n in a b c same; do printf "$n\0" >$n.bin; done; echo text >t.bin; ` + repo,
		agent:  `printf '\0more' >>a.bin; rm b.bin; chmod +x c.bin; echo more >>t.bin; printf 'n\0' >new.bin`},
	{name: "Git LFS beside an encoding", needs: "git-lfs",
		before: utf16 + withLFS + `echo '*.rc working-tree-encoding=UTF-16LE' >>.gitattributes; u 'a\n' >a.rc; echo a >a.bin; ` + repo,
		agent:  utf16 + `u 'b\n' >>a.rc; echo b >>a.bin`},
	{name: "a global filter with two halves",
		before: rot13 + "echo '*.txt filter=rot' >.gitattributes; echo one >a.txt; echo gone >b.txt; echo same >c.txt; " + repo,
		agent:  "echo two >>a.txt; rm b.txt; echo new >new.txt; ln -s a.txt link.txt"},
	{name: "a filter that loses something",
		before: "git init -q; git config filter.strip.clean 'sed /^out/d'; echo '*.nb filter=strip' >.gitattributes; printf 'in\nout 1\n' >a.nb; " + repo,
		agent:  "printf 'in 2\nout 2\n' >>a.nb"},
	{name: "a filter that is a script of the project's",
		before: `printf '#!/bin/sh\ntr a-z n-za-m\n' >rot; chmod +x rot; git init -q; git config filter.rot.clean ./rot
			git config filter.rot.smudge ./rot; echo '*.txt filter=rot' >.gitattributes; echo one >a.txt; ` + repo,
		agent: "echo two >>a.txt"},
	{name: "an encoding",
		before: utf16 + `echo '*.rc text working-tree-encoding=UTF-16LE eol=crlf' >.gitattributes; u 'a\r\n' >a.rc; u 'b\r\n' >b.rc; ` + repo,
		agent:  utf16 + `u 'z\r\n' >>a.rc; rm b.rc; u 'n\r\n' >new.rc`},
	{name: "ident",
		before: "echo '*.c ident' >.gitattributes; printf '$Id$\none\n' >a.c; " + repo + "rm a.c; git checkout -q a.c",
		agent:  "echo two >>a.c; git add a.c; rm a.c; git checkout -q a.c"},
	{name: "autocrlf",
		before: `git config --global core.autocrlf true; printf 'a\r\n' >a; printf 'b\r\n' >b; ` + repo,
		agent:  `printf 'c\r\n' >>a; printf 'n\r\n' >new`},
	{name: "a binary file that is declared text",
		before: `echo '* text' >.gitattributes; printf '\0a\r\n' >a; ` + repo,
		agent:  `printf 'b\r\n' >>a`},
	{name: "attributes from the home and from the git directory",
		before: rot13 + "mkdir -p ~/.config/git; echo 'a filter=rot' >~/.config/git/attributes; git init -q; " +
			"echo 'b filter=rot' >.git/info/attributes; echo one >a; echo one >b; " + repo,
		agent: "echo two >>a; echo two >>b"},
	{name: "attributes above a subfolder", source: "p/q",
		before: rot13 + "mkdir -p p/q; echo '/p/q/a filter=rot' >.gitattributes; echo 'b filter=rot' >p/.gitattributes; " +
			"echo one >p/q/a; echo one >p/q/b; " + repo,
		agent: "echo two >>a; echo two >>b"},
	{name: "a filter and no repository",
		before: rot13 + "echo 'a filter=rot' >.gitattributes; echo one >a",
		agent:  "echo two >>a"},
	{name: "the default global ignore file",
		before:  "mkdir -p ~/.config/git; printf '.cache\r\n*.tmp' >~/.config/git/ignore; echo '!yes.tmp' >.gitignore; " + repo,
		agent:   "mkdir .cache; echo x >.cache/x; echo x >no.tmp; echo x >yes.tmp; git add -A",
		leftOut: []string{".cache/x", "no.tmp"}},
	{name: "a global ignore file that an include names, and no repository",
		before:  `git config --global include.path more; printf '[core]\nexcludesFile = ~/list\n' >~/more; printf '\357\273\277.cache' >~/list`,
		agent:   "mkdir .cache; echo x >.cache/x; echo a >a; git add -A",
		leftOut: []string{".cache/x"}},
}

func TestOperatorsGit(t *testing.T) {
	testkit.Slow(t)
	for _, c := range conversions {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			if c.needs != "" {
				needs(t, c.needs)
			}
			root, home := tempDir(t), tempDir(t)
			sh(t, root, asOperator(home)+c.before)
			source := filepath.Join(root, c.source)
			original := everything(t, root)
			options := workspace.Options{Source: source, Environ: operatorEnv(home)}

			w := create(t, options)
			same(t, "the status once all is touched", "", sh(t, w.dir, "find . -name .git -prune -o -exec touch {} +; git status --short"))
			sh(t, w.dir, c.agent)
			patch, want := w.patch(t), files(t, w.dir)
			same(t, "the original", original, everything(t, root))
			same(t, "what could not be converted", nil, w.Unconverted)
			resume := func(when string) {
				resumed := create(t, options)
				if err := resumed.Apply(t.Context(), patch); err != nil {
					t.Fatalf("resuming %s: %v", when, err)
				}
				same(t, "a copy that is resumed "+when, want, files(t, resumed.dir))
			}
			for _, name := range c.leftOut {
				delete(want, name)
			}
			resume("before git apply")
			file := filepath.Join(home, "changes.patch")
			if err := os.WriteFile(file, patch, 0o600); err != nil {
				t.Fatal(err)
			}
			sh(t, source, asOperator(home)+"git apply ~/changes.patch")
			same(t, "the source after git apply", want, files(t, source))
			resume("after git apply")
		})
	}
}

func TestNothingOfTheAgentsRunsInOurGit(t *testing.T) {
	source, home := tempDir(t), tempDir(t)
	sh(t, source, `printf '#!/bin/sh\ntr a-z n-za-m\n' >rot; chmod +x rot; git init -q; echo '*.txt filter=rot' >.gitattributes
		git config filter.rot.clean ./rot; git config filter.rot.smudge ./rot; echo one >z.txt; `+repo)
	options := workspace.Options{Source: source, Environ: operatorEnv(home)}
	w := create(t, options)
	sh(t, w.dir, `printf '#!/bin/sh\n: >`+home+`/ran; cat\n' >rot; echo two >>z.txt; echo '* filter=own' >>.gitattributes
		for key in filter.rot.clean filter.own.clean core.fsmonitor diff.external; do git config $key "$PWD/rot"; done
		cp rot .git/hooks/post-index-change`)
	patch := w.patch(t)
	resumed := create(t, options)
	if err := resumed.Apply(t.Context(), patch); err != nil {
		t.Fatal(err)
	}
	same(t, "the resumed copy", files(t, w.dir), files(t, resumed.dir))
	same(t, "what the agent's script wrote", tree{}, files(t, home))
}

func TestFilterThatFailsIsNamed(t *testing.T) {
	source := tempDir(t)
	sh(t, source, "echo one >a; echo '/a filter=broken' >.gitattributes; "+repo+"git config filter.broken.clean false")
	w := create(t, workspace.Options{Source: source})
	sh(t, w.dir, "echo two >>a")
	gitApply(t, source, w.patch(t))
	same(t, "the names", []string{"a"}, w.Unconverted)
	same(t, "the source", files(t, w.dir), files(t, source))
}

func TestOnlyFiltersInUseReachTheAgent(t *testing.T) {
	source, home := tempDir(t), tempDir(t)
	sh(t, source, asOperator(home)+rot13+"git config --global filter.other.clean private; git config --global user.name private\n"+
		"echo 'a filter=rot' >.gitattributes; echo a >a; "+repo)
	w := create(t, workspace.Options{Source: source, Environ: operatorEnv(home)})
	if config := sh(t, w.dir, "git config --list"); strings.Contains(config, "private") || !strings.Contains(config, "filter.rot") {
		t.Errorf("the copy's configuration is\n%s", config)
	}
}

func TestPatchOfTheBytesOnDiskStillResumes(t *testing.T) {
	source, home := tempDir(t), tempDir(t)
	sh(t, source, asOperator(home)+rot13+"echo 'a filter=rot' >.gitattributes; echo one >a; "+repo)
	w := create(t, workspace.Options{Source: source, Environ: operatorEnv(home)})
	if err := w.Apply(t.Context(), []byte("diff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -1 +1,2 @@\n one\n+two\n")); err != nil {
		t.Fatal(err)
	}
	same(t, "the file", "one\ntwo", sh(t, w.dir, "cat a"))
}
