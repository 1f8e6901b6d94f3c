package calltext

import (
	"errors"
	"io/fs"
	"testing"

	"github.com/metaharness/metaharness/protocol"
)

func TestDiff(t *testing.T) {
	read := func(path string) ([]byte, error) {
		switch path {
		case "f":
			return []byte("a\nb\na\n"), nil
		case "huge":
			return nil, errors.New("too large")
		}
		return nil, fs.ErrNotExist
	}
	for _, c := range []struct{ file, input, want string }{
		{"f", `{"old_string":"a","new_string":"c","replace_all":true}`, "f\n@@ -1,3 +1,3 @@\n-a\n+c\n b\n-a\n+c\n"},
		{"f", `{"edits":[{"old_string":"b","new_string":"c"},{"old_string":"c","new_string":"d"}]}`, "f\n@@ -1,3 +1,3 @@\n a\n-b\n+d\n a\n"},
		{"f", `{"old_string":"a","new_string":"c\nd"}`, "f (replaced in one place; the lines around it are not shown)\n-a\n+c\n+d\n"},
		{"f", `{"content":"a\nb\na\n"}`, "f\n(no line changes)\n"},
		{"new", `{"old_string":"","new_string":"c\n"}`, "new\n@@ -0,0 +1,1 @@\n+c\n"},
		{"huge", `{"old_string":"a","new_string":"c","replace_all":true}`, "huge (replaced everywhere; the lines around it are not shown)\n-a\n+c\n"},
		{"huge", `{"content":"c\n"}`, "huge (whatever it holds is replaced; that is not shown: too large)\n@@ -0,0 +1,1 @@\n+c\n"},
		{"x\n+y", `{"content":""}`, "x\\n+y (a new file)\n(no line changes)\n"},
		// A diff would hide a part of these.
		{"f", `{"content":"c","mode":"append"}`, ""},
		{"f", `{"content":"c","command":"*** Begin Patch"}`, ""},
		{"f", `{"content":"c","content":"d"}`, ""},
	} {
		call := &protocol.ToolRequested{Input: []byte(c.input), Operations: []protocol.Op{protocol.FileEdit}, Subjects: []string{"file:" + c.file}}
		if got, ok := Diff(call, read); got != c.want || ok != (c.want != "") {
			t.Errorf("%s on %s: got %q, %t; want %q", c.input, c.file, got, ok, c.want)
		}
	}
}
