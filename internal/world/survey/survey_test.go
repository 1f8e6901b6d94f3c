package survey

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/metaharness/metaharness/adapter"
)

type curious struct {
	adapter.Adapter
	lookups []adapter.Lookup
}

func (c curious) Survey(adapter.Spec, adapter.Host) []adapter.Lookup { return c.lookups }

func TestHost(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "not [a] pattern")
	if err := errors.Join(
		os.MkdirAll(dir+"/sub/folder.json", 0o700), os.WriteFile(dir+"/sub/a.json", []byte("a"), 0o600), os.WriteFile(dir+"/b.txt", nil, 0o600),
		os.Symlink("sub/a.json", dir+"/link.json"), os.Symlink("absent", dir+"/dangling.json"), syscall.Mkfifo(dir+"/pipe.json", 0o600),
	); err != nil {
		t.Fatal(err)
	}
	host := Host(t.Context(), curious{lookups: []adapter.Lookup{
		{Dir: dir, Pattern: "**/*.json"},
		{Dir: dir + "/absent", Pattern: "*"},
		{Pattern: "*"},
		{Name: "works", Command: []string{"sh", "-c", "echo $WORD"}},
		{Name: "fails", Command: []string{"sh", "-c", "echo half; exit 1"}},
	}}, adapter.Spec{}, []string{"WORD=given"}, adapter.Workdir{})
	want := map[string][]byte{dir + "/sub/a.json": []byte("a"), dir + "/link.json": []byte("a"), "works": []byte("given\n")}
	if diff := cmp.Diff(want, host.Found); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
