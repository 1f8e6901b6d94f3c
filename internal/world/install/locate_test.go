package install

import (
	"io"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/metaharness/metaharness/internal/dev/testkit"
)

func (m machine) wantVendor(command []string, version string, want ...string) {
	m.t.Helper()
	got, err := m.Locate(m.t.Context(), command)
	if err != nil || got.Version != version || !slices.Equal(got.Command, want) {
		m.t.Errorf("Locate(%q) = %+v, %v; want %q of version %q", command, got, err, want, version)
	}
}

func TestLocateOrder(t *testing.T) {
	m := newMachine(t, tarball(t, "package/agent"))
	_, err := m.Locate(t.Context(), nil)
	wantError(t, err, "metaharness install agent")
	onPath := m.program("agent", "echo '9.0.0-rc1 (Agent)'")
	m.wantVendor(nil, "9.0.0-rc1", onPath)

	// The installed binary fails when it is started, so the version is the manifest's.
	installed, err := m.Install(t.Context(), m.Pin(), io.Discard)
	testkit.Must(t, err)
	m.wantVendor(nil, "1.2.3", installed)
	m.wantVendor([]string{installed}, "1.2.3", installed)

	t.Chdir(m.home)
	m.wantVendor([]string{"agent", "served", "--flag"}, "9.0.0-rc1", onPath, m.home+"/served", "--flag")
	_, err = m.Locate(t.Context(), []string{"./served"})
	wantError(t, err, "permission denied", "check the path")
}

func TestVersionIsCachedByPathSizeAndTime(t *testing.T) {
	m := newMachine(t, nil)
	then := time.Unix(1e9, 0)
	for _, c := range []struct {
		name, says string
		modified   time.Time
		want       string
	}{
		{"agent", "1.0.0", then, "1.0.0"},
		{"agent", "1.0.1", then, "1.0.0"},
		{"agent", "1.0.2", then.Add(time.Second), "1.0.2"},
		{"agent", "1.0.10", then, "1.0.10"},
		{"other", "1.0.3", then, "1.0.3"},
	} {
		file := m.program(c.name, "echo "+c.says)
		testkit.Must(t, os.Chtimes(file, c.modified, c.modified))
		m.wantVendor([]string{file}, c.want, file)
	}
}

func TestVersionIsAskedInAScratchHome(t *testing.T) {
	m := newMachine(t, nil)
	file := m.program("agent", `test "$HOME" != '`+m.home+`' -a -d "$HOME" -a -z "$SECRET" -a -n "$PROBE" && echo 1.0.0`)
	m.wantVendor(nil, "1.0.0", file)
}

func TestUnknownVersionIsNotCached(t *testing.T) {
	m := newMachine(t, nil)
	file := m.program("agent", "echo 1.0.0; exit 1")
	m.wantVendor(nil, "", file)
	m.wantVendor(nil, "", file)
	if starts := m.starts("agent"); len(starts) != 2 {
		t.Errorf("it was started as %q, want it asked twice", starts)
	}
}
