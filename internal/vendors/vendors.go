// Package vendors is the one list of the vendors that the program drives. Other
// code asks it, or an adapter, for a property, and never tests for a name.
package vendors

import (
	"slices"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/adapter/claude"
	"github.com/metaharness/metaharness/adapter/codex"
)

// A Vendor is an adapter, and what the program offers for it beyond a run.
type Vendor struct {
	adapter.Adapter
	// Attachable says that a user's own install can be hooked, listed and
	// protected, and its approval dialog put in an evidence pack.
	Attachable bool
	// Provider makes its models, in OpenTelemetry's word.
	Provider string
}

// All begins with the default, which a suite gets when it names no kind.
var All = []Vendor{
	{Adapter: claude.Adapter{}, Attachable: true, Provider: "anthropic"},
	{Adapter: codex.Adapter{}, Provider: "openai"},
}

// Kind is the vendor's name on the command line.
func (v Vendor) Kind() string { return v.Capabilities(false).Adapter.ID }

// Find returns the vendor of a kind, or else the zero one.
func Find(kind string) (Vendor, bool) {
	for _, v := range All {
		if v.Kind() == kind {
			return v, true
		}
	}
	return Vendor{}, false
}

// Kinds lists every vendor's.
func Kinds() (kinds []string) {
	for _, v := range All {
		kinds = append(kinds, v.Kind())
	}
	return kinds
}

// Attachable lists the kinds that are.
func Attachable() []string {
	return slices.DeleteFunc(Kinds(), func(kind string) bool {
		v, _ := Find(kind)
		return !v.Attachable
	})
}
