package install

import (
	"bytes"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/dev/testkit"
)

func TestInstallFile(t *testing.T) {
	pinned, newer, foreign := tarball(t, "package/agent"), tarball(t, "package/agent", "package/2"), tarball(t, "package/3")
	m := newMachine(t, pinned)
	pin := func(spec string, content []byte) adapter.Package {
		integrity, _, err := integrityOf(bytes.NewReader(content))
		testkit.Must(t, err)
		return adapter.Package{Spec: spec, Integrity: integrity}
	}
	m.dist.Releases[1].Packages = map[string]adapter.Package{platform(): pin("agent-pkg@2.0.0", newer), "plan9": pin("agent-plan9@2.0.0", foreign)}
	from := func(content []byte, wanted string) (string, error) {
		testkit.Must(t, os.WriteFile(m.home+"/given", content, 0o600))
		version, _, err := m.InstallFile(t.Context(), m.home+"/given", wanted, io.Discard)
		return version, err
	}
	refusesTheWrongOnes := func() {
		_, err := from(pinned[1:], "")
		wantError(t, err, "not the pinned sha512-", "npm pack agent-pkg@1.2.3")
		_, err = from(foreign, "")
		wantError(t, err, "is agent-plan9@2.0.0", "npm pack agent-pkg@1.2.3")
		_, err = from(newer, "1.2.3")
		wantError(t, err, "is agent-pkg@2.0.0")
		_, _, err = m.InstallFile(t.Context(), m.home, "", io.Discard)
		wantError(t, err, "not a plain file")
	}
	refusesTheWrongOnes()
	if _, err := os.Stat(m.home + "/.cache"); err == nil {
		t.Error("a refused file left something in the cache")
	}
	for want, content := range map[string][]byte{"1.2.3": pinned, "2.0.0": newer} {
		version, err := from(content, "")
		if _, installed := m.Installed(want); err != nil || version != want || !installed {
			t.Errorf("got %s, %v; want %s installed", version, err, want)
		}
	}
	refusesTheWrongOnes() // though there is nothing left to install
	if starts := m.starts("npm"); len(starts) > 0 {
		t.Errorf("npm was started as %q", starts)
	}
}

func TestMissingNPMNamesTheVendorOnPath(t *testing.T) {
	m := newMachine(t, nil)
	testkit.Must(t, os.Remove(m.home+"/bin/npm"))
	own := m.program("agent", "")
	_, err := m.Install(t.Context(), m.Pin(), io.Discard)
	wantError(t, err, "install agent --from FILE", own+" on PATH")
}

// A gate opens once it is told of 2 MB.
type gate struct{ file string }

func (g gate) Write(p []byte) (int, error) {
	if strings.HasPrefix(string(p), "  2.0 MB (") {
		return len(p), os.WriteFile(g.file, nil, 0o600)
	}
	return len(p), nil
}

func TestADownloadShowsItsSize(t *testing.T) {
	defer func(was time.Duration) { logEvery = was }(logEvery)
	logEvery = time.Millisecond
	m := newMachine(t, tarball(t, "package/agent"))
	m.program("npm", `PATH=/usr/bin:/bin; cd; [ $1 = config ] && exec echo "$HOME/npm"
		mkdir -p npm/_cacache/tmp
		for i in $(seq 600); do
			head -c 2000000 /dev/zero >npm/_cacache/tmp/part
			sleep 0.1; [ -e shown ] && exec cp served "$5/pkg.tgz"
		done; echo "its size was never shown"; exit 1`)
	_, err := m.Install(t.Context(), m.Pin(), gate{m.home + "/shown"})
	testkit.Must(t, err)
}
