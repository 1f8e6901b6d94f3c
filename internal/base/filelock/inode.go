package filelock

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// isFile reports whether the MAJOR:MINOR:INODE that the process has locked is that file.
func isFile(id string, pid int, file os.FileInfo) bool {
	stat, ok := file.Sys().(*syscall.Stat_t)
	if !ok || !strings.HasSuffix(id, fmt.Sprintf(":%d", stat.Ino)) {
		return false
	}
	device := uint64(stat.Dev) //nolint:unconvert // it is narrower on macOS
	if strings.HasPrefix(id, fmt.Sprintf("%02x:%02x:", unix.Major(device), unix.Minor(device))) {
		return true
	}
	// Btrfs and overlayfs give a file another device than its lock.
	descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
	return slices.ContainsFunc(descriptors, func(descriptor string) bool {
		open, err := os.Stat(descriptor)
		return err == nil && os.SameFile(open, file)
	})
}
