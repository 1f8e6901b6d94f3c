package store

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/metaharness/metaharness/internal/base/digest"
	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/console/wire"
	"github.com/metaharness/metaharness/internal/store/record"
)

// A record arrives in a folder beside its own, whose files' sizes say how far it has
// come. It gets its name once it matches its manifest, and never changes again.

func isDigest(text string) bool {
	return len(text) == 64 && strings.Trim(text, "0123456789abcdef") == ""
}

func (s *Store) recordDir(machine int64, manifest string) string {
	return filepath.Join(s.dir, "records", strconv.FormatInt(machine, 10), manifest)
}

// Lacking picks the records that a machine's journal vouches for, and that are not here.
func (s *Store) Lacking(ctx context.Context, machine int64, manifests []string) (lacking []string, err error) {
	if len(manifests) > wire.MaxItems {
		return nil, refuse(Invalid, "an offer has at most %d records", wire.MaxItems)
	}
	err = s.view(ctx, func(t *tx) {
		for _, manifest := range manifests {
			if t.vouchesFor(machine, manifest) && !realpath.Exists(s.recordDir(machine, manifest)) {
				lacking = append(lacking, manifest)
			}
		}
	})
	return lacking, err
}

func (t *tx) vouchesFor(machine int64, manifest string) bool {
	return t.get("SELECT 1 FROM runs WHERE machine = ? AND manifest = ?", args{machine, manifest}, new(int))
}

// Record is the folder of a run's record, or empty if that was not pushed.
func (s *Store) Record(ctx context.Context, machine int64, run string) (dir string, err error) {
	err = s.view(ctx, func(t *tx) {
		for _, manifest := range list(t, alone[string], "SELECT manifest FROM runs WHERE machine = ? AND run = ?", machine, run) {
			if realpath.Exists(s.recordDir(machine, manifest)) {
				dir = s.recordDir(machine, manifest)
			}
		}
	})
	return dir, err
}

// Upload takes a piece of a record if it is the next one, and says which is next then.
func (s *Store) Upload(ctx context.Context, machine int64, upload wire.Upload) (next wire.Piece, err error) {
	err = s.view(ctx, func(t *tx) {
		if !t.vouchesFor(machine, upload.Manifest) {
			t.refuse(NotFound, "the journal, as far as it was pushed, has no run with that manifest")
		}
	})
	s.uploading.Lock()
	defer s.uploading.Unlock()
	dir := s.recordDir(machine, upload.Manifest)
	if err != nil || realpath.Exists(dir) {
		return next, err
	}
	partial := dir + ".partial"
	if upload.File == record.ManifestName {
		if err := beginRecord(partial, upload); err != nil {
			return next, err
		}
	}
	manifest, err := record.Open(partial)
	if err == nil {
		err = checkFiles(manifest.Files)
	}
	if err != nil {
		return next, errors.Join(refuse(Invalid, "%v", err), os.RemoveAll(partial))
	}
	if next = nextPiece(partial, manifest); next == upload.Piece && next.File != "" {
		if err := appendPiece(partial, upload); err != nil {
			return next, err
		}
		next = nextPiece(partial, manifest)
	}
	if next.File != "" {
		return next, nil
	}
	if problem, err := manifest.Problem(); problem != "" || err != nil {
		return next, errors.Join(refuse(Invalid, "it does not match its manifest: %s", problem), err, os.RemoveAll(partial))
	}
	return next, os.Rename(partial, dir)
}

func beginRecord(partial string, upload wire.Upload) error {
	if digest.Of(upload.Data) != upload.Manifest {
		return refuse(Invalid, "that is not the manifest that the journal recorded, or it is over %d MiB", wire.MaxPayload>>20)
	}
	if err := os.MkdirAll(partial, 0o700); err != nil {
		return err
	}
	return renameio.WriteFile(filepath.Join(partial, record.ManifestName), upload.Data, 0o600, renameio.WithTempDir(filepath.Dir(partial)))
}

func checkFiles(files []record.Entry) error {
	var total int64
	for _, file := range files {
		if !filepath.IsLocal(file.Name) || file.Name == record.ManifestName {
			return errors.New("its manifest names a file that can't be in a record")
		}
		if total += min(max(file.Size, 0), wire.MaxRecord+1); total > wire.MaxRecord {
			return errors.New("it is over " + strconv.Itoa(wire.MaxRecord>>20) + " MiB")
		}
	}
	return nil
}

func nextPiece(partial string, manifest *record.Manifest) wire.Piece {
	for _, file := range manifest.Files {
		info, err := os.Stat(filepath.Join(partial, file.Name))
		if err != nil {
			return wire.Piece{File: file.Name}
		}
		if info.Size() < file.Size {
			return wire.Piece{File: file.Name, Offset: info.Size()}
		}
	}
	return wire.Piece{}
}

func appendPiece(partial string, upload wire.Upload) error {
	path := filepath.Join(partial, upload.File)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(upload.Data)
	return errors.Join(err, file.Sync(), file.Close())
}
