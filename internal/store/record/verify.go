package record

import (
	"bufio"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/store/linediff"
)

// Problem names the first file, and in a log the first line, that is not as the
// manifest has it. It is empty when the folder is whole.
func (m *Manifest) Problem() (string, error) {
	for _, entry := range m.Files {
		if problem, err := m.compare(entry); problem != "" || err != nil {
			return problem, err
		}
	}
	// A kill just after the sealing leaves the checkpoint.
	known := map[string]bool{".": true, ManifestName: true, checkpointName: true}
	for _, entry := range m.Files {
		for _, name := range realpath.Upward(entry.Name) {
			known[name] = true
		}
	}
	var problem string
	err := fs.WalkDir(os.DirFS(m.dir), ".", func(name string, _ fs.DirEntry, err error) error {
		if err == nil && !known[name] {
			problem = fmt.Sprintf("%s is an extra file, which the manifest does not list", name)
			return fs.SkipAll
		}
		return err
	})
	return problem, err
}

func (m *Manifest) compare(entry Entry) (problem string, err error) {
	path := filepath.Join(m.dir, entry.Name)
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() || !filepath.IsLocal(entry.Name) {
		return entry.Name + " is missing", nil
	}
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	whole := sha256.New()
	sums, size, torn, err := sumLines(io.TeeReader(f, whole))
	if err != nil || size == entry.Size && hex.EncodeToString(whole.Sum(nil)) == entry.SHA256 {
		return "", err
	}
	var written []uint32
	for sum := range slices.Chunk(entry.LineSums[:len(entry.LineSums)/4*4], 4) {
		written = append(written, binary.BigEndian.Uint32(sum))
	}
	if damage, named := linediff.First(written, sums, torn); named && written != nil {
		return fmt.Sprintf("%s: %s", entry.Name, damage), nil
	}
	return fmt.Sprintf("%s was changed: it has %d bytes with another digest, and the manifest lists %d", entry.Name, size, entry.Size), nil
}

func sumLines(r io.Reader) (sums []uint32, size int64, torn bool, err error) {
	var sum uint32
	for lines := bufio.NewReaderSize(r, 256<<10); ; {
		part, err := lines.ReadSlice('\n')
		sum, size, torn = crc32.Update(sum, crc32.IEEETable, part), size+int64(len(part)), torn || len(part) > 0
		switch {
		case err == nil:
			sums, sum, torn = append(sums, sum), 0, false
		case errors.Is(err, io.EOF) && torn:
			return append(sums, sum), size, true, nil
		case errors.Is(err, io.EOF):
			return sums, size, false, nil
		case !errors.Is(err, bufio.ErrBufferFull):
			return nil, 0, false, err
		}
	}
}
