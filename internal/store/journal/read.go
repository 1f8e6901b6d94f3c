package journal

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/internal/base/filelock"
)

// A snapshot is a journal's folder at one instant, between two appends.
type snapshot struct {
	entries       *os.File
	length        int64
	current, next []byte
}

func takeSnapshot(dir string, entries *os.File) (snapshot, error) {
	err := lockPatiently(entries, filelock.Shared)
	if err != nil {
		return snapshot{}, err
	}
	defer filelock.Unlock(entries)
	s := snapshot{entries: entries}
	s.current, _ = os.ReadFile(filepath.Join(dir, checkpointName)) // a missing one fails to open later
	s.next, _ = os.ReadFile(filepath.Join(dir, nextName))
	s.length, err = entries.Seek(0, io.SeekEnd)
	return s, err
}

// acknowledged is the length without an unfinished append. It checks no signature.
func (s snapshot) acknowledged() int64 {
	current, noCurrent := parseCheckpoint(string(s.current))
	next, noNext := parseCheckpoint(string(s.next))
	if noCurrent == nil && noNext == nil && current.unfinished(next, s.length) {
		return current.length
	}
	return s.length
}

// A Line is an entry as it is stored, with its newline.
type Line []byte

// Entry decodes the line.
func (l Line) Entry() (entry Entry, err error) {
	if err := json.Unmarshal(l, &entry, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)); err != nil || entry.Format == "" {
		return entry, errors.New("it is not an entry; `metaharness verify` says what happened to it")
	}
	if entry.Format != Format {
		return entry, fmt.Errorf("it has the format %q, and this release reads %q; upgrade metaharness", entry.Format, Format)
	}
	return entry, nil
}

// Read visits each line of the journal in dir, if there is one. It verifies
// nothing. With caughtUp, it calls that after the last line and goes on with new
// ones until ctx ends.
func Read(ctx context.Context, dir string, visit func(Line) error, caughtUp func() error) error {
	var read os.FileInfo
	for offset := int64(0); ; {
		entries, err := os.Open(filepath.Join(dir, EntriesName))
		if err == nil {
			if info, err := entries.Stat(); err == nil && (read == nil || !os.SameFile(read, info)) {
				read, offset = info, 0 // the last one was moved aside
			}
			offset, err = readFrom(ctx, dir, entries, offset, visit)
			err = errors.Join(err, entries.Close())
		}
		if errors.Is(err, fs.ErrNotExist) {
			err = nil
		}
		if err != nil || caughtUp == nil {
			return err
		}
		if err := caughtUp(); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(200 * time.Millisecond):
		}
	}
}

func readFrom(ctx context.Context, dir string, entries *os.File, offset int64, visit func(Line) error) (int64, error) {
	s, err := takeSnapshot(dir, entries)
	if err != nil {
		return offset, err
	}
	lines := bufio.NewReaderSize(io.NewSectionReader(entries, offset, max(0, s.acknowledged()-offset)), 256<<10)
	for ctx.Err() == nil {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			break
		}
		if err == nil {
			err = visit(line)
		}
		if err != nil {
			return offset, err
		}
		offset += int64(len(line))
	}
	return offset, nil
}
