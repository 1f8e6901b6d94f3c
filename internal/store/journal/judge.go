package journal

import (
	"errors"
	"fmt"

	"github.com/metaharness/metaharness/internal/store/linediff"
)

// A finding is how a segment stands now.
type finding struct {
	segment
	problem string // one that is not on record yet
}

func (f finding) loss() Loss {
	return Loss{Segment: f.Number, Problem: f.problem, Proven: f.proven(), Unproven: f.Unproven.count()}
}

// evidence is what a segment's lines are held against.
type evidence struct {
	current, next []byte
	storedHashes  func() ([]byte, error) // they are needed only for damage
}

// judge holds a segment's lines against its own checkpoint.
func judge(lines *scan, proof evidence, key publicKey) (f finding, err error) {
	f.Key, f.Found, f.Newest = key.text, lines.contents(), lines.newest
	head, noHead := openCheckpoint(proof.current, key)
	if errors.Is(noHead, errNewer) {
		return f, fmt.Errorf("the journal's checkpoint: %w", noHead)
	}
	f.SignedSize, f.SignedRoot = head.size, head.root
	if noHead == nil && lines.are(head) {
		return f, nil
	}
	stored, err := proof.storedHashes()
	if err != nil {
		return f, err
	}
	if noHead != nil && !lines.gone {
		f.problem = fmt.Sprintf("its checkpoint: %v", noHead)
	} else {
		f.problem = nameDamage(lines, head, stored)
	}
	// After a loss of power, the coming checkpoint may be the only one, or the later.
	if next, err := openCheckpoint(proof.next, key); err == nil && next.size >= head.size {
		if _, known := next.signedLeaves(lines, stored); known || noHead != nil {
			f.SignedSize, f.SignedRoot = next.size, next.root
		}
	}
	f.Unproven = unprovenLines(lines, f.signed(), stored)
	return f, nil
}

func nameDamage(lines *scan, head checkpoint, storedHashes []byte) string {
	if lines.gone {
		return EntriesName + " is gone"
	}
	written, known := head.signedLeaves(lines, storedHashes)
	if !known && (lines.torn > 0 || lines.lines < head.size) {
		return "its end is cut off, and so are the stored hashes that would prove the rest"
	}
	if !known {
		return "the entries are not the signed ones, and the stored hashes that would name the first were changed too"
	}
	damage, _ := linediff.First(written, lines.leaves(), lines.torn > 0)
	return damage.String()
}

func unprovenLines(lines *scan, head checkpoint, storedHashes []byte) spans {
	written, known := head.signedLeaves(lines, storedHashes)
	if !known {
		written = nil
	}
	return lines.notAmong(written)
}
