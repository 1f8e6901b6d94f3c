package claude_test

import (
	"fmt"

	"github.com/metaharness/metaharness/adapter/claude"
)

// A tool call of Claude Code's becomes a neutral operation on a path.
func ExampleDescribe() {
	call, readable := claude.Describe("Write", []byte(`{"file_path":"notes.txt","content":"one"}`), "/work", "/home/user")
	fmt.Println(readable, call.Operation, call.Paths)
	// Output: true file.write [{/work/notes.txt true}]
}
