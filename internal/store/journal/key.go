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
	"syscall"

	"github.com/google/renameio/v2"
	"golang.org/x/mod/sumdb/note"

	"github.com/metaharness/metaharness/internal/base/advice"
)

// KeyFile is the signing key. It lies outside the journal's folder, so that the
// folder can be handed to an outsider.
func KeyFile(state string) string { return filepath.Join(state, "journal.key") }

// A publicKey opens what its private key signed. The zero one opens nothing.
type publicKey struct {
	text     string
	verifier note.Verifier
}

// parsePublicKey returns the zero key if text is none.
func parsePublicKey(text string) publicKey {
	text = strings.TrimSpace(text)
	verifier, err := note.NewVerifier(text)
	if err != nil {
		return publicKey{}
	}
	return publicKey{text, verifier}
}

func (k publicKey) file() []byte { return []byte(k.text + "\n") }

func (k publicKey) open(signed []byte) (text string, err error) {
	if len(signed) == 0 {
		return "", errors.New("it is missing or empty")
	}
	if k.verifier == nil {
		return "", errors.New("there is no key to check it with")
	}
	opened, err := note.Open(signed, note.VerifierList(k.verifier))
	if err != nil {
		return "", errors.New("it is not signed by the journal's key")
	}
	return opened.Text, nil
}

func (k publicKey) signed(message []byte) bool {
	_, err := k.open(message)
	return err == nil
}

type privateKey struct {
	path   string
	text   string // of its file
	signer note.Signer
	public publicKey
	loaded os.FileInfo // nil if it was not read from its file
}

func (k *privateKey) sign(text string) ([]byte, error) {
	return note.Sign(&note.Note{Text: text}, k.signer)
}

var errKeyDamaged = errors.New("it is not a key")

const restoreKey = "put the right one back from a backup, or run `metaharness log rotate` to go on with a new key"

func loadKey(state string) (*privateKey, error) {
	path := KeyFile(state)
	key, err := readKey(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, advice.Restate(err, "the journal's signing key "+path+" is gone", restoreKey)
	case errors.Is(err, errKeyDamaged):
		return nil, advice.Restate(err, "the journal's signing key "+path+" is damaged", restoreKey)
	case err != nil:
		cause := fmt.Sprintf("the journal's signing key can't be read: %v", err)
		return nil, advice.Restate(err, cause, "make that file readable")
	}
	return key, nil
}

// isLost tells a key that must be replaced from one that is only out of reach.
func isLost(err error) bool { return errors.Is(err, fs.ErrNotExist) || errors.Is(err, errKeyDamaged) }

func readKey(path string) (*privateKey, error) {
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	text, err := io.ReadAll(io.LimitReader(f, 1024))
	if err != nil {
		return nil, err
	}
	key, err := parseKey(path, string(text))
	if err != nil {
		return nil, err
	}
	key.loaded = info
	return key, nil
}

func parseKey(path, text string) (*privateKey, error) {
	privateLine, publicLine, _ := strings.Cut(strings.TrimSpace(text), "\n")
	signer, err := note.NewSigner(privateLine)
	public := parsePublicKey(publicLine)
	if err != nil || public.verifier == nil || public.verifier.KeyHash() != signer.KeyHash() {
		return nil, errKeyDamaged
	}
	return &privateKey{path: path, text: text, signer: signer, public: public}, nil
}

// newKey saves nothing.
func newKey(state string) (*privateKey, error) {
	private, public, err := note.GenerateKey(rand.Reader, "metaharness")
	if err != nil {
		return nil, err
	}
	return parseKey(KeyFile(state), private+"\n"+public+"\n")
}

// firstKey is the key of a journal that has not begun: the one that is there, or a new one.
func firstKey(state string) (*privateKey, error) {
	key, err := loadKey(state)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return newKey(state)
	case errors.Is(err, errKeyDamaged):
		cause := "the journal's signing key " + KeyFile(state) + " is damaged"
		return nil, advice.Restate(err, cause, "remove it, and the next call makes a new one")
	}
	return key, err
}

// save needs the journal's lock.
func (k *privateKey) save() error {
	return renameio.WriteFile(k.path, []byte(k.text), 0o600,
		renameio.WithTempDir(filepath.Dir(k.path)), renameio.WithStaticPermissions(0o600))
}

// inPlace reports whether the key's file is as it was read.
func (k *privateKey) inPlace() bool {
	now, err := os.Stat(k.path)
	return err == nil && k.loaded != nil && os.SameFile(now, k.loaded) &&
		now.Size() == k.loaded.Size() && now.ModTime().Equal(k.loaded.ModTime())
}
