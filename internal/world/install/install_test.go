package install

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/metaharness/metaharness/internal/dev/testkit"
)

func TestInstallsOnceAmongMany(t *testing.T) {
	m := newMachine(t, tarball(t, "package/agent", "package/docs/README"))
	var all sync.WaitGroup
	for range 8 {
		all.Go(func() {
			binary, err := m.Install(t.Context(), m.Pin(), io.Discard)
			content, _ := os.ReadFile(binary)
			if err != nil || binary != m.home+"/.cache/metaharness/agent/1.2.3/agent" || string(content) != binaryContent {
				t.Errorf("got %s with %q, and %v", binary, content, err)
			}
		})
	}
	all.Wait()
	starts := slices.DeleteFunc(m.starts("npm"), func(start string) bool { return start == "config get cache" })
	if len(starts) != 1 || !strings.HasPrefix(starts[0], "pack --ignore-scripts") || !strings.HasSuffix(starts[0], " agent-pkg@1.2.3") {
		t.Errorf("npm was started as %q, want one pack of the pinned package", starts)
	}
}

func TestFailedInstallLeavesNothing(t *testing.T) {
	good := tarball(t, "package/agent")
	for name, c := range map[string]struct {
		pinned []byte
		spoil  func(machine)
		want   []string
	}{
		"another hash":    {good, func(m machine) { m.serve(tarball(t, "package/agent", "package/more")) }, []string{"not the pinned sha512-", "npm config get registry"}},
		"no npm":          {good, func(m machine) { os.Remove(m.home + "/bin/npm") }, []string{"install agent --from FILE", "npm pack agent-pkg@1.2.3", "own `agent` on PATH"}},
		"npm fails":       {good, func(m machine) { m.program("npm", `printf 'E404\033[2J' >&2; exit 1`) }, []string{`E404\x1b[2J`, "check your network"}},
		"npm is silent":   {good, func(m machine) { m.program("npm", "") }, []string{"left no tarball"}},
		"cut off":         {good[:len(good)/2], nil, []string{"unpacking"}},
		"no binary":       {tarball(t, "package/other"), nil, []string{"has no agent"}},
		"a path leads up": {tarball(t, "package/agent", "../out"), nil, []string{"unpacking"}},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t, c.pinned)
			if c.spoil != nil {
				c.spoil(m)
			}
			_, err := m.Install(t.Context(), m.Pin(), io.Discard)
			wantError(t, err, c.want...)
			if left, _ := os.ReadDir(m.home + "/.cache/metaharness/agent"); len(left) != 1 || left[0].Name() != "1.2.3.lock" {
				t.Errorf("the cache holds %v, want just the lock", left)
			}
		})
	}
}

func TestDamagedInstallIsMended(t *testing.T) {
	m := newMachine(t, tarball(t, "package/agent"))
	binary, err := m.Install(t.Context(), m.Pin(), io.Discard)
	testkit.Must(t, err)
	testkit.Must(t, os.Truncate(binary, 3))
	testkit.Must(t, os.MkdirAll(filepath.Dir(binary)+".partial/package", 0o700)) // as a killed install leaves it
	if _, ok := m.Installed(m.Pin()); ok {
		t.Fatal("a truncated binary counts as installed")
	}
	var progress strings.Builder
	_, err = m.Install(t.Context(), m.Pin(), &progress)
	testkit.Must(t, err)
	if _, ok := m.Installed(m.Pin()); !ok || !strings.Contains(progress.String(), "fetching agent-pkg@1.2.3") {
		t.Errorf("installed is %t after %q", ok, &progress)
	}
}

func TestOnlyPinnedPackagesAreFetched(t *testing.T) {
	m := newMachine(t, nil)
	_, err := m.Install(t.Context(), "latest", io.Discard)
	wantError(t, err, "use one of 1.2.3, 2.0.0")
	_, err = m.Install(t.Context(), "2.0.0", io.Discard)
	wantError(t, err, "no package for "+platform())
	if starts := m.starts("npm"); len(starts) > 0 {
		t.Errorf("npm was started as %q", starts)
	}
}
