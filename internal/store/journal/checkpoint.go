package journal

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"
	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

// A checkpoint is the text of a signed note. No later one is shorter, so each
// is written over the last in a single write.
type checkpoint struct {
	size   int64
	root   tlog.Hash
	length int64 // of the entries' file
}

const checkpointForm = Format + "\n%d\n%s\nbytes %020d\n"

func (c checkpoint) sign(signer note.Signer) ([]byte, error) {
	return note.Sign(&note.Note{Text: fmt.Sprintf(checkpointForm, c.size, c.root, c.length)}, signer)
}

// parseCheckpoint takes a checkpoint's word.
func parseCheckpoint(text string) (c checkpoint, err error) {
	if tag, _, _ := strings.Cut(text, "\n"); tag != Format && strings.HasPrefix(tag, "metaharness.journal/") {
		return c, fmt.Errorf("it has the format %q, and this release reads %q; upgrade metaharness", tag, Format)
	}
	var root string
	if _, err = fmt.Sscanf(text, Format+"\n%d\n%s\nbytes %d\n", &c.size, &root, &c.length); err == nil {
		c.root, err = tlog.ParseHash(root)
	}
	if err != nil || c.size < 0 || c.length < 0 {
		return c, errors.New("it is not a checkpoint")
	}
	return c, nil
}

func openCheckpoint(signed []byte, verifier note.Verifier) (checkpoint, error) {
	if len(signed) == 0 {
		return checkpoint{}, errors.New("it is missing or empty")
	}
	opened, err := note.Open(signed, note.VerifierList(verifier))
	if err != nil {
		return checkpoint{}, errors.New("it is not signed by the journal's key")
	}
	return parseCheckpoint(opened.Text)
}

// unfinished reports whether the entries' file, at this length, ends in an
// append that was begun after c and never acknowledged.
func (c checkpoint) unfinished(next checkpoint, length int64) bool {
	return next.size == c.size+1 && c.length < length && length <= next.length
}

func readSmall(f *os.File) ([]byte, error) {
	data := make([]byte, 1024)
	n, err := f.ReadAt(data, 0)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return data[:n], err
}

// KeyFile is the signing key. It lies outside the journal's folder, so that the
// folder can be handed to an outsider.
func KeyFile(state string) string { return filepath.Join(state, "journal.key") }

// loadKey makes the key on first use. The caller holds the journal's lock.
func loadKey(state string, fresh bool) (note.Signer, note.Verifier, error) {
	keys, err := os.ReadFile(KeyFile(state))
	if errors.Is(err, fs.ErrNotExist) && fresh {
		var private, public string
		if private, public, err = note.GenerateKey(rand.Reader, "metaharness"); err == nil {
			keys = []byte(private + "\n" + public + "\n")
			err = renameio.WriteFile(KeyFile(state), keys, 0o600, renameio.WithTempDir(state))
		}
	}
	if err != nil {
		return nil, nil, err
	}
	private, public, _ := strings.Cut(strings.TrimSpace(string(keys)), "\n")
	signer, badPrivate := note.NewSigner(private)
	verifier, badPublic := note.NewVerifier(public)
	if badPrivate != nil || badPublic != nil {
		return nil, nil, fmt.Errorf("%s is not a key", KeyFile(state))
	}
	if fresh {
		err = renameio.WriteFile(filepath.Join(Dir(state), publicKeyName), []byte(public+"\n"), 0o600, renameio.WithTempDir(state))
	}
	return signer, verifier, err
}
