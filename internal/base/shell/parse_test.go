package shell

import (
	"errors"
	"strings"
	"testing"
)

func TestEveryKindOfNestingIsBounded(t *testing.T) {
	for _, c := range []struct{ start, repeated, end string }{
		{"", "if ", ""}, {"", "while ", ""}, {"", "until ", ""}, {"", "( ", ""}, {"", "(", ""}, {"", "{ ", ""},
		{"", "for a in b; do ", ""}, {"", "case a in a) ", ""}, {"if a; then b; ", "elif a; then b; ", "fi"},
		{"", "f() ", ""}, {"", "function f { ", ""}, {"", "time ", ""}, {"", "coproc ", ""},
		{"", "$(", ""}, {"", `"$(`, ""}, {"a ", "<(", ""}, {"", "${a:-", ""}, {"", "${a[", ""}, {"", "a=($(", ""},
		{"", "$((", ""}, {"", "$[", ""}, {"((", "!", "a))"}, {"((", "a=", "1))"}, {"((", "a?b:", "c))"},
		{"((", "1+", "1))"}, {"((", "2**", "2))"}, {"[[ ", "! ", "a ]]"}, {"[[ ", "( ", ""}, {"[[ ", "a && ", "a ]]"},
		{"", "a && ", "b"}, {"", "a | ", "b"}, {"", "a <<E\n$(", ""},
	} {
		script := c.start + strings.Repeat(c.repeated, 30_000) + c.end
		if stmts, err := Parse(script); !errors.Is(err, errTooDeep) || stmts != nil {
			t.Errorf("%q: got %d statements and %v", c.repeated, len(stmts), err)
		}
	}
}

func TestSizeIsBounded(t *testing.T) {
	for _, script := range []string{strings.Repeat("a", MaxScript+1), strings.Repeat("a;", maxStatements+1000)} {
		_, err := Parse(script)
		if _, ok := errors.AsType[LimitError](err); !ok {
			t.Errorf("%.20q: got %v", script, err)
		}
	}
}
