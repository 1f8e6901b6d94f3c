package journal

import (
	"io"
	"os"

	"golang.org/x/mod/sumdb/tlog"
)

// A hashFile is tlog's stored hashes, one after another. It remembers the few
// that the next append will ask for again.
type hashFile struct {
	*os.File
	recent map[int64]tlog.Hash
	length int64 // when the lock was taken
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

// trusted reports whether an append can go by what is remembered. If not, the
// file is held against the signed root again.
func (f *hashFile) trusted(size int64) bool {
	const mostRemembered = 512
	return len(f.recent) <= mostRemembered && f.length >= tlog.StoredHashCount(size)*tlog.HashSize
}

// add stores the hashes of record n, and returns the new root.
func (f *hashFile) add(n int64, leaf tlog.Hash) (tlog.Hash, error) {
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
		t = t.with(int64(n), leaf)
	}
	return t
}

// with adds record n.
func (t tree) with(n int64, leaf tlog.Hash) tree {
	hashes, _ := tlog.StoredHashesForRecordHash(n, leaf, t) // reading t can't fail
	return append(t, hashes...)
}

func (t tree) bytes() []byte {
	data := make([]byte, 0, len(t)*tlog.HashSize)
	for _, hash := range t {
		data = append(data, hash[:]...)
	}
	return data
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

// signedLeaves finds the leaves that lead to the signed root: those of the lines
// that are there, or else the stored ones. Where those are cut short, the lines stand in.
func (c checkpoint) signedLeaves(there *scan, storedHashes []byte) (leaves []tlog.Hash, known bool) {
	if c.covers(there.hashes) {
		return there.leaves()[:c.size], true
	}
	for n := range c.size {
		switch at := tlog.StoredHashIndex(0, n) * tlog.HashSize; {
		case at+tlog.HashSize <= int64(len(storedHashes)):
			leaves = append(leaves, tlog.Hash(storedHashes[at:at+tlog.HashSize]))
		case n < there.lines:
			leaves = append(leaves, there.leaf(n))
		default:
			return nil, false
		}
	}
	return leaves, c.covers(newTree(leaves))
}
