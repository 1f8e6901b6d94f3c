package journal

import (
	"errors"
	"fmt"
	"slices"

	"github.com/metaharness/metaharness/internal/base/digest"
)

// An examination goes through a whole journal. Verifying reports what it finds,
// and rotating puts that on record.
type examination struct {
	*snapshot
	key publicKey
	// visit, if set, sees each segment's lines, which are not kept.
	visit func(finding, *scan)

	lines   scan // of the current segment
	current finding

	listed       index
	indexProblem string
	closed       []finding // in order
}

func (e *examination) run() error {
	if err := e.judgeCurrent(); err != nil {
		return err
	}
	link, pruned := e.signedUpkeep()
	if err := e.openIndex(link); err != nil {
		return err
	}
	numbers := e.closedSegments(e.listed)
	if link != nil && link.Segment >= after(numbers) {
		numbers = append(numbers, link.Segment) // nothing else is left of it
	}
	for _, number := range numbers {
		f, err := e.examineClosed(number, slices.Contains(pruned, number))
		if err != nil {
			return err
		}
		e.closed = append(e.closed, f)
	}
	e.current.Number = after(numbers)
	e.show(e.current, &e.lines)
	return nil
}

func (e *examination) show(f finding, lines *scan) {
	if e.visit != nil {
		e.visit(f, lines)
	}
}

// judgeCurrent reads only the lines that it has not read before.
func (e *examination) judgeCurrent() (err error) {
	length := e.acknowledged(func(signed []byte) (checkpoint, error) { return openCheckpoint(signed, e.key) })
	if length < e.lines.bytes {
		e.lines = scan{}
	}
	if err := e.lines.extend(e.entries, length); err != nil {
		return err
	}
	proof := evidence{e.snapshot.current, e.next, func() ([]byte, error) { return readAll(e.hashes) }}
	number := e.current.Number
	e.current, err = judge(&e.lines, proof, e.key)
	e.current.Number = number
	return err
}

// signedUpkeep is the rotation that began the current segment, and the segments
// that were pruned since. It believes only signed lines.
func (e *examination) signedUpkeep() (link *Rotation, pruned []int) {
	for _, line := range e.lines.upkeep {
		entry, err := line.text.Entry()
		if err != nil || e.current.Unproven.has(line.number) {
			continue
		}
		if entry.Rotation != nil {
			link = entry.Rotation
		}
		if entry.Pruning != nil {
			pruned = append(pruned, entry.Pruning.Segments...)
		}
	}
	return link, pruned
}

// openIndex also holds the index against the link, since an older index is signed too.
func (e *examination) openIndex(link *Rotation) (err error) {
	if len(e.index) == 0 && len(e.folders) == 0 && link == nil {
		return nil
	}
	e.listed, err = openIndex(e.index, e.key)
	switch {
	case errors.Is(err, errNewer):
		return fmt.Errorf("the journal's index: %w", err)
	case err != nil:
		e.indexProblem = fmt.Sprintf("the index of its segments: %v", err)
	case link != nil && link.Index != digest.Of(e.index):
		e.indexProblem = "the index of its segments is not the one that the current segment began with"
	case link == nil && e.current.problem == "":
		e.indexProblem = "the current segment is not chained to the closed ones"
	}
	return nil
}

// problems are those that are not on record yet, the current segment's first.
func (e *examination) problems() (found []Loss) {
	if e.current.problem != "" {
		found = append(found, e.current.loss())
	}
	if e.indexProblem != "" {
		found = append(found, Loss{Problem: e.indexProblem})
	}
	for _, f := range e.closed {
		if f.problem != "" {
			found = append(found, f.loss())
		}
	}
	return found
}
