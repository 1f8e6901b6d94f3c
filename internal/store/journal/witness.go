package journal

import (
	"fmt"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

// A Witnessed is the last checkpoint that a witness saw of one segment.
type Witnessed struct {
	Segment    int    `json:"segment"`
	Key        string `json:"key"`        // the journal's
	Checkpoint string `json:"checkpoint"` // signed by that key, and by the witness
}

// Open checks the journal's signature, and returns the tree that it is for.
func (w Witnessed) Open() (tlog.Tree, error) {
	head, err := openCheckpoint([]byte(w.Checkpoint), parsePublicKey(w.Key))
	return tlog.Tree{N: head.size, Hash: head.root}, err
}

// Countersigned has the witness's signature after the journal's.
func (w Witnessed) Countersigned(witness note.Signer) (Witnessed, error) {
	if _, err := w.Open(); err != nil {
		return w, err
	}
	opened, err := note.Open([]byte(w.Checkpoint), note.VerifierList(parsePublicKey(w.Key).verifier))
	if err != nil {
		return w, err
	}
	signed, err := note.Sign(&note.Note{Text: opened.Text, Sigs: opened.Sigs}, witness)
	w.Checkpoint = string(signed)
	return w, err
}

// holdToWitness compares a segment with each checkpoint that the witness has of it.
func (v *verification) holdToWitness(f finding, lines *scan) {
	for i, seen := range v.trust.Witnessed {
		if seen.Segment == f.Number {
			v.againstWitness[i] = v.differenceFrom(seen, f, lines)
		}
	}
}

func (v *verification) differenceFrom(seen Witnessed, f finding, lines *scan) string {
	tree, err := seen.Open()
	kept := checkpoint{size: tree.N, root: tree.Hash}
	// Where lines were pruned, or their loss is on record, only the signed root is left to compare.
	accounted := f.Pruned || v.listed.hasLoss(f.Number)
	switch {
	case err != nil:
		return fmt.Sprintf("the witness's checkpoint: %v", err)
	case seen.Key != f.Key:
		return "it is signed by another key than the witness saw, so it was replaced"
	case kept.covers(lines.hashes), accounted && kept == f.signed():
		return ""
	case kept.size > f.SignedSize:
		return fmt.Sprintf("it was cut: it has %d entries, and the witness saw %d", f.SignedSize, kept.size)
	case accounted && kept.size < f.SignedSize:
		return fmt.Sprintf("the %d entries that the witness saw were pruned or lost since, and can't be compared", kept.size)
	}
	return fmt.Sprintf("its first %d entries are not those that the witness saw, so it was rewritten with its key", kept.size)
}

// witnessProblem names the first segment that is not as the witness saw it.
func (v *verification) witnessProblem() string {
	for i, seen := range v.trust.Witnessed {
		difference, found := v.againstWitness[i]
		if !found {
			difference = "the witness saw it, and it is gone"
		}
		if difference != "" {
			return fmt.Sprintf("segment %d: %s", seen.Segment, difference)
		}
	}
	return ""
}
