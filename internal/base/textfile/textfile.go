// Package textfile reads the files that users write, and streams of lines,
// within a limit.
package textfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/base/text"
)

// MaxSize bounds a prompt, frame, script, schema or context file. It is four
// times what the largest context window holds.
const MaxSize = 16 << 20

// Read returns the file's content as UTF-8. Errors begin with the path.
func Read(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, Explain(path, err)
	}
	defer f.Close()
	return ReadFrom(path, f)
}

// ReadFrom is Read for a stream that is already open.
func ReadFrom(name string, r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, MaxSize+1))
	if err != nil {
		return nil, Explain(name, err)
	}
	if len(data) > MaxSize {
		return nil, fmt.Errorf("%s: over the limit of %d MiB; shorten it, or put the bulk in the workspace for the agent to read", name, MaxSize>>20)
	}
	if data, err = text.Decode(data); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return data, nil
}

// ReadStart returns at most limit bytes as they are, and opens no pipe or device.
func ReadStart(path string, limit int64) ([]byte, error) {
	return realpath.View{}.ReadStart(path, limit)
}

// Explain restates a file error without the system call's name.
func Explain(path string, err error) error {
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	return fmt.Errorf("%s: %w; check the path", path, err)
}
