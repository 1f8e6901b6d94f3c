package store

import (
	"math/bits"

	"golang.org/x/mod/sumdb/tlog"
)

// peaks are the hashes of a tree's complete subtrees, the largest first, end to end.
// They are all that it takes to extend the tree and to know its root.
type peaks []byte

func (p peaks) last() (tlog.Hash, peaks) {
	rest := len(p) - tlog.HashSize
	return tlog.Hash(p[rest:]), p[:rest]
}

// with adds a leaf to a tree that has size leaves. It reuses p's memory.
func (p peaks) with(size int64, leaf tlog.Hash) peaks {
	for range bits.TrailingZeros64(^uint64(size)) { // each carry joins two subtrees of one height
		var left tlog.Hash
		left, p = p.last()
		leaf = tlog.NodeHash(left, leaf)
	}
	return append(p, leaf[:]...)
}

// root needs a tree that is not empty.
func (p peaks) root() tlog.Hash {
	root, rest := p.last()
	for len(rest) > 0 {
		var left tlog.Hash
		left, rest = rest.last()
		root = tlog.NodeHash(left, root)
	}
	return root
}
