package journal

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/metaharness/metaharness/internal/store/linediff"
)

// Trust is what a verifier brings from outside the journal's folder.
type Trust struct {
	Key string // the public key; empty takes the folder's word for it
	// Earlier is a checkpoint that was kept, which the journal must extend.
	Earlier []byte
	// Witnessed are checkpoints that a witness kept. Each segment must extend its own.
	Witnessed []Witnessed
}

// An Audit is what [Verify] found.
type Audit struct {
	Entries  int64 // that are there, and are signed ones
	Segments int   // that hold them
	Pruned   int   // segments
	Key      string
	// Unfinished says that a writer was killed in an append, which is no damage.
	Unfinished bool
	// Alone says that the folder is one closed segment, which was checked without the rest.
	Alone bool

	Problem string // empty when there is none but the losses
	Fix     string // for the journal's owner, if there is one
	Losses  []Loss

	vouched map[int]segment // by number
}

// Proves reports whether the line at this place is a signed one, by the key that the
// verifier brought if it brought one.
func (a Audit) Proves(at Place) bool {
	s, vouched := a.vouched[at.Segment]
	return vouched && at.Line <= s.Found.Lines && !s.Unproven.has(at.Line)
}

// Verify checks the journal in dir against its signed checkpoints. It needs no
// private key. An error means that the check could not be made.
func Verify(dir string, trust Trust) (Audit, error) {
	key := parsePublicKey(trust.Key)
	if trust.Key != "" && key.text == "" {
		return Audit{}, errors.New("that is not a public key; give the line of a journal's " + publicKeyName)
	}
	v, err := verifyOnce(dir, key, trust)
	if err == nil && slices.ContainsFunc(v.closed, func(f finding) bool { return f.problem != "" && f.Found.Gone }) {
		v, err = verifyOnce(dir, key, trust) // it may have been pruned meanwhile
	}
	if err != nil {
		return Audit{}, err
	}
	return v.conclude(), nil
}

func verifyOnce(dir string, key publicKey, trust Trust) (*verification, error) {
	s, err := takeSnapshot(dir, lockToRead, nil)
	if err != nil {
		return nil, err
	}
	defer s.close()
	if trust.Key == "" {
		key = parsePublicKey(string(s.publicKey))
	}
	v := &verification{examination: examination{snapshot: s, key: key}, trust: trust, againstWitness: map[int]string{}}
	v.visit = v.count
	v.audit = Audit{Alone: isClosedSegment(dir), vouched: map[int]segment{}}
	if v.audit.Alone && trust.Witnessed != nil {
		return nil, errors.New("a witness speaks of a whole journal; name its folder, and not one segment's")
	}
	if v.audit.Alone {
		return v, v.runAlone()
	}
	return v, v.run()
}

func isClosedSegment(dir string) bool {
	number, numbered := segmentNumber(filepath.Base(dir))
	journal := filepath.Dir(filepath.Dir(dir))
	return numbered && dir == segmentDir(journal, number) && Holds(journal)
}

type verification struct {
	examination
	trust Trust
	audit Audit

	earlier  *checkpoint // once a segment's key has opened it
	extended bool

	againstWitness map[int]string // by the index of a witnessed checkpoint: how its segment differs
}

func (v *verification) runAlone() error {
	if v.entries == nil {
		return fmt.Errorf("%s has no entries; to see whether they were pruned, name the journal's folder", v.dir)
	}
	if err := v.judgeCurrent(); err != nil {
		return err
	}
	v.current.Number = 1 // as a reader of that folder counts
	v.count(v.current, &v.lines)
	return nil
}

func (v *verification) count(f finding, lines *scan) {
	switch {
	case !lines.gone:
		v.audit.Segments++
		v.audit.Entries += f.proven()
	case f.Pruned:
		v.audit.Pruned++
	}
	if v.trust.Key == "" || f.Key == v.key.text {
		v.audit.vouched[f.Number] = f.segment
	}
	v.lookForEarlier(f, lines)
	v.holdToWitness(f, lines)
}

// lookForEarlier tries each segment, since a checkpoint does not say which it is of.
func (v *verification) lookForEarlier(f finding, lines *scan) {
	kept, err := openCheckpoint(v.trust.Earlier, parsePublicKey(f.Key))
	if err != nil {
		return
	}
	v.earlier = &kept
	lastOfPruned := f.Pruned && kept.size == f.Found.Lines && kept.root == f.Found.Root
	if lastOfPruned || kept.covers(lines.hashes) {
		v.extended = true
	}
}

func (v *verification) conclude() Audit {
	audit := v.audit
	audit.Key, audit.Losses = v.key.text, v.listed.Losses
	audit.Unfinished = v.lines.bytes < v.length
	switch problems := v.problems(); {
	case v.key.text == "":
		audit.Problem = publicKeyName + " is gone or damaged; give the public key with --key"
		audit.Fix = rotateToRecover
	case len(problems) > 0 && v.keyWasReplaced():
		audit.Problem = "the journal says that this key was lost, and nothing vouches for the one that signs it now. " +
			"If you trust its " + publicKeyName + ", give that with --key. This key still checks an old segment's folder"
	case len(problems) > 0 && v.audit.Alone:
		audit.Problem = v.describe(problems)
	case len(problems) > 0:
		audit.Problem, audit.Fix = v.describe(problems), rotateToRecover
	case v.trust.Earlier != nil && !v.extended:
		audit.Problem = v.notExtended()
	default:
		audit.Problem = v.witnessProblem()
	}
	return audit
}

func (v *verification) describe(problems []Loss) string {
	words := problems[0].Problem
	if problems[0].Segment > 0 && len(v.closed) > 0 {
		words = fmt.Sprintf("segment %d: %s", problems[0].Segment, words)
	}
	if len(problems) > 1 && len(v.closed) > 0 && v.key.signed(v.snapshot.current) {
		words += fmt.Sprintf(", and %d more", len(problems)-1)
	}
	return words
}

// keyWasReplaced reports whether the key that was brought is, by the folder's word, an earlier one.
func (v *verification) keyWasReplaced() bool {
	published := parsePublicKey(string(v.publicKey))
	listed, err := openIndex(v.index, published)
	signedOne := func(s segment) bool { return s.Key == v.key.text }
	return err == nil && published.text != v.key.text && slices.ContainsFunc(listed.Segments, signedOne)
}

func (v *verification) notExtended() string {
	if v.earlier == nil {
		_, err := openCheckpoint(v.trust.Earlier, v.key)
		return fmt.Sprintf("the earlier checkpoint: %v", err)
	}
	switch size := v.earlier.size; {
	case v.audit.Pruned > 0 || len(v.listed.Losses) > 0:
		return fmt.Sprintf("no segment begins with the %d entries of the earlier checkpoint. "+
			"If they were pruned, or their loss is on record, give a later checkpoint", size)
	case len(v.closed) > 0:
		return fmt.Sprintf("no segment begins with the %d entries of the earlier checkpoint, "+
			"so they were cut off, or rewritten with the key", size)
	case size > v.lines.lines:
		damage := linediff.Damage{Entry: int(v.lines.lines) + 1, Kind: linediff.CutOff}
		return fmt.Sprintf("%s: the earlier checkpoint has %d entries", damage, size)
	default:
		return fmt.Sprintf("its first %d entries are not those of the earlier checkpoint, "+
			"so it was rewritten with its key", size)
	}
}
