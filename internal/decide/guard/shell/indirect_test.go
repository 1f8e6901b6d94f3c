package shell_test

import (
	"strings"
	"testing"

	"github.com/metaharness/metaharness/internal/decide/guard"
	"github.com/metaharness/metaharness/internal/decide/guard/shell"
	"github.com/metaharness/metaharness/internal/dev/guardtest"
)

func TestEndlessRecipesAreLeftWithAWarning(t *testing.T) {
	site := guardtest.NewSite(t, map[string]string{
		"doubling.mk":  "A = $(A)$(A)\na:\n\techo $(A)\n",
		"including.mk": "include including.mk including.mk\n",
		"wide.mk":      "L = " + strings.Repeat("a ", 5000) + "\na:\n\t$(foreach a,$(L),$(foreach b,$(L),$(foreach c,$(L),)))\n",
		"long.mk":      "a:\n" + strings.Repeat("\techo a\n", 100_000),
		"package.json": `{"scripts": {"a": "npm run a; npm run a"}}`,
	})
	for _, script := range []string{"make -f doubling.mk", "make -f including.mk", "make -f wide.mk", "make -f long.mk", "npm run a"} {
		s, last := &guard.Scan{Site: site}, ""
		shell.Script(s, script+"; after", func(c guard.Command) { last = c.Name })
		if got := (guardtest.Guard{}).Codes(s); got != "SHELL_PARTLY_SEEN" || last != "after" {
			t.Errorf("%s: got %q, and ended at %q", script, got, last)
		}
	}
}

func FuzzOtherLanguages(f *testing.F) {
	guardtest.Seed(f, guardtest.Cases(f, "testdata/scripts.txtar"))
	for _, piece := range []string{"(", "[{", "a.", "a=a+a;", "'", "`${", "import ", "await ", "os.chdir('a');", "$"} {
		f.Add("a='a';" + strings.Repeat(piece, 20_000))
	}
	f.Fuzz(func(_ *testing.T, code string) {
		for _, argv := range [][]string{{"python3", "-c"}, {"node", "-e"}, {"pwsh", "-c"}, {"zsh", "-c"}} {
			shell.Argv(&guard.Scan{}, append(argv, code), func(guard.Command) {})
		}
	})
}
