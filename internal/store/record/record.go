// Package record writes and reads the folder that a run leaves behind.
package record

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/renameio/v2"

	"github.com/metaharness/metaharness/internal/base/digest"
)

// The files of a run's record.
const (
	Events      = "events.jsonl"
	Transcript  = "transcript.jsonl"
	Session     = "session.jsonl"
	Stderr      = "stderr.log"
	Plan        = "plan.json"
	Patch       = "changes.patch"
	SetupLog    = "setup.log"
	CheckLog    = "check.log"
	SolutionLog = "solution.log"
	Task        = "task.json"
	Agent       = "agent.json" // how the agent ended, before any check
	Ignored     = "ignored.tar"
	Tape        = "tape.jsonl"
	StartFiles  = "start.tar" // those of a taped run's that no commit has
	Artifacts   = "artifacts" // a folder
)

// A Record is a folder being written. Its manifest comes last, so a folder
// without one was cut off.
type Record struct {
	Dir     string
	files   []*File
	release func()
}

// A File is hashed as it is written, so the manifest describes what the run
// wrote and not what someone made of it since.
type File struct {
	name  string
	f     *os.File
	hash  hash.Hash
	size  int64
	sums  []byte // of each line, when each write is one
	whole bool   // it is synced and closed
}

// CheckFree reports whether a record can go in dir without overwriting anything.
func CheckFree(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if len(entries) > 0 {
		return fmt.Errorf("%s is not empty", dir)
	}
	return nil
}

// Create makes the folder, for its owner alone, and holds it until the record is sealed or abandoned.
func Create(dir string) (*Record, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	return &Record{Dir: dir, release: Hold(dir)}, nil
}

// Add starts a file.
func (r *Record) Add(name string) (*File, error) {
	if err := os.MkdirAll(filepath.Dir(filepath.Join(r.Dir, name)), 0o700); err != nil {
		return nil, err
	}
	f, err := os.OpenFile(filepath.Join(r.Dir, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	file := &File{name: name, f: f, hash: sha256.New()}
	r.files = append(r.files, file)
	if name == Events {
		r.markWriter()
	}
	return file, nil
}

// Put adds a whole file.
func (r *Record) Put(name string, write func(io.Writer) error) error {
	file, err := r.Add(name)
	if err != nil {
		return err
	}
	file.whole = true
	return errors.Join(write(file), file.f.Sync(), file.f.Close())
}

// Write appends all of p or, on a full disk, none of it.
func (f *File) Write(p []byte) (int, error) {
	if _, err := f.f.Write(p); err != nil {
		return 0, errors.Join(err, f.f.Truncate(f.size))
	}
	f.hash.Write(p)
	if len(p) > 0 && (f.name == Events || f.name == Transcript || f.name == Tape) {
		f.sums = binary.BigEndian.AppendUint32(f.sums, crc32.ChecksumIEEE(p))
	}
	f.size += int64(len(p))
	return len(p), nil
}

// Retract takes back the last bytes of a file whose record could not be sealed.
func (f *File) Retract(size int) {
	_ = os.Truncate(f.f.Name(), f.size-int64(size)) // the missing manifest still tells
}

// Seal syncs every file, and then writes the manifest and returns its digest.
func (r *Record) Seal() (manifestDigest string, err error) {
	defer r.Abandon()
	if manifestDigest, err = r.list(ManifestName); err == nil {
		_ = os.Remove(filepath.Join(r.Dir, checkpointName)) // most records have none
	}
	return manifestDigest, err
}

// Checkpoint lists the files as they are, so that a record which is cut off later can still be graded.
func (r *Record) Checkpoint() error {
	_, err := r.list(checkpointName)
	return err
}

func (r *Record) list(name string) (manifestDigest string, err error) {
	manifest := Manifest{Format: Format, Files: make([]Entry, len(r.files))}
	errs := make([]error, len(r.files))
	var syncs sync.WaitGroup
	for i, file := range r.files {
		manifest.Files[i] = Entry{Name: file.name, Size: file.size, SHA256: hex.EncodeToString(file.hash.Sum(nil)), LineSums: file.sums}
		if !file.whole {
			syncs.Go(func() { errs[i] = file.f.Sync() })
		}
	}
	syncs.Wait()
	if err := errors.Join(errs...); err != nil {
		return "", err
	}
	slices.SortFunc(manifest.Files, func(a, b Entry) int { return strings.Compare(a.Name, b.Name) })
	data, err := json.Marshal(manifest, jsontext.WithIndent("  "))
	if data = append(data, '\n'); err == nil {
		err = renameio.WriteFile(filepath.Join(r.Dir, name), data, 0o600, renameio.WithTempDir(r.Dir))
	}
	if err != nil {
		return "", err
	}
	return digest.Of(data), nil
}

// Abandon closes a record that is not whole, leaving it without a manifest.
func (r *Record) Abandon() {
	for _, file := range r.files {
		_ = file.f.Close() // the error that matters has been reported
	}
	r.release()
}

// Discard removes the record of a run that never started.
func (r *Record) Discard() {
	r.Abandon()
	for _, file := range r.files {
		_ = os.Remove(file.f.Name()) // as in Abandon
	}
	_ = os.Remove(r.Dir)
}
