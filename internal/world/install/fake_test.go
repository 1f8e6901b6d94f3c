package install

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha512"
	"encoding/base64"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/dev/testkit"
)

// The tests here are not parallel: a script that one has open for writing can't
// be started while another's fork holds the descriptor.

const binaryContent = "#!/bin/sh\nexit 1\n"

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, want an error with %q", err, part)
		}
	}
}

func tarball(t *testing.T, names ...string) []byte {
	t.Helper()
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zip)
	for _, name := range names {
		testkit.Must(t, archive.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(binaryContent))}))
		_, err := archive.Write([]byte(binaryContent))
		testkit.Must(t, err)
	}
	testkit.Must(t, archive.Close())
	testkit.Must(t, zip.Close())
	return packed.Bytes()
}

// A machine has a home, a PATH of one folder, and a store that pins a tarball.
type machine struct {
	Store
	t    *testing.T
	home string
}

func newMachine(t *testing.T, pinned []byte) machine {
	t.Helper()
	home, sum := t.TempDir(), sha512.Sum512(pinned)
	pkg := adapter.Package{Spec: "agent-pkg@1.2.3", Integrity: "sha512-" + base64.StdEncoding.EncodeToString(sum[:])}
	m := machine{t: t, home: home, Store: NewStore(adapter.Distribution{
		Program: "agent", Binary: "agent", ProbeEnv: []string{"PROBE=1"},
		Releases: []adapter.Release{{Version: "1.2.3", Packages: map[string]adapter.Package{platform(): pkg}}, {Version: "2.0.0"}},
	}, []string{"HOME=" + home, "PATH=" + home + "/bin", "SECRET=1"})}
	testkit.Must(t, os.Mkdir(home+"/bin", 0o700))
	m.serve(pinned)
	return m
}

func (m machine) serve(tarball []byte) {
	testkit.Must(m.t, os.WriteFile(m.home+"/served", tarball, 0o600))
	m.program("npm", `/bin/cp "$HOME/served" "$5/pkg.tgz"`)
}

// program puts a script on the PATH, which notes each start.
func (m machine) program(name, script string) string {
	file := filepath.Join(m.home, "bin", name)
	testkit.Must(m.t, os.WriteFile(file, []byte("#!/bin/sh\necho \"$*\" >>\"$0.log\"\n"+script+"\n"), 0o700))
	return file
}

func (m machine) starts(name string) []string {
	log, _ := os.ReadFile(filepath.Join(m.home, "bin", name+".log"))
	return strings.FieldsFunc(string(log), func(r rune) bool { return r == '\n' })
}
