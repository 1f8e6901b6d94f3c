package options

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/metaharness/metaharness/internal/decide/guard"
)

const listed = "f,force force-with-lease? n,dry-run e,exclude= p,password? pair== x,exec=$"

func describe(l Line) string {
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
	return strings.Join(append(got, fmt.Sprint(operands)), " ")
}

func TestParse(t *testing.T) {
	for spec, lines := range map[Spec]map[string]string{
		Git(listed): {
			"a -fn b":                 "force dry-run [a b]",
			"-yef -e -n":              "exclude=f exclude=-n []",
			"-p a -pf":                "password password=f [a]",
			"--forc --force-w=x --ex": "force force-with-lease=x exclude []",
			"--no-dry --other - ":     "no-dry-run [-]",
			"a -- -f":                 "[a -f]",
			"--end-of-options -f":     "[-f]",
		},
		Getopt(listed): {
			"--excl a b --no-force":               "exclude=a [b]",
			"--end-of-options -f -e=a":            "force exclude==a []",
			"--pair a b c":                        "pair=a [c]",
			"a -fx b -n":                          "force exec=b [a -n]",
			"-" + strings.Repeat("f", 1000) + "n": "force dry-run []",
		},
		Getopt(listed).Leading(): {"-e a b -f -- c": "exclude=a [b -f -- c]"},
		Exact(listed):            {"--excl a --exclude b -ne=c -f=false": "exclude=b dry-run exclude=c force=false [a]"},
		SingleDash(listed): {
			"-exclude a --e b -force=false -fn -excl c": "exclude=a exclude=b force=false [c]",
			"'-- a comment' '-e=a b'":                   "exclude=a b [-- a comment]",
		},
		Of("sh"): {
			"-eoco a b c +e -n": "e o=a c o=b [c +e -n]",
			"+xe --rc - -c":     "no-e [-c]",
		},
		{Style: ExactStyle, Options: listed, UnlistedTakeValues: true}: {"--other a --force b --other=c -y d": "force [b d]"},
	} {
		for args, want := range lines {
			if got := describe(spec.Parse(Split(args))); got != want {
				t.Errorf("%s %.80s: got %q, want %q", spec.Style, args, got, want)
			}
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
		words = append(words, guard.Word{Text: text, Unknown: true, Known: len(text) / 2})
		for _, style := range []Style{GetoptStyle, GitStyle, ExactStyle, SingleDashStyle, ShellStyle} {
			Spec{Style: style, Options: listed}.Parse(words)
		}
	})
}
