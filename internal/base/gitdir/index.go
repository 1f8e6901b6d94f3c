package gitdir

import (
	"bytes"
	"encoding/binary"
)

// An IndexEntry is a file as git last saw it. Its parts are the index's own bytes, but for the name,
// which is valid until the next entry.
type IndexEntry struct {
	Name, ID []byte
	// Stamp is what stat said of the file, as gitformat-index(5) has it.
	Stamp []byte
	// Unwatched says that git was told not to compare the file with the work tree.
	Unwatched bool
}

// Where the fields of [IndexEntry.Stamp] begin. Each has 4 bytes, and a time has two.
const (
	ChangedAt, ModifiedAt, DeviceAt, InodeAt = 0, 8, 16, 20
	ModeAt, OwnerAt, GroupAt, SizeAt         = 24, 28, 32, 36
)

// Field reads a field of the stamp.
func (e IndexEntry) Field(at int) uint32 { return binary.BigEndian.Uint32(e.Stamp[at:]) }

// ReadIndex visits the entries of an index of version 2, 3 or 4 until visit says no.
// It reports whether it understood and visited them all.
func ReadIndex(index []byte, idSize int, visit func(IndexEntry) bool) bool {
	const (
		headerSize, stampSize               = 12, 40
		assumeValid, extended, skipWorktree = 0x80, 0x40, 0x40
	)
	if len(index) < headerSize || string(index[:7]) != "DIRC\x00\x00\x00" || index[7] < 2 || index[7] > 4 {
		return false
	}
	sharesPrefixes, rest := index[7] == 4, index[headerSize:]
	var e IndexEntry
	for range binary.BigEndian.Uint32(index[8:]) {
		flagsAt := stampSize + idSize
		at := flagsAt + 2
		if len(rest) < at+2 {
			return false
		}
		e.Stamp, e.ID, e.Unwatched = rest[:stampSize], rest[stampSize:flagsAt], rest[flagsAt]&assumeValid != 0
		if rest[flagsAt]&extended != 0 {
			e.Unwatched = e.Unwatched || rest[at]&skipWorktree != 0
			at += 2
		}
		dropped := int64(len(e.Name))
		if sharesPrefixes {
			var size int
			dropped, size = OffsetNumber(rest[at:])
			at += size
		}
		length := bytes.IndexByte(rest[at:], 0)
		if length < 0 || dropped > int64(len(e.Name)) {
			return false
		}
		e.Name = append(e.Name[:len(e.Name)-int(dropped)], rest[at:at+length]...)
		if !visit(e) {
			return false
		}
		end := at + length + 1
		if !sharesPrefixes {
			end = (end + 7) / 8 * 8
		}
		rest = rest[min(end, len(rest)):]
	}
	return true
}

// OffsetNumber reads git's own kind of varint, and says how many bytes it took.
// Where there is none, the number is too large to use.
func OffsetNumber(data []byte) (number int64, length int) {
	for i, b := range data[:min(len(data), 8)] {
		number = number<<7 | int64(b&0x7f)
		if b&0x80 == 0 {
			return number, i + 1
		}
		number++
	}
	return 1 << 62, 0
}
