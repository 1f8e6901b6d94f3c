package journal

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"golang.org/x/mod/sumdb/tlog"
)

// An Exporter reads a journal for a witness: each segment's checkpoint, with the
// entries that it covers and the proofs for them. It holds the journal's lock only
// to take a snapshot, so no call waits for it.
type Exporter struct {
	Dir string

	// The last pass, whose current segment the next one reads on from.
	last *examination
}

// A Segment is one that is being exported. It is valid until its visitor returns.
type Segment struct {
	Number int
	Key    string
	// Checkpoint is the signed note, or nil if there is none that the key opens.
	Checkpoint []byte
	Size       int64
	// Damage is what verifying finds, unless it is on record already.
	Damage string

	signed  tree // nil if the checkpoint's leaves can't be found
	lines   *scan
	entries *os.File
	byLeaf  map[tlog.Hash]int64 // where lines are not in their places
}

// Each visits every segment, the oldest first.
func (x *Exporter) Each(visit func(*Segment) error) error {
	x.Close()
	s, err := takeSnapshot(x.Dir, lockToRead, nil)
	if err != nil {
		return err
	}
	if !s.begun {
		s.close()
		return nil
	}
	e := &examination{snapshot: s, key: parsePublicKey(string(s.publicKey))}
	x.last = e
	var failed error
	e.visit = func(f finding, lines *scan) {
		if failed == nil {
			failed = e.export(f, lines, visit)
		}
	}
	return errors.Join(e.run(), failed)
}

// Again visits the current segment if it has grown since the last pass, and reads
// only its new lines. After any other change it is [Exporter.Each].
func (x *Exporter) Again(visit func(*Segment) error) error {
	e := x.last
	if e == nil {
		return x.Each(visit)
	}
	s, err := takeSnapshot(x.Dir, lockToRead, e.entries)
	if err != nil {
		return err
	}
	if !sameFile(s.entries, e.entries) || s.length < e.length {
		s.close()
		return x.Each(visit)
	}
	unchanged := s.length == e.length && string(s.current) == string(e.snapshot.current)
	e.close()
	e.snapshot = s
	if unchanged {
		return nil
	}
	if err := e.judgeCurrent(); err != nil {
		return err
	}
	if e.current.problem != "" {
		return x.Each(visit) // what was read before may have changed
	}
	return e.export(e.current, &e.lines, visit)
}

// Has reports whether the last pass knew of a segment.
func (x *Exporter) Has(number int) bool {
	numbered := func(f finding) bool { return f.Number == number }
	return x.last != nil && (numbered(x.last.current) || slices.ContainsFunc(x.last.closed, numbered))
}

// Close releases the files of the last pass.
func (x *Exporter) Close() {
	if x.last != nil {
		x.last.close()
		x.last = nil
	}
}

func (e *examination) export(f finding, lines *scan, visit func(*Segment) error) (err error) {
	out := &Segment{Number: f.Number, Key: f.Key, Damage: f.problem, lines: lines, entries: e.entries}
	proof := evidence{current: e.snapshot.current, storedHashes: func() ([]byte, error) { return readAll(e.hashes) }}
	if lines != &e.lines {
		if proof, _, err = e.closedEvidence(f.Number); err != nil {
			return err
		}
		if out.entries, err = e.open(inSegment(f.Number, EntriesName)); err != nil {
			return err
		}
		defer out.entries.Close()
	} else if out.Damage == "" {
		out.Damage = e.indexProblem
	}
	if head, err := openCheckpoint(proof.current, parsePublicKey(f.Key)); err == nil {
		out.Checkpoint, out.Size = proof.current, head.size
		if err := out.findSigned(head, proof); err != nil {
			return err
		}
	}
	return visit(out)
}

func (s *Segment) findSigned(head checkpoint, proof evidence) error {
	if head.covers(s.lines.hashes) {
		s.signed = s.lines.hashes
		return nil
	}
	stored, err := proof.storedHashes()
	if leaves, known := head.signedLeaves(s.lines, stored); known {
		s.signed, s.byLeaf = newTree(leaves), map[tlog.Hash]int64{}
		for n := range s.lines.lines {
			s.byLeaf[s.lines.leaf(n)] = n
		}
	}
	return err
}

// Provable reports whether [Segment.Entry] and [Segment.Prove] can be used. They
// can't for a segment that was pruned, or that lost its entries with their hashes.
func (s *Segment) Provable() bool { return s.Checkpoint != nil && (s.signed != nil || s.Size == 0) }

// Entry returns the signed entry n, from 0, without its newline. If that line is
// damaged, gone or longer than limit, only its hash is returned.
func (s *Segment) Entry(n, limit int64) (line []byte, leaf tlog.Hash, err error) {
	leaf = s.signed[tlog.StoredHashIndex(0, n)]
	if s.byLeaf != nil {
		var there bool
		if n, there = s.byLeaf[leaf]; !there {
			return nil, leaf, nil
		}
	}
	start, length := s.lines.extent(n)
	if length > limit {
		return nil, leaf, nil
	}
	line = make([]byte, length)
	if _, err := s.entries.ReadAt(line, start); err != nil || tlog.RecordHash(line) != leaf {
		return nil, leaf, fmt.Errorf("%s changed while it was read", Place{s.Number, n + 1})
	}
	return line, leaf, nil
}

// Prove shows that the checkpoint extends the segment's first size entries.
func (s *Segment) Prove(size int64) (tlog.TreeProof, error) {
	if size == 0 {
		return nil, nil
	}
	return tlog.ProveTree(s.Size, size, s.signed)
}

// NewRuns are the entries that close a run, among the lines that this pass has read.
func (s *Segment) NewRuns() (closed []Entry) {
	for _, line := range s.lines.runs {
		if entry, err := line.text.Entry(); err == nil {
			closed = append(closed, entry)
		}
	}
	s.lines.runs = nil
	return closed
}
