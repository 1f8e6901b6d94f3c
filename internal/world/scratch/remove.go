package scratch

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"sync"

	"golang.org/x/sys/unix"
)

// Remove deletes a tree, with the read-only folders that Go's module cache
// leaves in a home.
func Remove(root string) error {
	removeFolder(unix.AT_FDCWD, root, make(chan struct{}, min(2*runtime.GOMAXPROCS(0), 16)))
	if os.RemoveAll(root) == nil {
		return nil
	}
	// What stays unwritable shows in the error of the second try.
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(root)
}

// removeFolder removes what it can, several folders at once, and follows no link.
// Each goroutine that it starts holds a place in busy.
func removeFolder(parent int, name string, busy chan struct{}) {
	fd, err := unix.Openat(parent, name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	folder := os.NewFile(uintptr(fd), name)
	defer folder.Close()
	names, _ := folder.Readdirnames(0)
	var others sync.WaitGroup
	for _, name := range names {
		if unix.Unlinkat(fd, name, 0) == nil {
			continue
		}
		select {
		case busy <- struct{}{}:
			others.Go(func() {
				removeFolder(fd, name, busy)
				<-busy
			})
		default:
			removeFolder(fd, name, busy)
		}
	}
	others.Wait()
	_ = unix.Unlinkat(parent, name, unix.AT_REMOVEDIR)
}
