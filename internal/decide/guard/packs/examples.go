package packs

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/base/yamldoc"
	"github.com/metaharness/metaharness/internal/decide/guard"
	"github.com/metaharness/metaharness/internal/decide/guard/shell"
	"github.com/metaharness/metaharness/protocol"
)

// passing is the key of the examples that earn no code.
const passing = "pass"

type example struct {
	script string
	want   string // a code, or passing
	line   int
}

func (r *reader) readExamples(key, list yamldoc.Node) {
	want := key.String()
	if want != passing && want != Unresolved.Code {
		want = r.rule(key).Code
	}
	r.examples = append(r.examples, yamldoc.List(list, func(n yamldoc.Node) example {
		return example{r.entry(n), want, n.Line()}
	})...)
}

// A Failure is an example that doesn't hold, or a code that has none.
type Failure struct {
	Line    int
	Message string
}

// Test judges each example by this pack alone. It runs nothing, and reads no file.
func (p *Pack) Test() (failures []Failure) {
	for _, rule := range p.Rules {
		if !slices.ContainsFunc(p.examples, func(e example) bool { return e.want == rule.Code }) {
			failures = append(failures, Failure{p.lines[rule.Code], rule.Code + " has no example; add one under `examples`"})
		}
	}
	for _, e := range p.examples {
		s := &guard.Scan{Site: guard.Site{Visible: []string{}}}
		named := false
		shell.Script(s, e.script, func(c guard.Command) {
			named = named || slices.Contains(p.programs(), c.Name)
			p.Check(s, c)
		})
		got := cmp.Or(protocol.Findings(s.Findings).Codes(), passing)
		if got != e.want {
			failures = append(failures, Failure{e.line, fmt.Sprintf("%q: want %s, got %s", e.script, e.want, got)})
		} else if !named {
			failures = append(failures, Failure{e.line, fmt.Sprintf("%q runs none of %s", e.script, strings.Join(p.programs(), ", "))})
		}
	}
	return failures
}

func (p *Pack) programs() (names []string) {
	for _, t := range p.tools {
		names = append(names, t.programs...)
	}
	return names
}
