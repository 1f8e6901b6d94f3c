package workspace_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/metaharness/metaharness/internal/world/workspace"
)

func TestCopyKeepsHistoryAndTimes(t *testing.T) {
	source := tempDir(t)
	sh(t, source, "echo a >a; touch -t 200102030405 a; "+repo+"echo b >b; git add b; git tag v1; : >.git/index.lock")
	w := create(t, workspace.Options{Source: source})
	const state = "git log --format=%H%d; git diff --cached --name-status; ls -l a"
	if want, got := sh(t, source, state), sh(t, w.dir, state); got != want {
		t.Errorf("the copy has\n%s\nwant\n%s", got, want)
	}
	sh(t, w.dir, "git commit -qm 'the lock of the source is not ours'")
}

func TestSkippedFoldersAndPipesAreNotCopied(t *testing.T) {
	source := tempDir(t)
	sh(t, source, "echo a >a; mkdir record tmp; echo r >record/r; mkfifo pipe")
	private := filepath.Join(source, "tmp")
	dir := filepath.Join(private, "work")
	if _, err := workspace.Create(t.Context(), workspace.Options{Source: source, Dir: dir, Private: private, Skip: []string{filepath.Join(source, "record")}}); err != nil {
		t.Fatal(err)
	}
	if got := sh(t, dir, "ls"); got != "a" {
		t.Errorf("the copy holds %q, want just a", got)
	}
}

func TestAgentRemovesItsFolder(t *testing.T) {
	source := tempDir(t)
	sh(t, source, "echo a >a; "+repo)
	w := create(t, workspace.Options{Source: source})
	if err := os.RemoveAll(w.dir); err != nil {
		t.Fatal(err)
	}
	gitApply(t, source, w.patch(t))
	same(t, "the source", tree{}, files(t, source))
}

func TestResumedPatchHoldsBothRuns(t *testing.T) {
	source := tempDir(t)
	sh(t, source, "echo a >a; echo '*.log' >.gitignore; "+repo)
	first := create(t, workspace.Options{Source: source})
	sh(t, first.dir, "echo first >>a; echo l >forced.log; git add -f forced.log")
	second := create(t, workspace.Options{Source: source})
	if err := second.Apply(t.Context(), first.patch(t)); err != nil {
		t.Fatal(err)
	}
	sh(t, second.dir, "echo second >b")
	gitApply(t, source, second.patch(t))
	same(t, "the source", files(t, second.dir), files(t, source))
}

func TestConflictingPatchChangesNothing(t *testing.T) {
	source := tempDir(t)
	sh(t, source, "echo a >clash; "+repo)
	first := create(t, workspace.Options{Source: source})
	sh(t, first.dir, "echo agent >clash; echo b >b")
	patch := first.patch(t)
	sh(t, source, "echo person >clash")
	second := create(t, workspace.Options{Source: source})
	if err := second.Apply(t.Context(), patch); err == nil || !strings.Contains(err.Error(), "clash") {
		t.Errorf("got %v, want an error that names the file", err)
	}
	same(t, "the copy", files(t, source), files(t, second.dir))
}

func TestSeeds(t *testing.T) {
	for _, agent := range []string{"echo b >>docs/a", "echo n >new", "chmod +x docs/a", "rm b"} {
		t.Run(agent, func(t *testing.T) {
			w := create(t, workspace.Options{Seeds: map[string]string{"docs/a": "a\n", "b": "b\n"}})
			sh(t, w.dir, agent)
			patch, empty := w.patch(t), tempDir(t)
			gitApply(t, empty, patch)
			same(t, "an empty folder after git apply", files(t, w.dir), files(t, empty))
			resumed := create(t, workspace.Options{})
			if err := resumed.Apply(t.Context(), patch); err != nil {
				t.Fatal(err)
			}
			same(t, "the resumed folder", files(t, w.dir), files(t, resumed.dir))
		})
	}
}

func TestSeedStaysInTheFolder(t *testing.T) {
	private := tempDir(t)
	_, err := workspace.Create(t.Context(), workspace.Options{Seeds: map[string]string{"../out": "x"}, Dir: filepath.Join(private, "work"), Private: private})
	if err == nil {
		t.Error("a seed outside the folder was accepted")
	}
	same(t, "the files", tree{}, files(t, private))
}

func TestWithoutGit(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	if patch := create(t, workspace.Options{Seeds: map[string]string{"a": "a"}}).patch(t); len(patch) > 0 {
		t.Errorf("untouched seeds have the patch\n%s", patch)
	}
	_, err := workspace.Create(t.Context(), workspace.Options{Source: tempDir(t), Dir: tempDir(t), Private: tempDir(t)})
	if err == nil || !strings.Contains(err.Error(), "--cwd") {
		t.Errorf("got %v, want an error that names the way round", err)
	}
}

func TestCancelledCopy(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := workspace.Create(ctx, workspace.Options{Source: tempDir(t), Dir: tempDir(t), Private: tempDir(t)}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want it cancelled", err)
	}
}

func TestLinksLeadToWhereTheAgentSeesTheCopy(t *testing.T) {
	source := tempDir(t)
	sh(t, source, `echo a >a; ln -s "$PWD/a" link; `+repo)
	w := create(t, workspace.Options{Source: source, SeenAt: "/app"})
	if patch := w.patch(t); len(patch) > 0 {
		t.Errorf("an untouched copy has the patch\n%s", patch)
	}
	if got := sh(t, w.dir, "readlink link"); got != "/app/a" {
		t.Errorf("the link leads to %s, want /app/a", got)
	}
}

func TestTrack(t *testing.T) {
	original, mirror := tempDir(t), tempDir(t)
	sh(t, original, "echo a >a; echo k >kept.log; echo gone >b; "+repo+"echo '*.log' >.git/info/exclude")
	sh(t, mirror, "cp -a '"+original+"/.' .; rm -r .git/objects .git/refs .git/HEAD .git/config")
	before := everything(t, mirror)
	tracked, err := workspace.Track(t.Context(), mirror, tempDir(t))
	if err != nil {
		t.Fatal(err)
	}
	same(t, "the tracked folder", before, everything(t, mirror))
	sh(t, mirror, "echo b >new; touch -r a new; mv new a; echo more >>kept.log; rm b; echo x >x.log")
	gitApply(t, original, copied{tracked, mirror}.patch(t))
	sh(t, mirror, "rm x.log")
	same(t, "the original after git apply", files(t, mirror), files(t, original))
}
