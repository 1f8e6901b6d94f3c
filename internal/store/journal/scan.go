package journal

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"os"
	"slices"
	"time"

	"golang.org/x/mod/sumdb/tlog"
)

// A scan is what one pass over a segment's lines learns. It can go on from where
// it ended, so that a long segment is read before its lock is taken.
type scan struct {
	hashes tree
	lines  int64
	bytes  int64
	torn   int64 // the length of the last line, if it has no end
	gone   bool
	newest time.Time
	upkeep []numberedLine // those that tell of a rotation or a pruning
	runs   []numberedLine // those that close a run
	starts []int64        // of each line
}

type numberedLine struct {
	number int64
	text   Line
}

// contents stand for every byte of a segment's entries.
type contents struct {
	Lines int64     `json:"lines"`
	Bytes int64     `json:"bytes"`
	Root  tlog.Hash `json:"root"`
	Gone  bool      `json:"gone,omitzero"`
}

// extend reads on up to length. A nil file is one that is gone.
func (s *scan) extend(entries *os.File, length int64) error {
	s.gone = entries == nil
	if s.gone {
		return nil
	}
	s.forgetTornLine()
	lines := bufio.NewReaderSize(io.NewSectionReader(entries, s.bytes, length-s.bytes), 256<<10)
	for {
		line, err := lines.ReadBytes('\n')
		if len(line) > 0 {
			s.add(line)
		}
		if errors.Is(err, io.EOF) {
			s.torn = int64(len(line))
			return nil
		}
		if err != nil {
			return err
		}
	}
}

func (s *scan) forgetTornLine() {
	if s.torn == 0 {
		return
	}
	isLast := func(line numberedLine) bool { return line.number == s.lines }
	s.upkeep, s.runs = slices.DeleteFunc(s.upkeep, isLast), slices.DeleteFunc(s.runs, isLast)
	s.lines--
	s.starts = s.starts[:s.lines]
	s.bytes -= s.torn
	s.hashes = s.hashes[:tlog.StoredHashCount(s.lines)]
}

func (s *scan) add(line []byte) {
	s.starts = append(s.starts, s.bytes)
	s.bytes += int64(len(line))
	line = bytes.TrimSuffix(line, []byte("\n"))
	s.hashes = s.hashes.with(s.lines, tlog.RecordHash(line))
	s.lines++
	if at, err := time.Parse(time.RFC3339, firstValue(line, `"at":"`)); err == nil && at.After(s.newest) {
		s.newest = at.UTC()
	}
	switch Kind(firstValue(line, `"kind":"`)) {
	case Rotated, Pruned:
		s.upkeep = append(s.upkeep, numberedLine{s.lines, line})
	case Closed:
		s.runs = append(s.runs, numberedLine{s.lines, line})
	}
}

// extent is where line n is, from 0, without its newline.
func (s *scan) extent(n int64) (start, length int64) {
	start = s.starts[n]
	switch {
	case n+1 < s.lines:
		return start, s.starts[n+1] - start - 1
	case s.torn > 0:
		return start, s.torn
	}
	return start, s.bytes - start - 1
}

// firstValue spares decoding the line. An entry's time and kind come before any text of a call's.
func firstValue(line []byte, opening string) string {
	_, rest, _ := bytes.Cut(line, []byte(opening))
	value, _, _ := bytes.Cut(rest, []byte(`"`))
	return string(value)
}

// leaf counts from 0.
func (s *scan) leaf(n int64) tlog.Hash { return s.hashes[tlog.StoredHashIndex(0, n)] }

func (s *scan) leaves() []tlog.Hash {
	leaves := make([]tlog.Hash, s.lines)
	for n := range s.lines {
		leaves[n] = s.leaf(n)
	}
	return leaves
}

func (s *scan) contents() contents {
	root, _ := tlog.TreeHash(s.lines, s.hashes) // they are all there
	return contents{Lines: s.lines, Bytes: s.bytes, Root: root, Gone: s.gone}
}

// are reports whether the lines are just those that head covers.
func (s *scan) are(head checkpoint) bool {
	return !s.gone && s.torn == 0 && s.lines == head.size && head.covers(s.hashes)
}

// notAmong lists the lines that are not signed ones, or repeat one.
func (s *scan) notAmong(signed []tlog.Hash) (unproven spans) {
	unseen := make(map[tlog.Hash]bool, len(signed))
	for _, leaf := range signed {
		unseen[leaf] = true
	}
	for n := range s.lines {
		if !unseen[s.leaf(n)] {
			unproven = unproven.with(n + 1)
		}
		delete(unseen, s.leaf(n))
	}
	return unproven
}
