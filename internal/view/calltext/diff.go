package calltext

import (
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/rogpeppe/go-internal/diff"

	"github.com/metaharness/metaharness/protocol"
)

// A replacement puts one string in the place of another.
type replacement struct {
	Old string `json:"old_string"`
	New string `json:"new_string"`
	All bool   `json:"replace_all"`
}

// A change is the input of a call that edits or writes a file, in any of its forms.
type change struct {
	File    string        `json:"file_path"`
	Content *string       `json:"content"`
	Edits   []replacement `json:"edits"`
	Patch   string        `json:"command"`
	replacement
}

// Diff shows what a call would make of a file, which read gives as it is now. It has
// none for an input with a member that the diff would hide.
func Diff(call *protocol.ToolRequested, read func(path string) ([]byte, error)) (lines string, ok bool) {
	files := Subjects(call, "file")
	changes := slices.Contains(call.Operations, protocol.FileEdit) || slices.Contains(call.Operations, protocol.FileWrite)
	var c change
	if !changes || len(files) == 0 || json.Unmarshal(call.Input, &c, json.RejectUnknownMembers(true)) != nil {
		return "", false
	}
	if c.replacement != (replacement{}) {
		c.Edits = append(c.Edits, c.replacement)
	}
	switch forms := [3]bool{c.Patch != "", c.Content != nil, len(c.Edits) > 0}; forms {
	case [3]bool{0: true}:
		return c.Patch, true
	case [3]bool{1: true}:
		return written(files[0], *c.Content, read), true
	case [3]bool{2: true}:
		return edited(files[0], c.Edits, read), true
	}
	return "", false
}

func written(file, content string, read func(string) ([]byte, error)) string {
	before, err := read(file)
	heading := file
	if errors.Is(err, fs.ErrNotExist) {
		heading += " (a new file)"
	} else if err != nil {
		heading += " (whatever it holds is replaced; that is not shown: " + err.Error() + ")"
	}
	return oneLine(heading) + hunks(string(before), content)
}

func edited(file string, edits []replacement, read func(string) ([]byte, error)) string {
	before, err := read(file)
	if after, ok := replaced(string(before), edits); ok && (err == nil || errors.Is(err, fs.ErrNotExist)) {
		return oneLine(file) + hunks(string(before), after)
	}
	var lines strings.Builder
	for _, edit := range edits {
		where := "in one place"
		if edit.All {
			where = "everywhere"
		}
		lines.WriteString(oneLine(file + " (replaced " + where + "; the lines around it are not shown)"))
		lines.WriteString(marked("-", edit.Old) + marked("+", edit.New))
	}
	return lines.String()
}

// replaced fails where the vendor would have to guess what is meant.
func replaced(content string, edits []replacement) (_ string, ok bool) {
	const longest = 16 << 20
	for _, edit := range edits {
		count := strings.Count(content, edit.Old)
		if count == 0 || count > 1 && (!edit.All || edit.Old == "") || count*len(edit.New) > longest {
			return "", false
		}
		// Text that is deleted takes the end of its line along (TestTerminal holds that).
		if edit.New == "" && !strings.HasSuffix(edit.Old, "\n") && strings.Contains(content, edit.Old+"\n") {
			edit.Old += "\n"
		}
		content = strings.ReplaceAll(content, edit.Old, edit.New)
	}
	return content, true
}

func hunks(before, after string) string {
	_, rest, differ := strings.Cut(string(diff.Diff("", []byte(before), "", []byte(after))), "\n@@")
	if !differ {
		return "(no line changes)\n"
	}
	return "@@" + rest
}

func marked(mark, text string) string {
	return mark + strings.ReplaceAll(text, "\n", "\n"+mark) + "\n"
}

// oneLine keeps a file's name from passing for lines of the diff.
func oneLine(heading string) string { return strings.ReplaceAll(heading, "\n", `\n`) + "\n" }
