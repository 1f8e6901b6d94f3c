package policy

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/decide/guard"
	"github.com/metaharness/metaharness/protocol"
)

// A commandRule is the user's own word on a command.
type commandRule struct {
	Match   string  `json:"match" jsonschema_description:"A program, and words that come among its arguments in this order. For ALLOW, all of its arguments."`
	Verdict verdict `json:"verdict"`
	Code    string  `json:"code,omitempty" jsonschema:"pattern=^[A-Z][A-Z0-9_]*$"`
	Message string  `json:"message,omitempty"`
	Safer   string  `json:"safer,omitempty"`

	words []string
}

func (r commandRule) names(c guard.Command) bool {
	return c.Name != "" && matches(path.Base(r.words[0]), c.Name)
}

// exempts wants the whole command, so that no further argument rides along.
func (r commandRule) exempts(c guard.Command) bool {
	return protocol.PolicyVerdict(r.Verdict) == protocol.VerdictAllow && r.names(c) &&
		slices.EqualFunc(r.words[1:], c.Args, func(pattern string, arg guard.Word) bool {
			return !arg.Unknown && (pattern == arg.Text || matches(pattern, arg.Text) && !strings.Contains(arg.Text, ".."))
		})
}

func (r commandRule) check(s *guard.Scan, c guard.Command) {
	rule := guard.Rule{Code: r.Code, Verdict: protocol.PolicyVerdict(r.Verdict), Safer: cmp.Or(r.Safer, commandMatched.Safer)}
	if rule.Verdict == protocol.VerdictAllow || !r.names(c) {
		return
	}
	rest := r.words[1:]
	for _, arg := range c.Args {
		if len(rest) > 0 && matches(rest[0], arg.Text) {
			rest = rest[1:]
		}
	}
	switch {
	case len(rest) == 0:
		s.Report(rule, c.Source, cmp.Or(r.Message, "the policy has a rule for `"+r.Match+"`"))
	case len(c.Args) > 0 && c.Args[0].Unknown && strings.HasPrefix(r.words[1], c.Args[0].Text[:c.Args[0].Known]):
		if rule.Verdict.Stops() {
			rule.Verdict = protocol.VerdictRequireApproval
		}
		rule.Safer = "Write the arguments out."
		s.Report(rule, c.Source, "its first argument is computed, so it may be `"+r.Match+"`, for which the policy has a rule")
	}
}

// matches reads a * in pattern as any text.
func matches(pattern, text string) bool {
	pieces := strings.Split(pattern, "*")
	rest, ok := strings.CutPrefix(text, pieces[0])
	if len(pieces) == 1 {
		return pattern == text
	}
	for _, piece := range pieces[1 : len(pieces)-1] {
		if ok {
			_, rest, ok = strings.Cut(rest, piece)
		}
	}
	return ok && strings.HasSuffix(rest, pieces[len(pieces)-1])
}
