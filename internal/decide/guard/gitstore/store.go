// Package gitstore reads a repository's index, refs and commits without starting
// git. It answers only what it can prove: what is damaged, of a newer format or
// past a limit gives no answer.
package gitstore

import (
	"encoding/hex"
	"io"
	"path/filepath"
	"strings"

	"github.com/metaharness/metaharness/internal/base/gitdir"
	"github.com/metaharness/metaharness/internal/decide/guard"
)

const (
	maxFile      = 32 << 20 // of an index, or of packed refs
	bytesPerStep = 4 << 10
)

// A Store reads one repository.
type Store struct {
	gitdir.Repository

	site  *guard.Site
	spend func(steps int) bool
	packs []pack
}

// Open reads a repository that has been found. Its work counts against spend.
func Open(site *guard.Site, repository gitdir.Repository, spend func(steps int) bool) *Store {
	return &Store{Repository: repository, site: site, spend: spend}
}

// Holding opens the repository whose work tree holds a resolved path.
func Holding(site *guard.Site, path string, spend func(steps int) bool) (s *Store, found bool) {
	s = Open(site, gitdir.Repository{}, spend)
	disk := gitdir.Disk{
		Exists:  func(path string) bool { return spend(1) && site.Files.Exists(path) },
		Read:    func(path string) string { return string(s.read(path)) },
		Resolve: site.Files.Resolve,
	}
	s.Repository, found = disk.WorkTree(path)
	return s, found
}

// read gives nothing of a file that it can't give whole.
func (s *Store) read(path string) []byte {
	info, err := s.site.Files.Stat(path)
	if err != nil || info.Size() > maxFile || !s.site.Sees(path) || !s.spend(1+int(info.Size()/bytesPerStep)) {
		return nil
	}
	file, err := s.site.Files.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	data := make([]byte, info.Size())
	if _, err := io.ReadFull(file, data); err != nil {
		return nil
	}
	return data
}

// An ID names an object, by the bytes of its hash.
type ID string

func parseID(text string) (ID, bool) {
	raw, err := hex.DecodeString(strings.TrimSpace(text))
	return ID(raw), err == nil && (len(raw) == 20 || len(raw) == 32)
}

// Resolve follows HEAD, or a ref by its full name, to an object. It also gives the last ref on the way.
func (s *Store) Resolve(ref string) (id ID, last string, ok bool) {
	const maxLinks = 5
	for range maxLinks {
		if !filepath.IsLocal(ref) {
			break
		}
		dir := s.Common
		if ref == "HEAD" {
			dir = s.Own
		}
		text := string(s.read(filepath.Join(dir, ref)))
		if target, isLink := strings.CutPrefix(text, "ref: "); isLink {
			ref = strings.TrimSpace(target)
			continue
		}
		if text == "" {
			before, _, found := strings.Cut(string(s.read(filepath.Join(s.Common, "packed-refs"))), " "+ref+"\n")
			if found {
				text = before[strings.LastIndexByte(before, '\n')+1:]
			}
		}
		id, ok = parseID(text)
		return id, ref, ok
	}
	return "", "", false
}
