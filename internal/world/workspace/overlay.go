package workspace

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/metaharness/metaharness/internal/base/realpath"
)

// Overlay copies the folder from over the folder to, and follows no link in
// either: whatever is in the way of a file or a folder is removed. What can't be read is left out.
//
// Unless asNew, from is a workspace that moves: its files keep their times, by
// which make and its like decide what to build, and their paths follow it.
func Overlay(ctx context.Context, from, to string, asNew bool) error {
	return overlay(ctx, from, to, asNew, func(string) bool { return true })
}

func overlay(ctx context.Context, from, to string, asNew bool, wanted func(name string) bool) error {
	var mu sync.Mutex
	var pending []string
	paths := newMove(from, to)
	c := copier{from: from, to: to}
	c.intercept = func(name string, kind fs.FileMode) (bool, error) {
		if !wanted(name) {
			return true, nil
		}
		return false, makeWay(filepath.Join(to, name), kind)
	}
	c.copied = func(file copiedFile) error {
		if asNew || paths.mayBeIn(file.start, file.original.size) {
			mu.Lock()
			defer mu.Unlock()
			pending = append(pending, filepath.Join(to, file.name))
		}
		return nil
	}
	err := c.run(ctx)
	for _, path := range pending {
		if err != nil {
			return err
		}
		if asNew {
			err = os.Chtimes(path, time.Now(), time.Now())
		} else {
			_, _, err = paths.inFile(path)
		}
	}
	for _, name := range c.links {
		// Not resolved, since a later overlay may replace what it names.
		given, _ := os.Readlink(filepath.Join(to, name))
		if clean := filepath.Clean(given); err == nil && realpath.Within(from, clean) {
			err = retarget(filepath.Join(to, name), to+clean[len(from):])
		}
	}
	return err
}

// Copy makes to what from is, and changes nothing in a file.
func Copy(ctx context.Context, from, to string) error { return (&copier{from: from, to: to}).run(ctx) }

// CopySome copies the named files and folders, with the folders that lead to them.
func CopySome(ctx context.Context, from, to string, names []string) error {
	wanted := withinOrAbove(names)
	c := copier{from: from, to: to, intercept: func(name string, _ fs.FileMode) (bool, error) { return !wanted(name), nil }}
	return c.run(ctx)
}

// withinOrAbove gives a test for the names, what lies in them, and the folders that lead to them.
func withinOrAbove(names []string) func(name string) bool {
	whole, leading := map[string]bool{}, map[string]bool{}
	for _, name := range names {
		whole[name] = true
		for _, folder := range realpath.Upward(name) {
			leading[folder] = true
		}
	}
	return func(name string) bool {
		return leading[name] || slices.ContainsFunc(realpath.Upward(name), func(folder string) bool { return whole[folder] })
	}
}

// makeWay removes what is at target, unless a folder is to be merged with a folder.
func makeWay(target string, coming fs.FileMode) error {
	if there, err := os.Lstat(target); err != nil || there.IsDir() && coming.IsDir() {
		return nil
	}
	return os.RemoveAll(target)
}
