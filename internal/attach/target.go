package attach

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/renameio/v2"

	"github.com/metaharness/metaharness/internal/base/digest"
	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/base/textfile"
)

const undoFormat = "metaharness.attachment/1"

// An undo is what teardown needs to know about one settings file.
type undo struct {
	Format   string    `json:"format"`
	Path     string    `json:"path"`
	Existed  bool      `json:"existed"`
	Original []byte    `json:"original"`
	MadeDir  bool      `json:"made_dir"`
	Written  string    `json:"written_sha256"`
	Settings []setting `json:"settings"`
}

// A target is a user's settings file, found through its links.
type target struct {
	shown, path string
	content     []byte
	info        fs.FileInfo // nil when there is no file

	stem string // of our own files about it
	undo *undo  // nil when setup left none
}

func openTarget(state, shown string) (t *target, err error) {
	t = &target{shown: shown}
	if t.path, err = realpath.Resolve(shown); err != nil {
		return nil, textfile.Explain(shown, err)
	}
	if t.info, t.content, err = readRegular(t.path); err != nil {
		return nil, textfile.Explain(shown, err)
	}
	t.stem = filepath.Join(state, "attachments", digest.Of([]byte(t.path))[:16])
	if data, err := os.ReadFile(t.undoFile()); err == nil {
		if json.Unmarshal(data, &t.undo) == nil && t.undo != nil && t.undo.Format != undoFormat {
			return nil, fmt.Errorf("%s has the format %q, and this release reads %q; upgrade metaharness", t.undoFile(), t.undo.Format, undoFormat)
		} else if t.undo == nil || t.undo.Written == "" {
			t.undo = nil // our hooks can be found without it
		}
	}
	return t, nil
}

func (t *target) undoFile() string    { return t.stem + ".json" }
func (t *target) headersFile() string { return t.stem + ".otlp-headers" }

// readRegular gives no information and no error for a file that is not there.
func readRegular(path string) (fs.FileInfo, []byte, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil, nil
	case err != nil:
		return nil, nil, err
	case !info.Mode().IsRegular():
		return nil, nil, errors.New("not a regular file")
	}
	content, err := os.ReadFile(path)
	return info, content, err
}

func (t *target) isAsWritten() bool {
	return t.undo != nil && t.info != nil && t.undo.Written == digest.Of(t.content)
}

// cameWithHooks reports whether the hooks now in the file may be someone else's:
// this user ran no setup, or ran it over such hooks and the file has changed since.
func (t *target) cameWithHooks() bool {
	return mentionsUs(t.content) && !t.isAsWritten() && (t.undo == nil || mentionsUs(t.undo.Original))
}

// without returns the file as it would be with nothing of ours. Exact says that
// nothing else has changed since setup, so that it is the very original.
func (t *target) without() (before undo, exact bool, err error) {
	if t.isAsWritten() {
		return *t.undo, true, nil
	}
	_, noDir := os.Stat(filepath.Dir(t.path))
	before = undo{Format: undoFormat, Path: t.path, Existed: t.info != nil, Original: t.content, MadeDir: noDir != nil}
	d, err := parseDocument(t.content)
	if err != nil {
		return before, false, fmt.Errorf("%s: %w; Claude Code can't use that file either, so mend it first", t.shown, err)
	}
	unchanged := d.bytes()
	if t.undo == nil {
		d.strip(nil, nil)
	} else {
		original, _ := parseDocument(t.undo.Original) // setup has read it
		d.strip(t.undo.Settings, original)
	}
	if stripped := d.bytes(); !bytes.Equal(stripped, unchanged) {
		before.Original = stripped
	}
	return before, false, nil
}

// replace keeps the file's mode and owner, and any link to it.
func (t *target) replace(content []byte, newMode fs.FileMode) error {
	if _, now, err := readRegular(t.path); err != nil || !bytes.Equal(now, t.content) {
		return fmt.Errorf("%s changed meanwhile, and was left alone; try again", t.shown)
	}
	if t.info != nil {
		newMode = t.info.Mode().Perm()
	}
	err := writeFile(t.path, content, newMode)
	if t.info != nil && err == nil {
		if owner, ok := t.info.Sys().(*syscall.Stat_t); ok {
			_ = os.Chown(t.path, int(owner.Uid), int(owner.Gid)) // only root can have changed it
		}
	}
	return err
}

// writeFile makes folders for the owner alone, unless the file is for everyone.
func writeFile(path string, content []byte, mode fs.FileMode) error {
	err := makeFolders(filepath.Dir(path), 0o700|mode&0o044|mode&0o044>>2)
	if err == nil {
		err = renameio.WriteFile(path, content, mode, renameio.WithStaticPermissions(mode), renameio.WithTempDir(filepath.Dir(path)))
	}
	if err != nil {
		return fmt.Errorf("writing %s: %w; check that you may write its folder", path, err)
	}
	return nil
}

// makeFolders sets the mode of those that it makes, whatever the umask.
func makeFolders(dir string, mode fs.FileMode) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := makeFolders(filepath.Dir(dir), mode); err != nil {
		return err
	}
	return errors.Join(os.MkdirAll(dir, mode), os.Chmod(dir, mode))
}

func (t *target) saveUndo(u undo) error {
	data, err := json.Marshal(u, jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	return writeFile(t.undoFile(), data, 0o600)
}

// restore reports what it did, or nothing when the file had nothing of ours.
func (t *target) restore() (did string, err error) {
	before, exact, err := t.without()
	switch {
	case err != nil:
		return "", err
	case exact && !before.Existed:
		if did, err = "removed, since setup made it", os.Remove(t.path); before.MadeDir {
			_ = os.Remove(filepath.Dir(t.path)) // unless it has other files by now
		}
	case exact:
		did, err = "restored byte for byte", t.replace(before.Original, 0)
	case !bytes.Equal(before.Original, t.content):
		did, err = "our entries removed, and your other changes kept", t.replace(before.Original, 0)
	}
	if err == nil {
		t.forget()
	}
	return did, err
}

func (t *target) forget() {
	_, _ = os.Remove(t.undoFile()), os.Remove(t.headersFile()) // there may be none
}
