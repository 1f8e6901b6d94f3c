package gitstore

import (
	"bytes"
	"compress/zlib"
	"encoding/hex"
	"io"
	"path/filepath"
	"strings"
)

const (
	maxCommits = 1000    // read for one question
	maxObject  = 1 << 18 // bytes of a commit
)

// Reaches reports whether a commit is known to be in the history of one of the tips.
func (s *Store) Reaches(tips []ID, commit ID) bool {
	defer s.closePacks()
	seen := map[ID]bool{}
	for queue := tips; len(queue) > 0 && len(seen) < maxCommits; queue = queue[1:] {
		id := queue[0]
		if id == commit {
			return true
		}
		if !seen[id] {
			seen[id] = true
			queue = append(queue, s.parents(id)...)
		}
	}
	return false
}

func (s *Store) parents(id ID) (parents []ID) {
	header, _, _ := strings.Cut(string(s.object(id, 0)), "\nauthor ")
	for line := range strings.Lines(header) {
		if text, isParent := strings.CutPrefix(line, "parent "); isParent {
			if parent, ok := parseID(text); ok {
				parents = append(parents, parent)
			}
		}
	}
	return parents
}

// object gives an object's content. Depth counts the deltas that have led to it.
func (s *Store) object(id ID, depth int) []byte {
	name := hex.EncodeToString([]byte(id))
	if loose := s.read(filepath.Join(s.Common, "objects", name[:2], name[2:])); loose != nil {
		_, content, _ := bytes.Cut(s.inflate(bytes.NewReader(loose)), []byte{0})
		return content
	}
	for _, p := range s.openPacks() {
		if offset, ok := p.find(id); ok && s.spend(1) {
			return s.unpack(p, offset, len(id), depth)
		}
	}
	return nil
}

func (s *Store) inflate(compressed io.Reader) []byte {
	r, err := zlib.NewReader(compressed)
	if err != nil {
		return nil
	}
	data, err := io.ReadAll(io.LimitReader(r, maxObject))
	if err != nil || !s.spend(4+len(data)/bytesPerStep) {
		return nil
	}
	return data
}
