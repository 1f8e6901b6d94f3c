package workspace

import (
	"bufio"
	"bytes"
	"compress/zlib"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"hash/crc32"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
)

// An objectFormat is the hash by which a repository names its objects.
type objectFormat string

const (
	sha1Format   objectFormat = "sha1"
	sha256Format objectFormat = "sha256"
)

func (f objectFormat) hash() hash.Hash {
	if f == sha256Format {
		return sha256.New()
	}
	return sha1.New()
}

// A pack writes blobs into a git directory as one file, in the format of
// gitformat-pack(5). Git's own ways take a file for each blob, or several times as long.
type pack struct {
	format objectFormat

	mu     sync.Mutex
	file   *os.File
	out    *bufio.Writer
	size   uint64
	places map[string]placeInPack // by the blob's hash
}

type placeInPack struct {
	offset uint64
	crc    uint32
}

const packHeaderSize = 12

// A packer holds what one call of add needs.
type packer struct {
	entry          bytes.Buffer
	stored, packed *zlib.Writer
}

var packers = sync.Pool{New: func() any {
	// The levels are valid.
	stored, _ := zlib.NewWriterLevel(nil, zlib.NoCompression)
	packed, _ := zlib.NewWriterLevel(nil, zlib.BestSpeed)
	return &packer{stored: stored, packed: packed}
}}

// writePack stores the blobs that fill adds.
func writePack(gitDir string, format objectFormat, fill func(*pack) error) error {
	file, err := os.CreateTemp(filepath.Join(gitDir, "objects", "pack"), "tmp_pack_")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	if _, err := file.Seek(packHeaderSize, io.SeekStart); err != nil {
		return err
	}
	p := &pack{format: format, file: file, size: packHeaderSize, places: map[string]placeInPack{}}
	p.out = bufio.NewWriterSize(file, 1<<20)
	if err := fill(p); err != nil || len(p.places) == 0 {
		return err
	}
	return p.finish()
}

// add returns the blob's id. Several may call it at once.
func (p *pack) add(content []byte) (string, error) {
	hash := p.format.hash()
	fmt.Fprintf(hash, "blob %d\x00", len(content))
	hash.Write(content)
	id := hash.Sum(nil)

	packer := packers.Get().(*packer)
	defer packers.Put(packer)
	entry, err := packer.encode(content)
	if err != nil {
		return "", err
	}
	crc := crc32.ChecksumIEEE(entry)

	p.mu.Lock()
	defer p.mu.Unlock()
	if _, has := p.places[string(id)]; !has {
		p.places[string(id)] = placeInPack{p.size, crc}
		p.size += uint64(len(entry))
		_, err = p.out.Write(entry)
	}
	return hex.EncodeToString(id), err
}

func (p *packer) encode(content []byte) ([]byte, error) {
	const blobType, more = 3 << 4, 0x80
	p.entry.Reset()
	size := uint64(len(content))
	if size < 16 {
		p.entry.WriteByte(blobType | byte(size))
	} else {
		p.entry.Write(binary.AppendUvarint([]byte{more | blobType | byte(size&15)}, size>>4))
	}
	deflate := p.stored
	if size > 16*smallFile { // it may be mostly holes
		deflate = p.packed
	}
	deflate.Reset(&p.entry)
	_, err := deflate.Write(content)
	err = errors.Join(err, deflate.Close())
	return p.entry.Bytes(), err
}

func (p *pack) finish() error {
	header := binary.BigEndian.AppendUint32([]byte("PACK\x00\x00\x00\x02"), uint32(len(p.places)))
	_, err := p.file.WriteAt(header, 0)
	if err := errors.Join(err, p.out.Flush()); err != nil {
		return err
	}
	hash := p.format.hash()
	if _, err := io.Copy(hash, io.NewSectionReader(p.file, 0, int64(p.size))); err != nil {
		return err
	}
	sum := hash.Sum(nil)
	if _, err := p.file.Write(sum); err != nil {
		return err
	}
	name := filepath.Join(filepath.Dir(p.file.Name()), fmt.Sprintf("pack-%x", sum))
	return errors.Join(
		p.file.Chmod(0o644), os.Rename(p.file.Name(), name+".pack"), os.WriteFile(name+".idx", p.index(sum), 0o644),
	)
}

// index is the pack's table of contents, in version 2.
func (p *pack) index(packSum []byte) []byte {
	const isLarge = 1 << 31
	ids := slices.Sorted(maps.Keys(p.places))
	out := []byte("\xfftOc\x00\x00\x00\x02")
	count := 0
	for firstByte := range 256 {
		for count < len(ids) && int(ids[count][0]) == firstByte {
			count++
		}
		out = binary.BigEndian.AppendUint32(out, uint32(count))
	}
	var crcs, offsets, largeOffsets []byte
	for _, id := range ids {
		place := p.places[id]
		out = append(out, id...)
		crcs = binary.BigEndian.AppendUint32(crcs, place.crc)
		if place.offset < isLarge {
			offsets = binary.BigEndian.AppendUint32(offsets, uint32(place.offset))
		} else {
			offsets = binary.BigEndian.AppendUint32(offsets, isLarge|uint32(len(largeOffsets)/8))
			largeOffsets = binary.BigEndian.AppendUint64(largeOffsets, place.offset)
		}
	}
	out = slices.Concat(out, crcs, offsets, largeOffsets, packSum)
	hash := p.format.hash()
	hash.Write(out)
	return hash.Sum(out)
}
