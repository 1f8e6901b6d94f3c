package gitstore

import (
	"encoding/binary"
	"io"
	"path/filepath"
	"sort"
	"strings"

	"github.com/metaharness/metaharness/internal/base/gitdir"
)

const (
	maxPacks  = 64
	maxDeltas = 64
)

type randomFile interface {
	io.ReaderAt
	io.Closer
}

// A pack is a file of objects, and its index of version 2.
type pack struct{ index, data randomFile }

func (s *Store) openPacks() []pack {
	dir := filepath.Join(s.Common, "objects", "pack")
	if s.packs != nil || !s.site.Sees(dir) {
		return s.packs
	}
	s.packs = []pack{}
	for _, file := range s.site.Files.List(dir, 4*maxPacks) {
		name, isIndex := strings.CutSuffix(filepath.Join(dir, file.Name()), ".idx")
		if !isIndex || len(s.packs) == maxPacks || !s.spend(4) {
			continue
		}
		p := pack{s.openRandom(name + ".idx"), s.openRandom(name + ".pack")}
		if p.index != nil && p.data != nil && string(readAt(p.index, 0, 8)) == "\xfftOc\x00\x00\x00\x02" {
			s.packs = append(s.packs, p)
		} else {
			p.close()
		}
	}
	return s.packs
}

func (s *Store) openRandom(path string) randomFile {
	file, err := s.site.Files.Open(path)
	if err != nil {
		return nil
	}
	random, ok := file.(randomFile)
	if !ok {
		file.Close()
	}
	return random
}

func (s *Store) closePacks() {
	for _, p := range s.packs {
		p.close()
	}
	s.packs = nil
}

func (p pack) close() {
	for _, file := range []randomFile{p.index, p.data} {
		if file != nil {
			file.Close()
		}
	}
}

// readAt gives zeros for what can't be read, and they name no object.
func readAt(file io.ReaderAt, offset int64, length int) []byte {
	data := make([]byte, length)
	_, _ = file.ReadAt(data, offset)
	return data
}

// find gives an object's offset in the pack.
func (p pack) find(id ID) (int64, bool) {
	const fanOut, names, isLarge = 8, 8 + 256*4, 1 << 31
	number := func(at int64) int64 { return int64(binary.BigEndian.Uint32(readAt(p.index, at, 4))) }
	size := int64(len(id))
	nameOf := func(i int64) ID { return ID(readAt(p.index, names+i*size, len(id))) }
	var first int64
	if id[0] > 0 {
		first = number(fanOut + 4*int64(id[0]-1))
	}
	end := number(fanOut + 4*int64(id[0]))
	i := first + int64(sort.Search(int(end-first), func(i int) bool { return nameOf(first+int64(i)) >= id }))
	if i >= end || nameOf(i) != id {
		return 0, false
	}
	count := number(names - 4)
	offsets := names + count*(size+4)
	offset := number(offsets + 4*i)
	if offset >= isLarge {
		offset = int64(binary.BigEndian.Uint64(readAt(p.index, offsets+4*count+8*(offset-isLarge), 8)))
	}
	return offset, offset > 0
}

func (s *Store) unpack(p pack, offset int64, idSize, depth int) []byte {
	const offsetDelta, namedDelta = 6, 7
	head := readAt(p.data, offset, 64)
	_, length := binary.Uvarint(head)
	if length <= 0 || depth > maxDeltas {
		return nil
	}
	content := func(skipped int) []byte {
		return s.inflate(io.NewSectionReader(p.data, offset+int64(length+skipped), 2*maxObject))
	}
	switch head[0] >> 4 & 7 {
	case offsetDelta:
		back, n := gitdir.OffsetNumber(head[length:])
		return patched(s.unpack(p, offset-back, idSize, depth+1), content(n))
	case namedDelta:
		return patched(s.object(ID(head[length:length+idSize]), depth+1), content(idSize))
	}
	return content(0)
}

// patched applies a delta: two sizes, and then orders to copy from the base or to insert.
func patched(base, delta []byte) (result []byte) {
	for range 2 {
		_, n := binary.Uvarint(delta)
		delta = delta[max(n, 0):]
	}
	for len(delta) > 0 && len(result) < maxObject {
		order := delta[0]
		delta = delta[1:]
		if order < 0x80 {
			n := min(int(order), len(delta))
			result, delta = append(result, delta[:n]...), delta[n:]
			continue
		}
		var operands [8]byte // four of the offset, three of the size
		for bit := range 7 {
			if order>>bit&1 == 1 && len(delta) > 0 {
				operands[bit], delta = delta[0], delta[1:]
			}
		}
		from, size := int64(binary.LittleEndian.Uint32(operands[:])), int64(binary.LittleEndian.Uint32(operands[4:]))
		if size == 0 {
			size = 1 << 16
		}
		if from+size > int64(len(base)) {
			return nil
		}
		result = append(result, base[from:from+size]...)
	}
	return result
}
