package journal

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/metaharness/metaharness/internal/base/loosejson"
)

// A Line is an entry as it is stored, with its newline.
type Line []byte

// Entry decodes the line.
func (l Line) Entry() (entry Entry, err error) {
	err = loosejson.Decode(l, &entry)
	if err != nil || entry.Format == "" {
		return entry, errors.New("it is not an entry; `metaharness verify` says what happened to it, " +
			"and `metaharness log rotate` puts that on record")
	}
	if entry.Format != Format {
		return entry, newerFormat(entry.Format, Format)
	}
	return entry, nil
}

// A Place is where a line is. Both count from 1.
type Place struct {
	Segment int
	Line    int64
}

func (p Place) String() string {
	if p.Segment == 1 {
		return fmt.Sprintf("line %d of the journal", p.Line)
	}
	return fmt.Sprintf("line %d of the journal's segment %d", p.Line, p.Segment)
}

// A Reader visits each line of a journal's segments, if there is one. It verifies
// nothing. It leaves out what a loss that is on record has made unreadable.
type Reader struct {
	Dir string
	// Since lets it pass over closed segments with no entry that late.
	Since time.Time
	Visit func(Place, Line) error
	// CaughtUp, if set, is called after the last line, and the reader goes on with
	// new ones until its context ends.
	CaughtUp func() error
}

// Read is a [Reader] of every segment, for a caller that needs no places.
func Read(ctx context.Context, dir string, visit func(Line) error, caughtUp func() error) error {
	visitLine := func(_ Place, line Line) error { return visit(line) }
	return Reader{Dir: dir, Visit: visitLine, CaughtUp: caughtUp}.Run(ctx)
}

// A cursor is how far a segment has been read. Its file stays open, so that it is
// known again after a rotation, and read to its end even after a pruning.
type cursor struct {
	file   *os.File
	folder os.FileInfo // the journal's
	place  Place
	offset int64
}

// Run reads.
func (r Reader) Run(ctx context.Context) error {
	var at cursor
	defer func() { _ = at.file.Close() }() // it may be nil
	for {
		if err := r.catchUp(ctx, &at); err != nil || r.CaughtUp == nil {
			return err
		}
		if err := r.CaughtUp(); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(200 * time.Millisecond):
		}
	}
}

func (r Reader) catchUp(ctx context.Context, at *cursor) error {
	s, err := takeSnapshot(r.Dir, lockToRead, at.file)
	if err != nil {
		return err
	}
	defer s.close()
	length := s.acknowledged(func(signed []byte) (checkpoint, error) { return parseCheckpoint(string(signed)) })
	if !sameFile(at.file, s.entries) {
		if err := r.readClosed(ctx, s, at); err != nil {
			return err
		}
	}
	_, err = r.readLines(ctx, at, length, nil)
	return err
}

// readClosed reads what was closed since the cursor, and moves it to the start of the current segment.
func (r Reader) readClosed(ctx context.Context, s *snapshot, at *cursor) error {
	listed, _ := parseIndex(string(s.index)) // without it, no loss is known
	closed := s.closedSegments(listed)
	folder, _ := os.Stat(r.Dir) // nil is the same as no other
	first := 1
	if os.SameFile(folder, at.folder) {
		first = at.place.Segment
	}
	for _, number := range closed {
		if number < first {
			continue
		}
		record, _ := listed.find(number)
		if err := r.readSegment(ctx, s, number, record, at); err != nil {
			return err
		}
	}
	_ = at.file.Close() // it may be nil
	*at = cursor{file: s.entries, folder: folder, place: Place{Segment: after(closed)}}
	s.entries = nil
	return nil
}

func (r Reader) readSegment(ctx context.Context, s *snapshot, number int, record segment, last *cursor) error {
	if !record.Newest.IsZero() && record.Newest.Before(r.Since) {
		return nil
	}
	file, err := s.open(inSegment(number, EntriesName))
	if err != nil {
		return err
	}
	defer file.Close()
	at := cursor{file: file, place: Place{Segment: number}}
	if sameFile(file, last.file) || file == nil && number == last.place.Segment {
		at = *last
	}
	length, err := lengthOf(at.file)
	if err != nil {
		return err
	}
	if length != record.Found.Bytes {
		record.Unproven = nil // it has changed since its loss went on record
	}
	torn, err := r.readLines(ctx, &at, length, record.Unproven)
	if err != nil || len(torn) == 0 {
		return err
	}
	return r.visit(&at, append(torn, '\n'), record.Unproven)
}

// readLines returns the last line if it has no end.
func (r Reader) readLines(ctx context.Context, at *cursor, length int64, lost spans) (torn []byte, err error) {
	if length <= at.offset {
		return nil, nil
	}
	lines := bufio.NewReaderSize(io.NewSectionReader(at.file, at.offset, length-at.offset), 256<<10)
	for ctx.Err() == nil {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return line, nil
		}
		if err != nil {
			return nil, err
		}
		if err := r.visit(at, line, lost); err != nil {
			return nil, err
		}
	}
	return nil, nil
}

func (r Reader) visit(at *cursor, line Line, lost spans) error {
	at.offset += int64(len(line))
	at.place.Line++
	if lost.has(at.place.Line) {
		if _, unreadable := line.Entry(); unreadable != nil {
			return nil
		}
	}
	return r.Visit(at.place, line)
}
