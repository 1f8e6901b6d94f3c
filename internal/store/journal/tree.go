package journal

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"os"

	"golang.org/x/mod/sumdb/tlog"
)

// A hashFile is tlog's stored hashes, one after another. It remembers the few
// that the next append will ask for again.
type hashFile struct {
	*os.File
	recent map[int64]tlog.Hash
}

func (f *hashFile) ReadHashes(indexes []int64) ([]tlog.Hash, error) {
	hashes := make([]tlog.Hash, len(indexes))
	for i, index := range indexes {
		var known bool
		if hashes[i], known = f.recent[index]; !known {
			if _, err := f.ReadAt(hashes[i][:], index*tlog.HashSize); err != nil {
				return nil, err
			}
			f.recent[index] = hashes[i]
		}
	}
	return hashes, nil
}

// add stores the hashes of record n, and returns the new root.
func (f *hashFile) add(n int64, leaf tlog.Hash) (tlog.Hash, error) {
	const mostRemembered = 512
	if len(f.recent) > mostRemembered {
		clear(f.recent)
	}
	hashes, err := tlog.StoredHashesForRecordHash(n, leaf, f)
	if err != nil {
		return tlog.Hash{}, err
	}
	first := tlog.StoredHashCount(n)
	var data []byte
	for i, hash := range hashes {
		f.recent[first+int64(i)], data = hash, append(data, hash[:]...)
	}
	if _, err := f.WriteAt(data, first*tlog.HashSize); err != nil {
		return tlog.Hash{}, err
	}
	return tlog.TreeHash(n+1, f)
}

// A tree holds its stored hashes in memory.
type tree []tlog.Hash

func newTree(leaves []tlog.Hash) tree {
	t := make(tree, 0, 2*len(leaves))
	for n, leaf := range leaves {
		hashes, _ := tlog.StoredHashesForRecordHash(int64(n), leaf, t) // reading t can't fail
		t = append(t, hashes...)
	}
	return t
}

func (t tree) ReadHashes(indexes []int64) ([]tlog.Hash, error) {
	hashes := make([]tlog.Hash, len(indexes))
	for i, index := range indexes {
		if index >= int64(len(t)) {
			return nil, io.ErrUnexpectedEOF
		}
		hashes[i] = t[index]
	}
	return hashes, nil
}

func (c checkpoint) covers(hashes tlog.HashReader) bool {
	root, err := tlog.TreeHash(c.size, hashes)
	return err == nil && root == c.root
}

// hashLines returns each line's leaf. Torn says that the last has no end.
func hashLines(r io.Reader) (leaves []tlog.Hash, torn bool, err error) {
	for lines := bufio.NewReaderSize(r, 1<<20); ; {
		line, err := lines.ReadBytes('\n')
		if len(line) > 0 {
			leaves = append(leaves, tlog.RecordHash(bytes.TrimSuffix(line, []byte("\n"))))
		}
		if errors.Is(err, io.EOF) {
			return leaves, len(line) > 0, nil
		}
		if err != nil {
			return nil, false, err
		}
	}
}
