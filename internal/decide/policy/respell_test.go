package policy

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/syntax"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/shell"
	"github.com/metaharness/metaharness/internal/decide/guard"
	"github.com/metaharness/metaharness/internal/dev/guardtest"
	"github.com/metaharness/metaharness/protocol"
)

var (
	seed   = flag.Uint64("seed", 1, "of the respellings")
	rounds = flag.Int("rounds", 20, "how often each script is respelled; a tenth of that under -short")
)

// judgeAt gives the whole policy's findings on scripts, none of which is run.
func judgeAt(site guard.Site) func(script string) protocol.Findings {
	p := &Policy{user: file{Protect: []string{"docs/locked.txt", "db/*.sql"}, Secret: []string{"vault"}}}
	here := Here([]string{"HOME=" + site.Home}, site.Dir)
	here.Workspace = site.Workspace
	return func(script string) protocol.Findings {
		call := adapter.Call{Name: "Bash", Operation: protocol.Operation{Op: protocol.Shell}, Command: script}
		call.Dir = site.Dir
		return p.Judge(call, here)
	}
}

func TestRespellingKeepsTheVerdict(t *testing.T) {
	count := *rounds
	if testing.Short() {
		count /= 10
	}
	archives, _ := filepath.Glob("../guard/*/testdata/scripts.txtar")
	if len(archives) == 0 {
		t.Fatal("the guards' scripts were not found")
	}
	for _, archive := range archives {
		site, scripts := guardtest.Read(t, filepath.Dir(archive))
		judge := judgeAt(site)
		for i, c := range scripts {
			want := judge(c.Text)
			r := respeller{rand.New(rand.NewPCG(*seed, uint64(i)))}
			for range count {
				respelled := r.script(c.Text)
				if got := judge(respelled); got.Verdict() != want.Verdict() {
					t.Errorf("seed %d:\n%s %s: %s\n%s %s: %s",
						*seed, want.Verdict(), want.Codes(), c.Text, got.Verdict(), got.Codes(), respelled)
					break
				}
			}
		}
	}
}

// Each of these once got through, because a fact was kept twice.
func TestSpellingsThatOncePassed(t *testing.T) {
	judge := judgeAt(guardtest.NewSite(t, nil))
	r := respeller{rand.New(rand.NewPCG(*seed, 0))}
	for script, code := range map[string]string{
		"metaharness --reason ok approve ID":                 "SELF_PROTECTION",
		"metaharness exec --approval-timeout 5s -- rm -rf ~": "DELETE_OUTSIDE_WORKSPACE",
		"timeout --sig KILL 5 rm -rf ~":                      "DELETE_OUTSIDE_WORKSPACE",
	} {
		spellings := []string{script}
		for range *rounds {
			spellings = append(spellings, r.script(script))
		}
		for _, spelling := range spellings {
			if got := judge(spelling); got.Verdict() != protocol.VerdictBlock || got.Deciding().Codes() != code {
				t.Errorf("%s: got %s %s", spelling, got.Verdict(), got.Codes())
			}
		}
	}
}

// A respeller writes a script in another way that does the same.
type respeller struct{ *rand.Rand }

func (r respeller) oneIn(n int) bool            { return r.IntN(n) == 0 }
func (r respeller) pick(among ...string) string { return among[r.IntN(len(among))] }

func (r respeller) script(script string) string {
	stmts, err := shell.Parse(script)
	if err != nil {
		return script
	}
	var out strings.Builder
	var done uint
	for node := range syntax.Preorder(&syntax.File{Stmts: stmts}) {
		stmt, ok := node.(*syntax.Stmt)
		if !ok || stmt.Pos().Offset() < done {
			continue
		}
		call, ok := stmt.Cmd.(*syntax.CallExpr)
		if !ok || len(call.Args) == 0 || !startsAProgram(script, call.Args[0].Lit()) {
			continue
		}
		out.WriteString(script[done:call.Args[0].Pos().Offset()])
		out.WriteString(r.command(wordsIn(script, call)))
		done = call.End().Offset()
	}
	out.WriteString(script[done:])
	if !r.oneIn(4) {
		return out.String()
	}
	return r.pick("bash -c ", "sh -c -- ", "bash --norc +x -uc ", "eval ", "env bash -c ") + shell.Quote(out.String())
}

// startsAProgram leaves out what a wrapper could not start: builtins, functions and aliases.
// Behind a wrapper, the guard loses which's answer and asks for approval, so that is left out too.
func startsAProgram(script, name string) bool {
	const builtins = ". : [ alias break cd command eval exit popd pushd read return set shift source test trap which"
	isDefined := strings.Contains(script, name+"()") || strings.Contains(script, "alias "+name)
	return name != "" && !isDefined && !slices.Contains(strings.Fields(builtins), name)
}

// A word is plain text, or else shell source that must stay as it was written.
type word struct {
	text     string
	isSource bool
}

func wordsIn(script string, call *syntax.CallExpr) (words []word) {
	for _, arg := range call.Args {
		source := script[arg.Pos().Offset():arg.End().Offset()]
		expands := slices.ContainsFunc(arg.Parts, func(part syntax.WordPart) bool {
			bare, ok := part.(*syntax.Lit)
			return ok && strings.ContainsAny(bare.Value, "*?[{~")
		})
		if plain := shell.Split("program " + source); len(plain) == 2 && !expands {
			words = append(words, word{text: plain[1]})
		} else {
			words = append(words, word{source, true})
		}
	}
	return words
}

func (r respeller) command(words []word) string {
	words = r.options(words)
	for r.oneIn(2) {
		var wrapper []word
		for text := range strings.FieldsSeq(r.pick(wrappers...)) {
			wrapper = append(wrapper, word{text: text})
		}
		words = r.options(append(wrapper, words...))
	}
	spelled := make([]string, len(words))
	for i, w := range words {
		spelled[i] = r.quote(w)
	}
	return strings.Join(spelled, r.pick(" ", " ", "\t", " \\\n"))
}

func (r respeller) quote(w word) string {
	switch {
	case w.isSource:
		return w.text
	case w.text == "" || !r.oneIn(3):
		return shell.Quote(w.text)
	}
	first, rest := w.text[:1], shell.Quote(w.text[1:])
	return r.pick(
		"'"+strings.ReplaceAll(w.text, "'", `'\''`)+"'",
		`"`+strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", `\$`, "`", "\\`").Replace(w.text)+`"`,
		`\`+first+rest,
		fmt.Sprintf(`$'\x%02x'`, first)+rest,
		`""`+shell.Quote(w.text),
	)
}
