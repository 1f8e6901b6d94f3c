package workspace_test

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/metaharness/metaharness/internal/dev/testkit"
	"github.com/metaharness/metaharness/internal/world/workspace"
)

func TestToolsPathsLeadIntoTheCopy(t *testing.T) {
	testkit.Slow(t)
	const site = "env/lib/python3.12/site-packages/"
	written := map[string]string{
		"env/pyvenv.cfg":                     "command = /usr/bin/python3 -m venv HERE/env\n",
		"env/bin/activate":                   "VIRTUAL_ENV=\"HERE/env\"\n",
		"env/bin/tool":                       "#!HERE/env/bin/python\n",
		site + "__editable__.a.pth":          "HERE/src\r\n",
		site + "a.egg-link":                  "HERE\n.",
		site + "__editable___a_finder.py":    "MAPPING = {'a': 'HERE/a', 'b': 'HERE/b'}\n",
		site + "a.dist-info/direct_url.json": `{"url": "file://HERE"}`,
		"conda/conda-meta/history":           "# cmd: conda create -p HERE/conda\n",
		"conda/bin/tool":                     "#!HERE/conda/bin/python\n",
		"node_modules/.bin/tsc":              "export NODE_PATH=\"HERE/node_modules:HERE/x\"\n",
		"out/CMakeCache.txt":                 "CMAKE_HOME_DIRECTORY:INTERNAL=HERE\n",
		"out/Makefile":                       "FLAGS = -IHERE/include\n",
		"out/build.ninja":                    strings.Repeat("# padding\n", 30_000) + "build a.o: cc HERE/a.c\n",
	}
	for name, setUp := range map[string]string{
		"ignored": "echo '*' >.gitignore; " + repo, "committed": repo, "in no repository": "", "through a link": repo,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			root := tempDir(t)
			source, known := filepath.Join(root, "project"), filepath.Join(root, "project")
			if name == "through a link" {
				known = filepath.Join(root, "alias")
			}
			for file, content := range written {
				testkit.Write(t, filepath.Join(source, file), strings.ReplaceAll(content, "HERE", known))
			}
			sh(t, source, "ln -s project ../alias; find . -type f -exec touch -t 200102030405 {} +\n"+setUp)
			original := everything(t, root)
			w := create(t, workspace.Options{Source: source, SeenAt: "/seen/at"})
			for file, content := range written {
				got, _ := os.ReadFile(filepath.Join(w.dir, file))
				same(t, file, strings.ReplaceAll(content, "HERE", "/seen/at"), string(got))
			}
			same(t, "the status", "", sh(t, w.dir, "git status --short"))
			same(t, "the patch", "", string(w.patch(t)))
			same(t, "what is still tied", nil, w.Tied)
			same(t, "the original", original, everything(t, root))
		})
	}
}

func TestEditOfAMovedFileFitsTheSource(t *testing.T) {
	source := tempDir(t)
	sh(t, source, `echo "$PWD/src" >a.pth; echo "$PWD/gone" >b.pth; `+repo)
	w := create(t, workspace.Options{Source: source})
	sh(t, w.dir, `echo "$PWD/more" >>a.pth; rm b.pth`)
	patch := w.patch(t)
	resumed := create(t, workspace.Options{Source: source})
	if err := resumed.Apply(t.Context(), patch); err != nil {
		t.Fatal(err)
	}
	same(t, "the resumed run's patch", string(patch), string(resumed.patch(t)))
	gitApply(t, source, patch)
	for _, dir := range []string{source, resumed.dir} {
		same(t, "the files", dir+"/src\n"+dir+"/more", sh(t, dir, "cat *.pth"))
	}
}

func TestOnlyWholePathsInToolsFilesAreMoved(t *testing.T) {
	source, outside := tempDir(t), tempDir(t)
	site := outside + "/lib/python3.12/site-packages"
	sh(t, source, `echo "$PWD" >own.conf; printf '\0%s' "$PWD" >binary.cache; echo '*.cache' >.gitignore; `+repo+
		`echo "$PWD/a ${PWD}2 /x$PWD $PWD.bak $PWD/../b" >text.cache; echo "$PWD/hook" >.git/hooks/pre-commit
		mkdir -p `+site+`; echo "$PWD" >`+site+`/a.pth; echo /other >`+site+`/b.pth`)
	w := create(t, workspace.Options{Source: source, Environ: append(operatorEnv(outside), "VIRTUAL_ENV="+outside)})
	want := strings.NewReplacer("COPY", w.dir, "SRC", source).Replace("SRC\nCOPY/a SRC2 /xSRC SRC.bak SRC/../b\nCOPY/hook\n\x00SRC")
	same(t, "the files", want, sh(t, w.dir, "cat own.conf text.cache .git/hooks/pre-commit binary.cache"))
	same(t, "what is still tied", []string{"own.conf", site + "/a.pth"}, w.Tied)
}

func TestProgramThatLoadsFromTheOriginalIsNamed(t *testing.T) {
	testkit.Slow(t)
	needs(t, "cc")
	if runtime.GOOS != "linux" {
		t.Skip("it needs ELF")
	}
	source := tempDir(t)
	sh(t, source, `echo 'int main(){}' >a.c; echo 'out*' >.gitignore; cc -g -o out-free a.c; cc -o out-tied -Wl,-rpath,"$PWD/lib" a.c`)
	same(t, "what is still tied", []string{"out-tied"}, create(t, workspace.Options{Source: source}).Tied)
}

func TestLinksThatLeadOut(t *testing.T) {
	root := tempDir(t)
	sh(t, root, `mkdir shared project; cd project; echo a >a; ln -s ../shared common; ln -s ../project/a back; ln -s ../none dead
		ln -s "$PWD/../shared" absolute; ln -s /usr/bin/env system; ln -s "$(echo "$PWD" | sed 's|/[^/]*|../|g')usr/bin/env" far
		ln -s "$PWD/system" twice; `+repo)
	w := create(t, workspace.Options{Source: root + "/project"})
	same(t, "the broken links", []string{"common -> ../shared"}, w.BrokenLinks)
	same(t, "the outward links", []string{"absolute -> " + root + "/project/../shared"}, w.OutwardLinks)
	same(t, "the moved links", w.dir+"/a\n"+w.dir+"/system", sh(t, w.dir, "test -x far; readlink back twice"))
	same(t, "the patch", "", string(w.patch(t)))
}

func TestLinksInAGitDirectoryDoNotLeadToTheOriginals(t *testing.T) {
	root := tempDir(t)
	sh(t, root, `mkdir project store; cd project; echo a >a; `+repo+
		`for n in objects refs config; do mv .git/$n ../store; ln -s "$PWD/../store/$n" .git/$n; done`)
	original := everything(t, root)
	w := create(t, workspace.Options{Source: root + "/project"})
	sh(t, w.dir, "echo b >>a; git commit -qam second; git config a.b c")
	same(t, "the original", original, everything(t, root))
}

func TestOverlayMovesPaths(t *testing.T) {
	from, to := tempDir(t), tempDir(t)
	sh(t, from, `echo "$PWD/src" >a.pth; ln -s "$PWD/a.pth" link`)
	if err := workspace.Overlay(t.Context(), from, to, false); err != nil {
		t.Fatal(err)
	}
	same(t, "the file and the link", to+"/src\n"+to+"/a.pth", sh(t, to, "cat a.pth; readlink link"))
}
