package options

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/metaharness/metaharness/internal/decide/guard"
)

var spec = Git("f,force force-with-lease? n,dry-run e,exclude= p,password?")

func TestParse(t *testing.T) {
	for args, want := range map[string]string{
		"a -fn b":                 "force dry-run [a b]",
		"-xef -e -n":              "exclude=f exclude=-n []",
		"-p a -pf":                "password password=f [a]",
		"--forc --force-w=x --ex": "force force-with-lease=x exclude []",
		"--no-dry --other - ":     "no-dry-run [-]",
		"a -- -f":                 "[a -f]",
	} {
		l := spec.Parse(Split(args))
		var got, operands []string
		for _, option := range l.Options {
			if option.Negated {
				option.Name = "no-" + option.Name
			}
			got = append(got, strings.TrimSuffix(option.Name+"="+option.Value.Text, "="))
		}
		for _, operand := range l.Operands {
			operands = append(operands, operand.Text)
		}
		if got := strings.Join(append(got, fmt.Sprint(operands)), " "); got != want {
			t.Errorf("%s: got %q, want %q", args, got, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(`-fe 'a b' --no-force "c\"d" '' --`)
	f.Fuzz(func(t *testing.T, text string) {
		words := Split(text)
		if again := Split(Quote(words...)); !slices.Equal(again, words) {
			t.Errorf("%v came back as %v", words, again)
		}
		spec.Parse(append(words, guard.Word{Text: text, Unknown: true, Known: len(text) / 2}))
	})
}
