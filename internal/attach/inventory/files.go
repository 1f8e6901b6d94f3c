package inventory

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/metaharness/metaharness/internal/attach/claudeconfig"
	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/base/textfile"
	"github.com/metaharness/metaharness/internal/vendors/claudefiles"
)

// The limits, which docs/inventory.md states.
const (
	maxEntries       = 20_000 // in all of the vendor's folders together
	maxNestedEntries = 50_000 // below Dir
	maxMarkdown      = 1 << 20
	maxImports       = 1_000
)

// resolved is the path itself when it leads nowhere.
func resolved(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

func (c *census) complain(path string, err error) {
	if _, ok := errors.AsType[*fs.PathError](err); ok {
		err = textfile.Explain(path, err)
	}
	c.problem("%v", err)
}

func (c *census) readMarkdown(path string) (content string, ok bool) {
	data, err := textfile.ReadStart(path, maxMarkdown+1)
	if err != nil && !realpath.IsAbsent(err) {
		c.complain(path, err)
	}
	if len(data) > maxMarkdown {
		c.problem("%s: only its first MiB was read", path)
	}
	return strings.ReplaceAll(string(text.TrimBOM(data)), "\r\n", "\n"), err == nil
}

// readJSON reports whether the file is there and usable.
func (c *census) readJSON(path string, into any) bool {
	info, err := os.Stat(path)
	if realpath.IsAbsent(err) {
		return false
	}
	if err == nil && info.Size() > textfile.MaxSize {
		c.problem("%s: not read, being over %d MiB", path, textfile.MaxSize>>20)
		return false
	}
	if err = claudeconfig.ReadJSON(path, into); err != nil {
		c.problem("%v", err)
	}
	return err == nil
}

// readDir takes its entries out of the budget, which is negative once exceeded.
func readDir(dir string, budget *int) ([]fs.DirEntry, error) {
	file, err := os.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if *budget < 0 {
		return nil, nil
	}
	entries, err := file.ReadDir(*budget + 1)
	*budget -= len(entries)
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return entries, err
}

// list returns the paths in one of the vendor's folders.
func (c *census) list(dir string) (paths []string) {
	within := c.budget >= 0
	entries, err := readDir(dir, &c.budget)
	if err != nil && !realpath.IsAbsent(err) {
		c.complain(dir, err)
	}
	if within && c.budget < 0 {
		c.problem("%s: stopped listing the vendor's folders after %d entries; the inventory is incomplete", dir, maxEntries)
	}
	for _, entry := range entries {
		paths = append(paths, filepath.Join(dir, entry.Name()))
	}
	return paths
}

// markdownUnder follows links, as the vendor does, but enters no folder twice.
func (c *census) markdownUnder(root string) (files []string) {
	entered := map[string]bool{}
	for queue := []string{root}; len(queue) > 0; queue = queue[1:] {
		if target := resolved(queue[0]); !entered[target] {
			entered[target] = true
			for _, path := range c.list(queue[0]) {
				if realpath.IsFolder(path) {
					queue = append(queue, path)
				} else if strings.HasSuffix(path, ".md") {
					files = append(files, path)
				}
			}
		}
	}
	return files
}

// findNested goes breadth first, so that the limit cuts off the deepest folders.
func (c *census) findNested() {
	budget := maxNestedEntries
	for queue := []string{c.Dir}; len(queue) > 0 && budget >= 0; queue = queue[1:] {
		dir, found := queue[0], false
		entries, _ := readDir(dir, &budget) // nor could the vendor read it
		for _, entry := range entries {
			switch path := filepath.Join(dir, entry.Name()); entry.Name() {
			case claudefiles.Folder, "CLAUDE.md", "CLAUDE.local.md", "AGENTS.md":
				found = found || path != c.Config
			case ".git", "node_modules":
			default:
				if entry.IsDir() && path != c.Config {
					queue = append(queue, path)
				}
			}
		}
		if found && dir != c.Dir {
			c.nested = append(c.nested, dir)
		}
	}
	if budget < 0 {
		c.problem("%s: stopped looking for nested skills and instructions after %d entries", c.Dir, maxNestedEntries)
	}
}
