package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// WithoutGlobQualifiers puts blanks in place of zsh's qualifiers, as in *.go(N), so that
// Bash's grammar reads the pattern, which then matches no less. One that runs code or edits the names stays.
func WithoutGlobQualifiers(script string) string {
	if !strings.Contains(script, "(") {
		return script
	}
	stmts, _ := parseAs(syntax.LangZsh, script) // what doesn't parse stays, for Parse to refuse
	blanked := []byte(script)
	for node := range syntax.Preorder(&syntax.File{Stmts: stmts}) {
		word, ok := node.(*syntax.Word)
		if !ok || len(word.Parts) < 2 {
			continue
		}
		last, ok := word.Parts[len(word.Parts)-1].(*syntax.Lit)
		if !ok || !onlySelects(last.Value) {
			continue
		}
		// Bash's own !(a) and its kin are not qualifiers.
		if at := int(last.Pos().Offset()); strings.HasPrefix(script[at:], last.Value) && strings.IndexByte("!@+?", script[at-1]) < 0 {
			copy(blanked[at:], strings.Repeat(" ", len(last.Value)))
		}
	}
	return string(blanked)
}

func onlySelects(qualifier string) bool {
	const selectors = "NDFLMOUYacdhkmnorswx./@*=%^-+,[]0123456789"
	inner, opens := strings.CutPrefix(qualifier, "(")
	inner, closes := strings.CutSuffix(inner, ")")
	for _, afterPlus := range strings.Split(inner, "+")[1:] { // +name calls a function
		if strings.IndexAny(afterPlus, "0123456789") != 0 {
			return false
		}
	}
	return opens && closes && strings.Trim(inner, selectors) == ""
}
