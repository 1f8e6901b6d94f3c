package workspace

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// A handle is an open file or folder, on which each operation is one system call.
// An os.File adds several for the poller, which tells in a tree of small files.
type handle struct {
	fd           int
	folder, name string // for errors
}

// anywhere is the folder in which a whole path is opened.
var anywhere = handle{fd: unix.AT_FDCWD}

func (h handle) path() string { return filepath.Join(h.folder, h.name) }

// call repeats a system call that a signal interrupted. An error names the handle's file, or its entry.
func (h handle) call(op, entry string, syscall func() error) error {
	for {
		if err := syscall(); err == nil {
			return nil
		} else if !errors.Is(err, unix.EINTR) {
			return &fs.PathError{Op: op, Path: filepath.Join(h.path(), entry), Err: err}
		}
	}
}

// open follows no link at name.
func (h handle) open(name string, flags int, perm fs.FileMode) (handle, error) {
	opened := handle{folder: h.name, name: name}
	err := h.call("open", name, func() (err error) {
		opened.fd, err = unix.Openat(h.fd, name, flags|unix.O_CLOEXEC|unix.O_NOFOLLOW, uint32(perm))
		return err
	})
	return opened, err
}

func openFolder(path string) (handle, error) {
	return anywhere.open(path, unix.O_RDONLY|unix.O_DIRECTORY, 0)
}

// openRegular opens a regular file. A link or a pipe in its place counts as no file.
func (h handle) openRegular(name string) (handle, stamp, error) {
	file, err := h.open(name, unix.O_RDONLY|unix.O_NONBLOCK, 0)
	if err == nil {
		var stat unix.Stat_t
		err = file.call("fstat", "", func() error { return unix.Fstat(file.fd, &stat) })
		if is := stampFrom(&stat); err == nil && is.isRegular() {
			return file, is, nil
		}
		err = errors.Join(err, file.close())
	}
	if err == nil || errors.Is(err, unix.ELOOP) || errors.Is(err, unix.ENXIO) {
		err = &fs.PathError{Op: "open", Path: file.path(), Err: fs.ErrNotExist}
	}
	return handle{}, stamp{}, err
}

func (h handle) close() error { return os.NewSyscallError("close", unix.Close(h.fd)) }

func (h handle) stampOf(name string) (stamp, error) {
	var stat unix.Stat_t
	err := h.call("lstat", name, func() error { return unix.Fstatat(h.fd, name, &stat, unix.AT_SYMLINK_NOFOLLOW) })
	return stampFrom(&stat), err
}

func (h handle) setTime(name string, modified unix.Timespec) error {
	times := []unix.Timespec{modified, modified}
	return h.call("utimes", name, func() error { return unix.UtimesNanoAt(h.fd, name, times, 0) })
}

// readInto fills buffer, or as much of it as the file has.
func (h handle) readInto(buffer []byte) ([]byte, error) {
	filled := 0
	for filled < len(buffer) {
		var n int
		err := h.call("read", "", func() (err error) {
			n, err = unix.Read(h.fd, buffer[filled:])
			return err
		})
		if err != nil || n == 0 {
			return buffer[:filled], err
		}
		filled += n
	}
	return buffer, nil
}

func (h handle) write(content []byte) error {
	for len(content) > 0 {
		var n int
		err := h.call("write", "", func() (err error) {
			n, err = unix.Write(h.fd, content)
			return err
		})
		if err != nil {
			return err
		}
		content = content[n:]
	}
	return nil
}

// asFile returns an os.File of its own for the same open file.
func (h handle) asFile() (*os.File, error) {
	fd, err := unix.FcntlInt(uintptr(h.fd), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, os.NewSyscallError("fcntl", err)
	}
	return os.NewFile(uintptr(fd), h.path()), nil
}

// copyFrom is [copyData].
func (h handle) copyFrom(source handle) error {
	from, err := source.asFile()
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := h.asFile()
	if err != nil {
		return err
	}
	return errors.Join(copyData(to, from), to.Close())
}
