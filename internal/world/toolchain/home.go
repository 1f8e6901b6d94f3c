package toolchain

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/metaharness/metaharness/internal/base/textfile"
)

// A homeFile is a link, or else has content.
type homeFile struct {
	target  string
	content []byte
}

// FillHome must come before any command, which could leave links for it to write through.
func (t *Tools) FillHome(home, workdir string) error {
	for name, file := range t.files {
		path := filepath.Join(home, name)
		err := os.MkdirAll(filepath.Dir(path), 0o700)
		if file.target != "" {
			err = errors.Join(err, os.Symlink(file.target, path))
		} else {
			// rustup keeps a folder's toolchain under that folder's path.
			content := bytes.ReplaceAll(file.content, []byte(`"`+t.o.Project+`" =`), []byte(`"`+workdir+`" =`))
			err = errors.Join(err, os.WriteFile(path, content, 0o600))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// link puts a link in the scratch home for each match of a pattern in one of the operator's folders.
// The folders above it are the run's own, so a tool can lock them and install more beside it.
func (t *Tools) link(root, inHome, pattern string) {
	base, _ := doublestar.SplitPattern(pattern)
	if !strings.Contains(pattern, "*") {
		base = pattern
	}
	if matches := glob(root, pattern); len(matches) > 0 && t.lend(filepath.Join(root, base)) {
		t.linkLent(root, inHome, matches...)
	}
}

func (t *Tools) linkLent(root, inHome string, names ...string) {
	for _, name := range names {
		t.files[filepath.Join(inHome, name)] = homeFile{target: filepath.Join(root, name)}
	}
}

func (t *Tools) write(inHome string, content []byte) { t.files[inHome] = homeFile{content: content} }

// copy is for a small file that holds no secret, and that its tool may write.
func (t *Tools) copy(from, inHome string) {
	if content, err := textfile.Read(from); err == nil {
		t.write(inHome, content)
		t.inputs = append(t.inputs, from)
	}
}
