package packs

import (
	"bytes"
	"embed"
	"slices"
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

var parsed [len(index)]struct {
	once sync.Once
	pack *Pack
	err  error
}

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

// Check judges a command by our packs, but for those that are off.
func Check(s *guard.Scan, c guard.Command, off []string) {
	for i, l := range index {
		if !options.Among(c.Name, l.programs) || slices.Contains(off, l.name) {
			continue
		}
		p := &parsed[i]
		p.once.Do(func() { p.pack, p.err = parseOurs(l.name) })
		if p.err != nil {
			panic(p.err) // the policy blocks a call on which a guard crashes
		}
		p.pack.Check(s, c)
	}
}

// parseOurs leaves out the examples, which come last and are half of the file.
func parseOurs(name string) (*Pack, error) {
	path := "ours/" + name + ".yaml"
	data, err := ourFiles.ReadFile(path)
	if err != nil {
		return nil, err
	}
	rules, _, _ := bytes.Cut(data, []byte("\nexamples:"))
	return parse(path, rules, func(string) bool { return false })
}
