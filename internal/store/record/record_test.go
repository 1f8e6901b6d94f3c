package record

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/metaharness/metaharness/internal/dev/testkit"
)

func written(t *testing.T) *Record {
	t.Helper()
	r, err := Create(filepath.Join(t.TempDir(), "runs", "one"))
	testkit.Must(t, err)
	for _, name := range []string{Transcript, Events} {
		file, err := r.Add(name)
		testkit.Must(t, err)
		for _, part := range []string{"a", "bc"} {
			_, err = file.Write([]byte(part))
			testkit.Must(t, err)
		}
	}
	return r
}

func TestSealedRecord(t *testing.T) {
	r := written(t)
	if _, err := r.Add(Events); !errors.Is(err, fs.ErrExist) {
		t.Errorf("adding a file twice: %v", err)
	}
	_, sealErr := r.Seal()
	testkit.Must(t, sealErr)
	manifest, err := Open(r.Dir)
	testkit.Must(t, err)
	const abc = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"
	if first := manifest.Files[0]; len(manifest.Files) != 2 || first.Name != Events || first.Size != 3 || first.SHA256 != abc {
		t.Errorf("the manifest lists %v, want the events first of two", manifest.Files)
	}
	if data, err := manifest.Read(Events); err != nil || string(data) != "abc" {
		t.Errorf("read %q, %v", data, err)
	}
	if _, err := manifest.Read(Session); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("reading a file that is not listed: %v", err)
	}
	for _, name := range []string{".", Events, ManifestName} {
		info, err := os.Stat(filepath.Join(r.Dir, name))
		testkit.Must(t, err)
		if info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has the mode %s", name, info.Mode())
		}
	}
	if CheckFree(r.Dir) == nil {
		t.Error("the record's folder counts as free")
	}
}

func TestManifestDescribesWhatWasWritten(t *testing.T) {
	r := written(t)
	testkit.Must(t, os.WriteFile(filepath.Join(r.Dir, Events), []byte("abd"), 0o600))
	testkit.Must(t, os.Remove(filepath.Join(r.Dir, Transcript)))
	_, sealErr := r.Seal()
	testkit.Must(t, sealErr)
	manifest, err := Open(r.Dir)
	testkit.Must(t, err)
	for _, name := range []string{Events, Transcript} {
		if _, err := manifest.Read(name); err == nil || errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s: got %v, want it reported as changed", name, err)
		}
	}
}

func TestOpenRefusals(t *testing.T) {
	for content, want := range map[string]string{
		"":                                    "cut off",
		`{"format":`:                          "damaged",
		`{"format":"metaharness.manifest/2"}`: "upgrade metaharness",
	} {
		r := written(t)
		r.Abandon()
		if content != "" {
			testkit.Must(t, os.WriteFile(filepath.Join(r.Dir, ManifestName), []byte(content), 0o600))
		}
		if _, err := Open(r.Dir); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", content, err, want)
		}
	}
}

func TestDiscard(t *testing.T) {
	r := written(t)
	r.Discard()
	if _, err := os.Stat(r.Dir); !errors.Is(err, fs.ErrNotExist) || CheckFree(r.Dir) != nil {
		t.Errorf("the folder is still there: %v", err)
	}
}
