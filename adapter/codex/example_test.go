package codex_test

import (
	"fmt"

	"github.com/metaharness/metaharness/adapter/codex"
	"github.com/metaharness/metaharness/protocol"
)

// Codex has no tool that reads a file, so a read is decided as the shell call that it is.
// To run it, hand the adapter to runner.Start.
func ExampleAdapter_Capabilities() {
	reach := codex.Adapter{}.Capabilities(false).Operations
	fmt.Println("file.read:", reach[protocol.FileRead])
	fmt.Println("file.edit:", reach[protocol.FileEdit])
	// Output:
	// file.read: shell
	// file.edit: decided
}
