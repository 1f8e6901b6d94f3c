package journal

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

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

func (c checkpoint) sign(key *privateKey) ([]byte, error) {
	return key.sign(fmt.Sprintf(checkpointForm, c.size, c.root, c.length))
}

// errNewer marks what a later release wrote, which must not be taken for damage.
var errNewer = errors.New("upgrade metaharness")

func newerFormat(found, known string) error {
	return fmt.Errorf("it has the format %q, and this release reads %q; %w", found, known, errNewer)
}

// parseCheckpoint reads a checkpoint without verifying its signature.
func parseCheckpoint(text string) (c checkpoint, err error) {
	tag, _, _ := strings.Cut(text, "\n")
	if tag != Format && strings.HasPrefix(tag, "metaharness.journal/") {
		return c, newerFormat(tag, Format)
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

func openCheckpoint(signed []byte, key publicKey) (checkpoint, error) {
	text, err := key.open(signed)
	if err != nil {
		return checkpoint{}, err
	}
	return parseCheckpoint(text)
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
