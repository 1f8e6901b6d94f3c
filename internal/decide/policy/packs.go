package policy

import (
	"fmt"
	"slices"

	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/base/yamldoc"
	"github.com/metaharness/metaharness/internal/decide/guard"
	"github.com/metaharness/metaharness/internal/decide/guard/packs"
)

const maxPacks = 32

// A packChoice is what a file says of rule packs.
type packChoice struct {
	Add []string `json:"add,omitempty" jsonschema_description:"Files of a team's own packs."`
	Off []string `json:"off,omitempty" jsonschema_description:"Built-in packs to switch off, or * for all."`

	added   []*packs.Pack
	offLine int
}

func (f *file) readPacks(n yamldoc.Node, home string) {
	if n.IsList() {
		n.Fail("write `packs: {add: [FILE], off: [NAME]}`")
	}
	n.Read("packs", yamldoc.Fields{
		"add": func(n yamldoc.Node) {
			f.Packs.Add = yamldoc.List(n, func(n yamldoc.Node) string { return f.addPack(n, home) })
		},
		"off": func(n yamldoc.Node) {
			f.Packs.offLine = n.Line()
			f.Packs.Off = yamldoc.List(n, func(n yamldoc.Node) string { return yamldoc.OneOf(n, append(packs.Names(), "*")...) })
			if slices.Contains(f.Packs.Off, "*") {
				f.Packs.Off = packs.Names()
			}
		},
	})
}

func (f *file) addPack(n yamldoc.Node, home string) string {
	path := f.locate(n.String(), home)
	switch {
	case len(f.Packs.added) == maxPacks:
		n.Fail("a policy may add %d packs; join some", maxPacks)
	case !realpath.IsFile(path):
		n.Fail("there is no pack at %s; give its file, from the policy's folder", path)
	}
	if n.Err() != nil {
		return ""
	}
	pack, err := packs.Load(path, func(code string) bool { return hasCode(Rules(), code) })
	if err != nil {
		n.Fail("%v", err)
		return ""
	}
	f.Packs.added = append(f.Packs.added, pack)
	return n.String()
}

func (c packChoice) rules() (rules []guard.Rule) {
	for _, pack := range c.added {
		rules = append(rules, pack.Rules...)
	}
	return rules
}

func hasCode(rules []guard.Rule, code string) bool {
	return slices.ContainsFunc(rules, func(r guard.Rule) bool { return r.Code == code })
}

// checkOurPacks leaves alone a command that the user has a rule for, so that the rule's verdict holds.
func (p *Policy) checkOurPacks(s *guard.Scan, c guard.Command) {
	var ruled guard.Scan
	for _, rule := range p.user.Commands {
		rule.check(&ruled, c)
	}
	if len(ruled.Findings) == 0 {
		packs.Check(s, c, p.user.Packs.Off)
	}
}

// PackProblems runs the examples of the packs that the policy adds, and gives those that fail.
func (p *Policy) PackProblems() (problems []Problem) {
	for _, f := range p.all() {
		for _, pack := range f.Packs.added {
			for _, failure := range pack.Test() {
				problems = appendNew(problems, []Problem{{pack.Path, failure.Line, failure.Message}})
			}
		}
	}
	if p.also != nil {
		problems = appendNew(problems, p.also.PackProblems())
	}
	return problems
}

// whyNeverFound finds a binding whose codes all belong to packs that are off.
func (p *Policy) whyNeverFound(b binding) string {
	var off []string
	var silent []guard.Rule
	for _, name := range p.user.Packs.Off {
		rules := packs.RulesOf(name)
		if matchesCode(rules, b.code) {
			off, silent = append(off, name), append(silent, rules...)
		}
	}
	if off == nil {
		return ""
	}
	isFound := slices.ContainsFunc(Rules(), func(r guard.Rule) bool { return matches(b.code, r.Code) && !hasCode(silent, r.Code) })
	if isFound || matchesCode(ownRulesOf(p.all()), b.code) {
		return ""
	}
	return fmt.Sprintf("%s is never found, since `packs` switches %s off; take one of the two out", b.code, text.List(off))
}
