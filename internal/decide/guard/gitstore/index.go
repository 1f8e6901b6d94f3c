package gitstore

import (
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/metaharness/metaharness/internal/base/gitdir"
)

const (
	maxCompared = 2048    // files below one path
	maxHashed   = 1 << 20 // bytes of one file
)

// Edited finds a tracked file, at or below a path, whose content git has no copy of.
// Meant is asked about each, by its absolute path.
func (s *Store) Edited(path string, meant func(string) bool) (string, bool) {
	below := []byte(strings.TrimPrefix(strings.TrimPrefix(path, s.Top), "/"))
	idSize := sha1.Size
	if bytes.Contains(s.read(filepath.Join(s.Common, "config")), []byte("objectformat = sha256")) {
		idSize = sha256.Size
	}
	compared, edited := 0, ""
	gitdir.ReadIndex(s.read(filepath.Join(s.Own, "index")), idSize, func(e gitdir.IndexEntry) (goOn bool) {
		const regularFile = 0b1000
		rest, within := bytes.CutPrefix(e.Name, below)
		within = within && (len(below) == 0 || len(rest) == 0 || rest[0] == '/')
		if !within || e.Unwatched || e.Field(gitdir.ModeAt)>>12 != regularFile {
			return true
		}
		compared++
		if compared > maxCompared || !s.spend(1) {
			return false
		}
		if file := filepath.Join(s.Top, string(e.Name)); meant(file) && s.differs(file, e) {
			edited = file
		}
		return edited == ""
	})
	return edited, edited != ""
}

func (s *Store) differs(file string, e gitdir.IndexEntry) bool {
	size := e.Field(gitdir.SizeAt)
	modified := time.Unix(int64(e.Field(gitdir.ModifiedAt)), int64(e.Field(gitdir.ModifiedAt+4)))
	info, err := s.site.Files.Lstat(file)
	switch {
	case err != nil || !info.Mode().IsRegular():
		return false
	case uint32(info.Size()) != size && size != 0: // git writes 0 where it has yet to look
		return true
	case uint32(info.Size()) == size && info.ModTime().Equal(modified), info.Size() > maxHashed:
		return false
	}
	content := s.read(file)
	hash := sha1.New()
	if len(e.ID) == sha256.Size {
		hash = sha256.New()
	}
	hash.Write(fmt.Appendf(nil, "blob %d\x00%s", len(content), content))
	return content != nil && !bytes.Equal(hash.Sum(nil), e.ID)
}
