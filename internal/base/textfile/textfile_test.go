package textfile

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestRead(t *testing.T) {
	dir := t.TempDir()
	file := filepath.Join(dir, "prompt")
	for path, want := range map[string]string{file: "no such file or directory", dir: "is a directory"} {
		if _, err := Read(path); err == nil || err.Error() != path+": "+want+"; check the path" {
			t.Errorf("got %v, want the path and %q", err, want)
		}
	}
	if err := os.WriteFile(file, []byte("\ufeffa\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if got, err := Read(file); err != nil || string(got) != "a\r\n" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestSizeLimit(t *testing.T) {
	data := bytes.Repeat([]byte("x"), MaxSize+1)
	if got, err := ReadFrom("stdin", bytes.NewReader(data[1:])); err != nil || len(got) != MaxSize {
		t.Errorf("at the limit, got %d bytes and %v", len(got), err)
	}
	if _, err := ReadFrom("stdin", bytes.NewReader(data)); err == nil || !strings.HasPrefix(err.Error(), "stdin: over the limit") {
		t.Errorf("over the limit, got %v", err)
	}
}

func TestLinesAroundTheBufferAndTheLimit(t *testing.T) {
	const buffer, limit = 256 << 10, 600 << 10
	for _, size := range []int{1, buffer - 1, buffer, buffer + 1, 2 * buffer, limit, limit + 1, 3 * buffer, 3*buffer + 1, 5 * buffer} {
		line := strings.Repeat("0123456", size)[:size-1] + "\n"
		lines := NewLines(strings.NewReader(line+"last"), limit)
		got, err := lines.Next()
		if size > limit {
			if !errors.Is(err, ErrLongLine) || !strings.HasPrefix(line, string(got)) || len(got) > limit+buffer {
				t.Fatalf("%d bytes: got %d and %v, want the line's start", size, len(got), err)
			}
			lines.SkipRest(got)
		} else if err != nil || string(got) != line {
			t.Errorf("%d bytes: got %d and %v", size, len(got), err)
		}
		if got, err := lines.Next(); err != nil || string(got) != "last" {
			t.Errorf("after %d bytes: got %.20q, %v", size, got, err)
		}
		if _, err := lines.Next(); !errors.Is(err, io.EOF) {
			t.Errorf("after %d bytes: got %v at the end", size, err)
		}
	}
}
