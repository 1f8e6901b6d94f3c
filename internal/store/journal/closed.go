package journal

import (
	"cmp"

	"github.com/metaharness/metaharness/internal/base/digest"
)

// examineClosed holds a closed segment against the index.
func (e *examination) examineClosed(number int, prunedSince bool) (finding, error) {
	lines, err := e.scanClosed(number)
	if err != nil {
		return finding{}, err
	}
	proof, files, err := e.closedEvidence(number)
	if err != nil {
		return finding{}, err
	}
	var f finding
	if record, listed := e.listed.find(number); listed {
		record.Pruned = record.Pruned || prunedSince
		f, err = e.compare(record, lines, proof)
		f.problem = cmp.Or(f.problem, record.Files.changed(files))
	} else {
		f, err = e.adopt(number, lines, proof)
	}
	if err != nil {
		return f, err
	}
	f.Files = files
	e.show(f, lines)
	return f, nil
}

func (s *snapshot) scanClosed(number int) (*scan, error) {
	entries, err := s.open(inSegment(number, EntriesName))
	if err != nil {
		return nil, err
	}
	defer entries.Close()
	length, err := lengthOf(entries)
	if err != nil {
		return nil, err
	}
	lines := &scan{}
	return lines, lines.extend(entries, length)
}

func (s *snapshot) closedEvidence(number int) (evidence, keptFiles, error) {
	current, noCurrent := s.read(inSegment(number, checkpointName))
	next, noNext := s.read(inSegment(number, nextName))
	key, noKey := s.read(inSegment(number, publicKeyName))
	proof := evidence{current, next, func() ([]byte, error) { return s.read(inSegment(number, hashesName)) }}
	return proof, keptFiles{digest.Of(current), digest.Of(key)}, cmp.Or(noCurrent, noNext, noKey)
}

// compare holds a segment's lines against its record.
func (e *examination) compare(record segment, lines *scan, proof evidence) (finding, error) {
	f := finding{segment: record}
	if record.Pruned && lines.gone || lines.contents() == record.Found {
		return f, nil
	}
	stored, err := proof.storedHashes()
	if err != nil {
		return f, err
	}
	switch {
	case lines.gone:
		f.problem = "its entries are gone, and no signed entry says that they were pruned"
	case e.listed.hasLoss(f.Number), lines.are(f.signed()):
		f.problem = EntriesName + " was changed after its loss went on record"
	default:
		f.problem = nameDamage(lines, f.signed(), stored)
	}
	f.Found = lines.contents()
	f.Unproven = unprovenLines(lines, f.signed(), stored)
	return f, nil
}

// adopt judges a segment that the index lacks by its own checkpoint.
func (e *examination) adopt(number int, lines *scan, proof evidence) (finding, error) {
	f, err := judge(lines, proof, e.key)
	f.Number, f.Closed = number, lines.newest
	if e.indexProblem == "" {
		f.problem = "it is not in the index"
	}
	return f, err
}
