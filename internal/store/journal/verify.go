package journal

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/metaharness/metaharness/internal/store/linediff"
)

// Trust is what a verifier brings from outside the journal's folder.
type Trust struct {
	Key string // the public key; empty takes the folder's word for it
	// Earlier is a checkpoint that was kept, which the journal must extend.
	Earlier []byte
}

// An Audit is what [Verify] found.
type Audit struct {
	Entries int64
	Key     string
	// Unfinished says that a writer was killed in an append, which is no damage.
	Unfinished bool

	Problem string // empty when the journal is whole
	Damage  linediff.Damage
}

// Holds reports whether dir is a journal's folder.
func Holds(dir string) bool {
	for _, name := range []string{EntriesName, checkpointName, publicKeyName} {
		if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
			return true
		}
	}
	return false
}

// Verify checks the journal in dir against its signed checkpoint. It needs no
// private key. An error means that the check could not be made.
func Verify(dir string, trust Trust) (Audit, error) {
	audit := Audit{Key: trust.Key}
	if audit.Key == "" {
		key, _ := os.ReadFile(filepath.Join(dir, publicKeyName)) // reported as no key
		audit.Key = strings.TrimSpace(string(key))
	}
	verifier, err := note.NewVerifier(audit.Key)
	if err != nil && trust.Key != "" {
		return audit, errors.New("that is not a public key; give the line of a journal's " + publicKeyName)
	}
	if err != nil {
		return audit.fails("%s is gone or damaged; give the public key with --key", publicKeyName), nil
	}
	entries, err := os.Open(filepath.Join(dir, EntriesName))
	if errors.Is(err, os.ErrNotExist) {
		return audit.fails("%s is gone", EntriesName), nil
	}
	if err != nil {
		return audit, err
	}
	defer entries.Close()
	s, err := takeSnapshot(dir, entries)
	if err != nil {
		return audit, err
	}
	return audit.of(dir, s, verifier, trust.Earlier)
}

func (a Audit) fails(format string, args ...any) Audit {
	a.Problem = fmt.Sprintf(format, args...)
	return a
}

func (a Audit) of(dir string, s snapshot, verifier note.Verifier, earlier []byte) (Audit, error) {
	head, err := openCheckpoint(s.current, verifier)
	if err != nil {
		return a.fails("its checkpoint: %v", err), nil
	}
	a.Entries = head.size
	if next, err := openCheckpoint(s.next, verifier); err == nil && head.unfinished(next, s.length) {
		a.Unfinished, s.length = true, head.length
	}
	leaves, torn, err := hashLines(io.NewSectionReader(s.entries, 0, s.length))
	if err != nil {
		return a, err
	}
	hashes := newTree(leaves)
	if torn || int64(len(leaves)) != head.size || !head.covers(hashes) {
		written, known := signedLeaves(dir, head, leaves, hashes)
		if !known {
			return a.fails("the entries are not the signed ones, and the stored hashes that would name the first were changed too"), nil
		}
		a.Damage, _ = linediff.First(written, leaves, torn)
		return a.fails("%s", a.Damage), nil
	}
	if earlier != nil {
		kept, err := openCheckpoint(earlier, verifier)
		switch {
		case err != nil:
			return a.fails("the earlier checkpoint: %v", err), nil
		case kept.size > head.size:
			a.Damage = linediff.Damage{Entry: int(head.size) + 1, Kind: linediff.CutOff}
			return a.fails("%s: the earlier checkpoint has %d entries", a.Damage, kept.size), nil
		case !kept.covers(hashes):
			return a.fails("its first %d entries are not those of the earlier checkpoint, so it was rewritten with its key", kept.size), nil
		}
	}
	return a, nil
}

// signedLeaves finds the leaves that lead to the signed root.
func signedLeaves(dir string, head checkpoint, there []tlog.Hash, theirTree tree) (leaves []tlog.Hash, known bool) {
	if head.covers(theirTree) {
		return there[:head.size], true
	}
	stored, _ := os.ReadFile(filepath.Join(dir, hashesName)) // what is missing is too short
	for n := range head.size {
		at := tlog.StoredHashIndex(0, n) * tlog.HashSize
		if at+tlog.HashSize > int64(len(stored)) {
			return nil, false
		}
		leaves = append(leaves, tlog.Hash(stored[at:at+tlog.HashSize]))
	}
	return leaves, head.covers(newTree(leaves))
}
