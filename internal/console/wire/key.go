package wire

import (
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"golang.org/x/mod/sumdb/note"

	"github.com/metaharness/metaharness/internal/base/digest"
	"github.com/metaharness/metaharness/internal/base/loosejson"
)

// A Key is a console's or a machine's. Each text that it signs begins by saying what
// it is, so that no signature can stand for one of another kind.
type Key struct {
	Private string `json:"private"`
	Public  string `json:"public"`
}

// NewKey makes an Ed25519 key.
func NewKey(name string) (Key, error) {
	private, public, err := note.GenerateKey(rand.Reader, name)
	return Key{private, public}, err
}

// Signer reads the private half.
func (k Key) Signer() (note.Signer, error) { return note.NewSigner(k.Private) }

// Fingerprint stands for a public key in a link.
func Fingerprint(public string) string { return digest.Of([]byte(public))[:32] }

// The headers of a signed request or reply. A request's body is named by its digest,
// so that a stranger is turned away before it is read.
const (
	KeyHeader       = "Metaharness-Key"
	NonceHeader     = "Metaharness-Nonce"
	DigestHeader    = "Metaharness-Digest"
	SignatureHeader = "Metaharness-Signature"
)

func requestText(r *http.Request, console string) string {
	return fmt.Sprintf("metaharness console request\n%s\n%s\n%s\n%s\n",
		console, r.URL.Path, r.Header.Get(NonceHeader), r.Header.Get(DigestHeader))
}

func replyText(to *http.Request, status int, body []byte) string {
	return fmt.Sprintf("metaharness console reply\n%s\n%d\n%s\n", to.Header.Get(SignatureHeader), status, digest.Of(body))
}

// SignRequest makes a request good for one console, which is named by its fingerprint.
func SignRequest(r *http.Request, body []byte, key Key, console string) error {
	r.Header.Set(NonceHeader, rand.Text())
	r.Header.Set(DigestHeader, digest.Of(body))
	return sign(r.Header, key, requestText(r, console))
}

// RequestSigner is the public key that signed a request's headers, if any did.
func RequestSigner(r *http.Request, console string) (public string, signed bool) {
	return r.Header.Get(KeyHeader), verify(r.Header, requestText(r, console))
}

// SignReply binds a reply to its request.
func SignReply(header http.Header, to *http.Request, status int, body []byte, key Key) error {
	return sign(header, key, replyText(to, status, body))
}

// ReplySigner is the public key that signed a reply to this very request, if any did.
func ReplySigner(reply *http.Response, to *http.Request, body []byte) (public string, signed bool) {
	return reply.Header.Get(KeyHeader), verify(reply.Header, replyText(to, reply.StatusCode, body))
}

func sign(header http.Header, key Key, text string) error {
	signer, err := key.Signer()
	if err != nil {
		return err
	}
	signature, err := signer.Sign([]byte(text))
	header.Set(KeyHeader, key.Public)
	header.Set(SignatureHeader, base64.StdEncoding.EncodeToString(signature))
	return err
}

func verify(header http.Header, text string) bool {
	verifier, noKey := note.NewVerifier(header.Get(KeyHeader))
	signature, noSignature := base64.StdEncoding.DecodeString(header.Get(SignatureHeader))
	return noKey == nil && noSignature == nil && verifier.Verify([]byte(text), signature)
}

// signNote makes a signed note of a format's name and one line of JSON.
func signNote(format string, value any, key Key) (string, error) {
	data, err := loosejson.Encode(value)
	if err != nil {
		return "", err
	}
	signer, err := key.Signer()
	if err != nil {
		return "", err
	}
	signed, err := note.Sign(&note.Note{Text: format + "\n" + string(data) + "\n"}, signer)
	return string(signed), err
}

func openNote(format, signed, public string, into any) error {
	verifier, err := note.NewVerifier(public)
	if err != nil {
		return errors.New("the console's key is not a public key; its machines page shows the right one")
	}
	opened, err := note.Open([]byte(signed), note.VerifierList(verifier))
	if err != nil {
		return errors.New("it is not signed by the console's key")
	}
	found, data, _ := strings.Cut(opened.Text, "\n")
	if found != format {
		return fmt.Errorf("it has the format %q, and this release reads %q here", found, format)
	}
	return loosejson.Decode([]byte(data), into)
}
