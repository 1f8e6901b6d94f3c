package inside

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// An Owner is a user, by this process's own numbering. A container's user need not
// be ours, so a folder that both write is handed back and forth.
type Owner struct {
	UID, GID int
}

// OwnerOf is the owner of a file, or else this process's user.
func OwnerOf(path string) Owner {
	var stat syscall.Stat_t
	if syscall.Stat(path, &stat) != nil {
		return Owner{os.Geteuid(), os.Getegid()}
	}
	return Owner{int(stat.Uid), int(stat.Gid)}
}

// Give lets the owner read, write and remove all that this process's user has in
// some folders. Only root can really give a file away. Another user opens it to
// all, which is safe since these folders lie in one that only the operator can enter.
func (o Owner) Give(dirs []string) {
	if o.UID != os.Geteuid() {
		o.giveAll(dirs)
	}
}

func (o Owner) giveAll(dirs []string) {
	for _, dir := range dirs {
		// What can't be given shows when it is used.
		_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			if err == nil {
				o.giveOne(path, entry)
			}
			return nil
		})
	}
}

func (o Owner) giveOne(path string, entry fs.DirEntry) {
	if os.Geteuid() == 0 && os.Lchown(path, o.UID, o.GID) == nil {
		return
	}
	info, err := entry.Info()
	if err != nil || info.Mode().Type() == fs.ModeSymlink {
		return
	}
	mode := info.Mode().Perm() | 0o666
	if info.IsDir() || mode&0o100 != 0 {
		mode |= 0o111
	}
	_ = os.Chmod(path, mode) // it may be theirs already
}
