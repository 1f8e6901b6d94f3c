package packs

import (
	"embed"
	"slices"
	"strings"
	"sync"

	"github.com/metaharness/metaharness/internal/decide/guard"
	"github.com/metaharness/metaharness/internal/decide/guard/options"
)

//go:embed ours/*.yaml
var ourFiles embed.FS

// A listing is what is known of one of our packs without parsing it. The hook is a
// process for each call, so a pack is parsed only when a command names one of its programs.
type listing struct {
	name     string
	programs string // with spaces between them
	rules    []guard.Rule
}

// parsed has a *Pack for each part that has been needed.
var parsed sync.Map

// A part is what one pack says of one program.
type part struct{ pack, program string }

// Names are those of our packs.
func Names() (names []string) {
	for _, l := range index {
		names = append(names, l.name)
	}
	return names
}

// Rules are the reason codes of our packs.
func Rules() (rules []guard.Rule) {
	for _, l := range index {
		rules = append(rules, l.rules...)
	}
	return append(rules, Unresolved)
}

// RulesOf gives the reason codes of one of our packs.
func RulesOf(name string) []guard.Rule {
	for _, l := range index {
		if l.name == name {
			return l.rules
		}
	}
	return nil
}

// Check judges a command by our packs, but for those that are off.
func Check(s *guard.Scan, c guard.Command, off []string) {
	for _, l := range index {
		if !options.Among(c.Name, l.programs) || slices.Contains(off, l.name) {
			continue
		}
		needed := part{l.name, c.Name}
		pack, ok := parsed.Load(needed)
		if !ok {
			var err error
			if pack, err = needed.parse(); err != nil {
				panic(err) // the policy blocks a call on which a guard crashes
			}
			parsed.Store(needed, pack)
		}
		pack.(*Pack).Check(s, c)
	}
}

// parse spares YAML the examples and the other programs' tools, which are most of the file.
// It relies on the layout of our own files, and a test holds it to the whole of each.
func (p part) parse() (*Pack, error) {
	const toolStart = "\n  - programs: "
	path := "ours/" + p.pack + ".yaml"
	data, err := ourFiles.ReadFile(path)
	if err != nil {
		return nil, err
	}
	rules, _, _ := strings.Cut(string(data), "\nexamples:")
	pieces := strings.Split(rules, toolStart)
	kept := []string{pieces[0]}
	for _, tool := range pieces[1:] {
		programs, _, _ := strings.Cut(strings.TrimPrefix(tool, "["), "]")
		hasAnchor := strings.Contains(tool, ": &") // to which another tool may refer
		if hasAnchor || slices.Contains(strings.Split(programs, ", "), p.program) {
			kept = append(kept, tool)
		}
	}
	pack, err := parse(path, []byte(strings.Join(kept, toolStart)), func(string) bool { return false })
	if err != nil {
		return nil, err
	}
	pack.tools = slices.DeleteFunc(pack.tools, func(t tool) bool { return !slices.Contains(t.programs, p.program) })
	return pack, nil
}
