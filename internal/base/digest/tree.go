package digest

import (
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// OfTree covers a file, or a folder's names, contents, links and
// executable bits. It leaves out .git, which changes with every fetch,
// and what skips takes by its relative path. That may be nil.
func OfTree(root string, skips func(name string) bool) (string, error) {
	digest := sha256.New()
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return skipUnreadable(path == root, err)
		}
		if entry.Name() == ".git" && entry.IsDir() {
			return fs.SkipDir
		}
		if skips != nil && skips(strings.TrimPrefix(path[len(root):], "/")) {
			return nil
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		target, _ := os.Readlink(path) // empty for what is no link
		fmt.Fprintf(digest, "%q %v %q\n", path[len(root):], info.Mode()&(fs.ModeType|0o100), target)
		if !info.Mode().IsRegular() {
			return nil
		}
		f, err := os.Open(path)
		if err != nil {
			return skipUnreadable(path == root, err)
		}
		defer f.Close()
		fmt.Fprintln(digest, info.Size())
		_, err = io.Copy(digest, f)
		return err
	})
	return fmt.Sprintf("%x", digest.Sum(nil)), err
}

// skipUnreadable leaves out what a run's own copy of a workspace does.
func skipUnreadable(isRoot bool, err error) error {
	if os.IsPermission(err) && !isRoot {
		return nil
	}
	return err
}
