package report

import (
	"bytes"
	"errors"
	"io"
	"strconv"
	"strings"

	"github.com/metaharness/metaharness/internal/base/textfile"
	"github.com/metaharness/metaharness/internal/world/workspace"
)

const longestFileDiff = 128 << 10

// A change is one file of a patch.
type change struct {
	Path    string `json:"path"`
	Status  string `json:"status"` // added, deleted or modified
	OldMode string `json:"old_mode,omitempty"`
	NewMode string `json:"new_mode,omitempty"`
	Binary  bool   `json:"binary,omitzero"`
	Size    *int64 `json:"size,omitzero"` // of a binary file, when the patch has it whole
	Added   int    `json:"added"`
	Removed int    `json:"removed"`
	Line    int    `json:"line"` // in changes.patch, from 1
	Hunks   string `json:"hunks"`
	Cut     bool   `json:"cut,omitzero"`

	inHunks, sized bool
	kept           []byte
}

// readPatch reads what `git diff-tree -p --binary --no-renames` wrote. It counts
// every line, and keeps those that fit in the budget.
func readPatch(r io.Reader, budget int) ([]*change, error) {
	changes := []*change{}
	lines := textfile.NewLines(r, longestFileDiff)
	for number := 1; ; number++ {
		line, err := lines.Next()
		long := errors.Is(err, textfile.ErrLongLine)
		if err != nil && !long {
			for _, c := range changes {
				c.Hunks, c.kept = string(c.kept), nil
			}
			return changes, ignoreEOF(err)
		}
		if path, ok := workspace.PatchedFile(line); ok {
			changes = append(changes, &change{Path: path, Status: "modified", Line: number})
		} else if len(changes) > 0 {
			budget -= changes[len(changes)-1].add(line, budget)
		}
		if long {
			lines.SkipRest(line)
		}
	}
}

// add returns how many bytes it kept.
func (c *change) add(line []byte, budget int) int {
	if c.inHunks = c.inHunks || bytes.HasPrefix(line, []byte("@@ ")); !c.inHunks {
		if !c.sized {
			c.addHeader(strings.TrimSuffix(string(line), "\n"))
		}
		return 0
	}
	switch line[0] {
	case '+':
		c.Added++
	case '-':
		c.Removed++
	}
	if c.Cut = c.Cut || len(line) > min(budget, longestFileDiff-len(c.kept)); c.Cut {
		return 0
	}
	c.kept = append(c.kept, line...)
	return len(line)
}

func (c *change) addHeader(line string) {
	split := strings.LastIndexByte(line, ' ')
	switch name, value := line[:max(split, 0)], line[split+1:]; name {
	case "new file mode":
		c.Status, c.NewMode = "added", value
	case "deleted file mode":
		c.Status, c.OldMode = "deleted", value
	case "old mode":
		c.OldMode = value
	case "new mode":
		c.NewMode = value
	case "GIT binary":
		c.Binary = true
	case "literal", "delta": // the first gives the new content, and the second the old
		c.sized = true
		if size, err := strconv.ParseInt(value, 10, 64); err == nil && name == "literal" && c.Status != "deleted" {
			c.Size = &size
		}
	}
}

func ignoreEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
