package policy

import (
	"path"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/decide/guard"
	"github.com/metaharness/metaharness/internal/decide/guard/options"
	"github.com/metaharness/metaharness/protocol"
)

// A commandRule is the user's own word on a command.
type commandRule struct {
	Match string `json:"match" jsonschema_description:"A program, and words that come among its arguments in this order, with its options anywhere. For ALLOW, all of its arguments."`
	outcome

	words []string
	line  int
}

func (r commandRule) names(c guard.Command) bool {
	return c.Name != "" && matches(path.Base(r.words[0]), c.Name)
}

// exempts wants the whole command, so that no further argument rides along.
func (r commandRule) exempts(c guard.Command) bool {
	return r.allows() && r.names(c) &&
		slices.EqualFunc(r.words[1:], c.Args, func(pattern string, arg guard.Word) bool {
			return !arg.Unknown && allowedBy(pattern, arg.Text)
		})
}

func (r commandRule) check(s *guard.Scan, c guard.Command) {
	if r.allows() || !r.names(c) {
		return
	}
	rule := r.rule(commandMatched)
	args := options.Texts(c.Args)
	switch {
	case inOrder(r.words[1:], args) || withOptionsAnywhere(r.words[1:], args):
		s.Report(rule, c.Source, r.messageFor(r.Match))
	case len(c.Args) > 0 && c.Args[0].Unknown && strings.HasPrefix(r.words[1], c.Args[0].Text[:c.Args[0].Known]):
		if rule.Verdict.Stops() {
			rule.Verdict = protocol.VerdictRequireApproval
		}
		rule.Safer = "Write the arguments out."
		s.Report(rule, c.Source, "its first argument is computed, so it may be `"+r.Match+"`, for which the policy has a rule")
	}
}

// allowedBy lets no * stand for a way out of a folder.
func allowedBy(pattern, text string) bool {
	return pattern == text || matches(pattern, text) && !strings.Contains(text, "..")
}

func inOrder(patterns, args []string) bool {
	for _, arg := range args {
		if len(patterns) > 0 && matches(patterns[0], arg) {
			patterns = patterns[1:]
		}
	}
	return len(patterns) == 0
}

// withOptionsAnywhere also takes --name=value and --name value for the same. The
// program is not known, so a word after an option may be its value or an operand.
func withOptionsAnywhere(patterns, args []string) bool {
	var operands []string
	for i := 0; i < len(patterns); i++ {
		name, value, isAttached := strings.Cut(patterns[i], "=")
		switch {
		case !strings.HasPrefix(name, "-"):
			operands = append(operands, patterns[i])
		case isAttached && hasOption(args, name, value):
		case !isAttached && i+1 < len(patterns) && hasOption(args, name, patterns[i+1]):
			i++
		case isAttached || !inOrder([]string{name}, args):
			return false
		}
	}
	return inOrder(operands, args)
}

func hasOption(args []string, name, value string) bool {
	for i, arg := range args {
		if matches(name+"="+value, arg) || i+1 < len(args) && matches(name, arg) && matches(value, args[i+1]) {
			return true
		}
	}
	return false
}

func matches(pattern, text string) bool { return guard.Matches(pattern, text) }
