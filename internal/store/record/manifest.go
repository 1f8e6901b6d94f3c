package record

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/metaharness/metaharness/internal/base/digest"
	"github.com/metaharness/metaharness/internal/base/realpath"
)

// Format tags a manifest, and ManifestName is its file.
const (
	Format       = "metaharness.manifest/1"
	ManifestName = "manifest.json"

	checkpointName = "checkpoint.json"
)

// A Manifest lists the files of a finished record.
type Manifest struct {
	Format string  `json:"format"`
	Files  []Entry `json:"files"`

	Digest string `json:"-"` // of the manifest's own file
	// CutOff says that the record has no manifest, so that its files are read unchecked.
	CutOff bool `json:"-"`
	dir    string
}

// An Entry is one file of a record.
type Entry struct {
	Name   string `json:"name"`
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"`
	// LineSums has four bytes of CRC-32 for each line of a log. They only help to
	// name a changed line; the digest is what finds one.
	LineSums []byte `json:"line_sums,omitempty"`
}

// Open reads the manifest of the record in dir.
func Open(dir string) (*Manifest, error) { return open(dir, ManifestName) }

// OpenToGrade also takes a record that was cut off after its agent had ended.
func OpenToGrade(dir string) (*Manifest, error) {
	if !realpath.Exists(filepath.Join(dir, ManifestName)) {
		return open(dir, checkpointName)
	}
	return Open(dir)
}

// OpenAsItIs also takes a record that was cut off at any time.
func OpenAsItIs(dir string) (*Manifest, error) {
	if !realpath.Exists(filepath.Join(dir, ManifestName)) && realpath.IsFile(filepath.Join(dir, Events)) {
		return &Manifest{CutOff: true, dir: dir}, nil
	}
	return Open(dir)
}

func open(dir, name string) (*Manifest, error) {
	data, err := os.ReadFile(filepath.Join(dir, name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("it has no %s, so it is not a run's record, or the run was cut off", ManifestName)
	}
	if err != nil {
		return nil, err
	}
	manifest := &Manifest{Digest: digest.Of(data), dir: dir}
	if err := json.Unmarshal(data, manifest); err != nil {
		return nil, fmt.Errorf("%s is damaged: %w", ManifestName, err)
	}
	if manifest.Format != Format {
		return nil, fmt.Errorf("%s has the format %q, and this release reads %q; upgrade metaharness", ManifestName, manifest.Format, Format)
	}
	return manifest, nil
}

// Read returns a file's content if it is as the run wrote it. For a file that
// the manifest doesn't list, the error is [fs.ErrNotExist].
func (m *Manifest) Read(name string) ([]byte, error) {
	if m.CutOff {
		return os.ReadFile(filepath.Join(m.dir, name))
	}
	i := slices.IndexFunc(m.Files, func(e Entry) bool { return e.Name == name })
	if i < 0 {
		return nil, fmt.Errorf("%s: %w", name, fs.ErrNotExist)
	}
	data, err := os.ReadFile(filepath.Join(m.dir, name))
	if err != nil || digest.Of(data) != m.Files[i].SHA256 {
		return nil, fmt.Errorf("%s was changed or removed after the run", name)
	}
	return data, nil
}
