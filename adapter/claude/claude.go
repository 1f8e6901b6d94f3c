// Package claude drives Claude Code in headless mode.
//
// Calls pass two seams on the CLI's own stdin and stdout. The first is a
// PreToolUse hook, registered as a control-protocol callback, where calls are
// decided. The second is the permission prompt, which passes only a call that
// the first allowed, with the identical input. DESIGN.md gives the reasons.
//
// A name in parentheses, such as (live: seam/denied-at-hook), is the vector of
// `metaharness conformance claude --live` that holds a claim about the vendor.
package claude

import (
	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/protocol"
)

// Adapter is the adapter for Claude Code. Its zero value is ready to use.
type Adapter struct{}

var _ adapter.Adapter = Adapter{}

var identity = adapter.Identity{ID: "claude", Class: "harness"}

// Capabilities implements [adapter.Adapter].
func (Adapter) Capabilities(session bool) adapter.Capabilities {
	c := adapter.GatedCapabilities(identity, verifiedVersions(), session)
	c.Rendering = map[protocol.Op]*string{protocol.MCPCall: nil}
	for _, t := range tools {
		c.Rendering[t.op] = new(t.listed)
	}
	return c
}
