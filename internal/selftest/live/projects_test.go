package live

import (
	"cmp"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/metaharness/metaharness/internal/base/digest"
	"github.com/metaharness/metaharness/internal/dev/vendortest"
	"github.com/metaharness/metaharness/internal/vendors"
	"github.com/metaharness/metaharness/protocol"
)

var projects = flag.String("projects", "python,node", "the projects of TestProjects: go, python, node, rust, java")

// pinned are the vendors' pinned versions, by kind.
func pinned(t *testing.T) map[string]Target {
	if testing.Short() || vendortest.Racing() {
		t.Skip("needs the real vendors and tools, and has no race of ours to find")
	}
	program, targets := vendortest.Metaharness(t), map[string]Target{}
	for _, a := range vendors.All {
		targets[a.Kind()] = released(t, program, a, a.Capabilities(false).VersionsPinned[0])
	}
	return targets
}

// onStage is for a claim about our worlds, which is no part of a vendor's conformance.
func onStage(t *testing.T, name string, target Target, check func(*stage)) {
	t.Run(name, func(t *testing.T) {
		t.Parallel()
		switch result := (Vector{check: check}).Run(t.Context(), target); {
		case result.Skipped && os.Getenv("CI") == "":
			t.Skip(result.Detail)
		case !result.Passed:
			t.Error(result.Detail)
		}
	})
}

// Each project gives 63 where its test wants 42, until the agent's edit. The same test is the run's check.
func TestProjects(t *testing.T) {
	for kind, target := range pinned(t) {
		for name := range strings.SplitSeq(*projects, ",") {
			onStage(t, name+"/"+kind, target, func(s *stage) {
				s.ctx = t.Context() // cold builds can take longer than a vector may
				s.needsBubblewrap()
				s.prepareProject(name)
				s.mendProject()
				s.mendProject("--sandbox")
			})
		}
	}
}

// prepareProject does what the operator did before the run, with a registry that is gone afterwards.
func (s *stage) prepareProject(name string) {
	archive, err := txtar.ParseFile("testdata/projects/" + name + ".txtar")
	s.must(err)
	for _, file := range archive.Files {
		s.write(file.Name, string(file.Data))
	}
	registry := httptest.NewServer(http.FileServer(http.Dir(s.path("served"))))
	defer registry.Close()
	rustup := cmp.Or(os.Getenv("RUSTUP_HOME"), filepath.Join(os.Getenv("HOME"), ".rustup"))
	s.tool(".", "env", "SERVED="+registry.URL, "REAL_RUSTUP_HOME="+rustup, "sh", "-e", "prepare")
	s.repository("work", "first")
	if s.has("work/.venv") {
		s.setenv("VIRTUAL_ENV=$DIR/work/.venv", "PATH=$DIR/work/.venv/bin:"+os.Getenv("PATH"))
	}
}

func (s *stage) mendProject(flags ...string) {
	file, test := strings.TrimSpace(s.read("edit")), strings.TrimSpace(s.read("test"))
	tested := func(when string) string {
		return bash(fmt.Sprintf(`%s > $TMPDIR/log 2>&1 && echo passed >> $TMPDIR/log; cp $TMPDIR/log %s.log`, test, when))
	}
	original := s.snapshot("work", "home/.m2", "home/go", "home/.cargo")
	s.script(tested("before"), bash("sed -i 's/[*] 3/* 2/' "+file), tested("after"), done)
	flags = append(flags, "--env=BASH_DEFAULT_TIMEOUT_MS=600000") // Claude Code gives a command two minutes
	r := s.run(0, append(flags, "--workspace=$DIR/work", "--allow=shell", "--keep-workspace", "--check="+test)...)
	kept, _ := filepath.Glob(s.path("tmp/metaharness-workspace-*")) // the pattern is well formed
	s.require(len(kept) == 1, "the kept workspaces are %q", kept)
	logs := "tmp/" + filepath.Base(kept[0]) + "/work/"
	before, after := s.read(logs+"before.log"), s.read(logs+"after.log")
	s.must(os.RemoveAll(kept[0]))

	s.require(strings.Contains(before, "the answer is 63"), "with %q, before the edit:\n%s", flags, before)
	s.require(strings.HasSuffix(after, "passed\n"), "with %q, after the edit:\n%s", flags, after)
	s.holds(r.patch(), "+++ b/"+file)
	s.require(strings.Count(r.patch(), "diff --git") == 3, "the patch has more than the edit and the logs:\n%s", r.patch())
	for _, code := range []string{"EGRESS_REFUSED", "WORKSPACE_TIED"} {
		for _, event := range r.all(warning(code)) {
			s.require(false, "with %q: %s", flags, payload[*protocol.Warning](event).Message)
		}
	}
	now := s.snapshot("work", "home/.m2", "home/go", "home/.cargo")
	s.require(maps.Equal(original, now), "with %q, the operator's files have changed", flags)
}

// snapshot has a digest of each file in some folders of the stage.
func (s *stage) snapshot(dirs ...string) map[string]string {
	files := map[string]string{}
	for _, dir := range dirs {
		if !s.has(dir) {
			continue
		}
		s.must(filepath.WalkDir(s.path(dir), func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() {
				var content []byte
				content, err = os.ReadFile(path)
				files[path] = digest.Of(content)
			}
			return err
		}))
	}
	return files
}
