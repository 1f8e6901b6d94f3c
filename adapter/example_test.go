package adapter_test

import (
	"fmt"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/adapter/claude"
)

// An adapter's session is fed the vendor's lines, and says what follows from each.
// What it can't map is kept as an opaque event.
func Example() {
	var vendor adapter.Adapter = claude.Adapter{}
	session := vendor.NewSession(nil)
	for _, line := range []string{
		`{"type":"assistant","message":{"id":"m1","content":[{"type":"text","text":"Hello."}]}}`,
		`{"type":"something-new"}`,
	} {
		for _, event := range session.Line([]byte(line)).Events {
			fmt.Printf("%T\n", event.Payload)
		}
	}
	// Output:
	// *protocol.Text
	// *protocol.Opaque
}
