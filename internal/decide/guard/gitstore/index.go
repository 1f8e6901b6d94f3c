package gitstore

import (
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"iter"
	"path/filepath"
	"strings"
	"time"
)

const (
	maxCompared = 2048    // files below one path
	maxHashed   = 1 << 20 // bytes of one file
)

// An entry is a file as git last saw it.
type entry struct {
	name     []byte // valid until the next entry
	modified time.Time
	size     uint32
	id       []byte
	plain    bool // a regular file, which git compares with the work tree
}

// entries reads an index of version 2, 3 or 4.
func entries(index []byte, idSize int) iter.Seq[entry] {
	const (
		header, statSize          = 12, 40
		assumeValid, extended     = 0x8000, 0x4000
		skipWorktree, regularFile = 0x4000, 0b1000
	)
	big := binary.BigEndian
	return func(yield func(entry) bool) {
		if len(index) < header || string(index[:4]) != "DIRC" || big.Uint32(index[4:]) > 4 {
			return
		}
		compressed, rest := big.Uint32(index[4:]) == 4, index[header:]
		var name []byte
		for range big.Uint32(index[8:]) {
			at := statSize + idSize + 2
			if len(rest) < at+2 {
				return
			}
			flags := big.Uint16(rest[at-2:])
			e := entry{
				modified: time.Unix(int64(big.Uint32(rest[8:])), int64(big.Uint32(rest[12:]))),
				size:     big.Uint32(rest[36:]), id: rest[statSize : at-2],
				plain: big.Uint32(rest[24:])>>12 == regularFile && flags&assumeValid == 0,
			}
			if flags&extended != 0 {
				e.plain = e.plain && big.Uint16(rest[at:])&skipWorktree == 0
				at += 2
			}
			dropped := int64(len(name))
			if compressed {
				var n int
				dropped, n = offsetNumber(rest[at:])
				at += n
			}
			length := bytes.IndexByte(rest[at:], 0)
			if length < 0 || dropped > int64(len(name)) {
				return
			}
			name = append(name[:len(name)-int(dropped)], rest[at:at+length]...)
			at += length + 1
			if !compressed {
				at = (at + 7) &^ 7
			}
			e.name, rest = name, rest[min(at, len(rest)):]
			if !yield(e) {
				return
			}
		}
	}
}

// offsetNumber reads git's own kind of varint, and says how many bytes it took.
func offsetNumber(data []byte) (number int64, length int) {
	for i, b := range data[:min(len(data), 8)] {
		number = number<<7 | int64(b&0x7f)
		if b&0x80 == 0 {
			return number, i + 1
		}
		number++
	}
	return 1 << 62, 0
}

// Edited finds a tracked file, at or below a path, whose content git has no copy of.
// Meant is asked about each, by its absolute path.
func (s *Store) Edited(path string, meant func(string) bool) (string, bool) {
	below := []byte(strings.TrimPrefix(strings.TrimPrefix(path, s.Top), "/"))
	idSize := sha1.Size
	if bytes.Contains(s.read(filepath.Join(s.Common, "config")), []byte("objectformat = sha256")) {
		idSize = sha256.Size
	}
	compared := 0
	for e := range entries(s.read(filepath.Join(s.Own, "index")), idSize) {
		rest, within := bytes.CutPrefix(e.name, below)
		if !within || !e.plain || len(below) > 0 && len(rest) > 0 && rest[0] != '/' {
			continue
		}
		compared++
		if compared > maxCompared || !s.spend(1) {
			break
		}
		if file := filepath.Join(s.Top, string(e.name)); meant(file) && s.differs(file, e) {
			return file, true
		}
	}
	return "", false
}

func (s *Store) differs(file string, e entry) bool {
	info, err := s.site.Files.Lstat(file)
	switch {
	case err != nil || !info.Mode().IsRegular():
		return false
	case uint32(info.Size()) != e.size && e.size != 0: // git writes 0 where it has yet to look
		return true
	case uint32(info.Size()) == e.size && info.ModTime().Equal(e.modified), info.Size() > maxHashed:
		return false
	}
	content := s.read(file)
	hash := sha1.New()
	if len(e.id) == sha256.Size {
		hash = sha256.New()
	}
	hash.Write(fmt.Appendf(nil, "blob %d\x00%s", len(content), content))
	return content != nil && !bytes.Equal(hash.Sum(nil), e.id)
}
