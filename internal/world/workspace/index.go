package workspace

import (
	"encoding/binary"
	"math"
	"path/filepath"

	"github.com/metaharness/metaharness/internal/base/gitdir"
)

// An indexStamp is a file's entry in git's index. While the file still fits it, git does not read the file.
type indexStamp struct{ gitdir.IndexEntry }

// fits compares what git compares by default.
func (i indexStamp) fits(s stamp) bool {
	has := func(at int, value int64) bool { return i.Field(at) == uint32(value) }
	return has(gitdir.ChangedAt, s.changed.Sec) &&
		has(gitdir.ModifiedAt, s.modified.Sec) && has(gitdir.ModifiedAt+4, s.modified.Nsec) &&
		has(gitdir.InodeAt, int64(s.inode)) && has(gitdir.SizeAt, s.size)
}

func (i indexStamp) set(s stamp) {
	put := func(at int, value int64) { binary.BigEndian.PutUint32(i.Stamp[at:], uint32(value)) }
	put(gitdir.ChangedAt, s.changed.Sec)
	put(gitdir.ChangedAt+4, s.changed.Nsec)
	put(gitdir.ModifiedAt, s.modified.Sec)
	put(gitdir.ModifiedAt+4, s.modified.Nsec)
	put(gitdir.DeviceAt, int64(s.device))
	put(gitdir.InodeAt, int64(s.inode))
	put(gitdir.OwnerAt, int64(s.owner))
	put(gitdir.GroupAt, int64(s.group))
	put(gitdir.SizeAt, s.size)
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
	understood := gitdir.ReadIndex(body, hash.Size(), func(e gitdir.IndexEntry) bool {
		update(string(e.Name), indexStamp{e})
		return true
	})
	if !understood {
		return nil
	}
	hash.Write(body)
	// Git doubts the stamps that are as new as the index, so that keeps its time.
	return replaceContent(file, hash.Sum(body), was)
}
