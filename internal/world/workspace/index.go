package workspace

import (
	"bytes"
	"encoding/binary"
	"math"
	"path/filepath"
)

// An indexStamp is the start of an entry in git's index, as gitformat-index(5)
// has it. While a file still fits it, git does not read the file.
type indexStamp []byte

const (
	indexStampSize = 40

	changedAt, modifiedAt, deviceAt, inodeAt = 0, 8, 16, 20
	ownerAt, groupAt, sizeAt                 = 28, 32, 36
)

// fits compares what git compares by default.
func (i indexStamp) fits(s stamp) bool {
	has := func(at int, value int64) bool { return binary.BigEndian.Uint32(i[at:]) == uint32(value) }
	return has(changedAt, s.changed.Sec) && has(modifiedAt, s.modified.Sec) && has(modifiedAt+4, s.modified.Nsec) &&
		has(inodeAt, int64(s.inode)) && has(sizeAt, s.size)
}

func (i indexStamp) set(s stamp) {
	put := func(at int, value int64) { binary.BigEndian.PutUint32(i[at:], uint32(value)) }
	put(changedAt, s.changed.Sec)
	put(changedAt+4, s.changed.Nsec)
	put(modifiedAt, s.modified.Sec)
	put(modifiedAt+4, s.modified.Nsec)
	put(deviceAt, int64(s.device))
	put(inodeAt, int64(s.inode))
	put(ownerAt, int64(s.owner))
	put(groupAt, int64(s.group))
	put(sizeAt, s.size)
}

// restampIndex lets update change the stamps in a repository's index. A copy's
// files have new inodes, so the agent's first `git status` would read them all.
// An index that we can't parse stays as it is, which only costs that time.
func restampIndex(gitDir string, update func(name string, entry indexStamp)) error {
	file := filepath.Join(gitDir, "index")
	was, err := stampOf(file)
	if err != nil || !was.isRegular() {
		return nil
	}
	index, err := readRegular(file, math.MaxInt32)
	if err != nil {
		return err
	}
	hash := hashOfRepository(gitDir).hash()
	body := index[:max(0, len(index)-hash.Size())]
	if !eachIndexEntry(body, hash.Size(), update) {
		return nil
	}
	hash.Write(body)
	// Git doubts the stamps that are as new as the index, so that keeps its time.
	return replaceContent(file, hash.Sum(body), was)
}

// eachIndexEntry reports whether it understood all entries.
func eachIndexEntry(index []byte, idSize int, visit func(name string, entry indexStamp)) bool {
	const headerSize, extendedFlag = 12, 0x40
	if len(index) < headerSize || string(index[:7]) != "DIRC\x00\x00\x00" || index[7] < 2 || index[7] > 4 {
		return false
	}
	sharesPrefixes := index[7] == 4
	rest, name := index[headerSize:], ""
	for range binary.BigEndian.Uint32(index[8:]) {
		flagsAt := indexStampSize + idSize
		at := flagsAt + 2
		if len(rest) > at && rest[flagsAt]&extendedFlag != 0 {
			at += 2
		}
		if len(rest) <= at {
			return false
		}
		shared := 0
		if sharesPrefixes {
			dropped, size := offsetNumber(rest[at:])
			if size == 0 || dropped > len(name) {
				return false
			}
			shared = len(name) - dropped
			at += size
		}
		length := bytes.IndexByte(rest[at:], 0)
		if length < 0 {
			return false
		}
		name = name[:shared] + string(rest[at:at+length])
		visit(name, rest[:indexStampSize])
		end := at + length + 1
		if !sharesPrefixes {
			end = (end + 7) / 8 * 8
		}
		rest = rest[min(end, len(rest)):]
	}
	return true
}

// offsetNumber reads git's own kind of variable-length number. Its size is 0 if there is none.
func offsetNumber(data []byte) (value, size int) {
	for i, b := range data[:min(len(data), 4)] {
		value = value<<7 | int(b&0x7f)
		if b&0x80 == 0 {
			return value, i + 1
		}
		value++
	}
	return 0, 0
}
