package shell

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/metaharness/metaharness/internal/base/realpath"
)

// A file is one that the script has written.
type file struct {
	content word
	origin  string // the process substitution that it stands for
	copyOf  string // a file on disk whose content it has
	edited  bool   // in place, so that the content is only much like it
}

var (
	errNotKnown   = errors.New("its content can't be known before the script runs")
	errNotRegular = errors.New("it is not a regular file")
	errFileSize   = errors.New("it is too large to read")
)

// locate returns the clean path that a word names, or "" if that is not known.
func (w *walker) locate(st state, path word) string {
	switch {
	case !exact(path) || path.Text == "" || len(path.Text) > maxPath:
		return ""
	case filepath.IsAbs(path.Text):
		if w.remote && !strings.HasPrefix(path.Text, "/dev/") {
			return ""
		}
		return filepath.Clean(path.Text)
	case st.dir == "" || w.remote:
		return ""
	}
	return filepath.Join(st.dir, path.Text)
}

const maxPath = 4096

// diskSteps is what a look at the disk costs of the budget.
const diskSteps = 4

// content returns a file as the script would find it by now.
func (w *walker) content(path string) word {
	if f, ok := w.written[path]; ok {
		if f.edited {
			return unknown("")
		}
		if path = f.copyOf; path == "" {
			return f.content
		}
	}
	text, err := w.readDisk(path, maxScript)
	return word{Text: text, Unknown: err != nil}
}

// readDisk never waits, as it would on a FIFO or a terminal.
func (w *walker) readDisk(path string, limit int64) (string, error) {
	if path == os.DevNull {
		return "", nil
	}
	if path == "" || !w.spend(diskSteps, 0) {
		return "", errNotKnown
	}
	if !w.scan.Sees(path) {
		return "", errNotKnown
	}
	info, err := w.scan.Files.Stat(path)
	switch {
	case err != nil:
		return "", err
	case !info.Mode().IsRegular() || realpath.Within("/proc", path) || realpath.Within("/dev/fd", path):
		return "", errNotRegular
	// Reading is a courtesy, and may not use up what the script itself needs.
	case limit == maxScript && info.Size() > min(limit, int64(w.bytes/4)):
		return "", errFileSize
	}
	data, err := w.scan.Files.ReadStart(path, limit)
	w.spend(0, len(data))
	return string(data), err
}

func (w *walker) write(path string, content word, appends bool) {
	if path == "" {
		return
	}
	if _, ours := w.written[path]; appends && (ours || w.scan.Files.Exists(path)) {
		content = concat(w.content(path), content)
		if len(content.Text) > maxScript || len(content.Text) > w.bytes/64 {
			content = word{Unknown: true, Downloaded: content.Downloaded}
		}
		w.spend(0, len(content.Text))
	}
	w.written[path] = file{content: content}
}

func (w *walker) isFolder(path string) bool {
	if w.made[path] {
		return true
	}
	w.spend(diskSteps, 0)
	return w.scan.Files.IsFolder(path)
}

func (w *walker) makeFolder(path string) {
	for ; path != "" && !w.made[path] && w.spend(1, 0); path = filepath.Dir(path) {
		w.made[path] = true
	}
}
