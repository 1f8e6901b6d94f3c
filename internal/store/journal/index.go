package journal

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/mod/sumdb/tlog"
)

const indexFormat = "metaharness.journal-index/1"

// An index lists every closed segment and every loss. Each rotation signs it anew.
type index struct {
	Segments []segment `json:"segments"`
	Losses   []Loss    `json:"losses"`
}

// A segment is how one was found when it was closed, or when it was last found damaged.
type segment struct {
	Number int       `json:"number"`
	Closed time.Time `json:"closed"`
	Newest time.Time `json:"newest_entry"`
	Key    string    `json:"key"` // that signed its checkpoint

	SignedSize int64     `json:"signed_size"`
	SignedRoot tlog.Hash `json:"signed_root"`
	Found      contents  `json:"found"`
	// Unproven are the lines that can't be shown to be signed ones.
	Unproven spans `json:"unproven,omitempty"`

	Files  keptFiles `json:"files"`
	Pruned bool      `json:"pruned,omitzero"`
}

// keptFiles are the digests of what a closed segment keeps even when it is pruned.
type keptFiles struct {
	Checkpoint string `json:"checkpoint"`
	PublicKey  string `json:"key.pub"`
}

func (k keptFiles) changed(now keptFiles) (problem string) {
	switch {
	case k.Checkpoint != now.Checkpoint:
		return "its " + checkpointName + " was changed or removed"
	case k.PublicKey != now.PublicKey:
		return "its " + publicKeyName + " was changed or removed"
	}
	return ""
}

func (s segment) signed() checkpoint { return checkpoint{size: s.SignedSize, root: s.SignedRoot} }

func (s segment) proven() int64 { return s.Found.Lines - s.Unproven.count() }

func (x index) find(number int) (s segment, listed bool) {
	byNumber := func(s segment, number int) int { return s.Number - number }
	i, listed := slices.BinarySearchFunc(x.Segments, number, byNumber)
	if !listed {
		return segment{}, false
	}
	return x.Segments[i], true
}

func (x index) hasLoss(number int) bool {
	return slices.ContainsFunc(x.Losses, func(l Loss) bool { return l.Segment == number })
}

// sign makes a signed note of the format's name and one line of JSON.
func (x index) sign(key *privateKey) ([]byte, error) {
	data, err := json.Marshal(x, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return nil, err
	}
	return key.sign(indexFormat + "\n" + string(data) + "\n")
}

func openIndex(signed []byte, key publicKey) (index, error) {
	text, err := key.open(signed)
	if err != nil {
		return index{}, err
	}
	return parseIndex(text)
}

// parseIndex reads an index without verifying its signature.
func parseIndex(text string) (index, error) {
	tag, rest, _ := strings.Cut(text, "\n")
	if tag != indexFormat && strings.HasPrefix(tag, "metaharness.journal-index/") {
		return index{}, newerFormat(tag, indexFormat)
	}
	data, _, _ := strings.Cut(rest, "\n")
	var x index
	if tag != indexFormat || json.Unmarshal([]byte(data), &x) != nil {
		return index{}, errors.New("it is not an index")
	}
	return x, nil
}
