package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Quote writes a word so that any POSIX shell reads it back as it is.
func Quote(word string) string {
	quoted, err := syntax.Quote(word, syntax.LangPOSIX)
	if err != nil {
		// The library refuses what is not printable, which single quotes hold as it is.
		return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return quoted
}

// Join writes a command line.
func Join(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		// An argument is never taken for an assignment or a keyword, so --a=b and done stay bare.
		probe := "-" + strings.ReplaceAll(word, "=", "-")
		if i > 0 && word != "" && Quote(probe) == probe {
			quoted[i] = word
		} else {
			quoted[i] = Quote(word)
		}
	}
	return strings.Join(quoted, " ")
}

// Split undoes [Join]. It gives nothing for a line that is more than one
// command's words, or that has a word which is computed.
func Split(line string) []string {
	if strings.ContainsRune(line, 0) {
		return nil
	}
	// The parser drops each NUL, and the CR of each CRLF. A NUL between the two saves the CR.
	stmts, err := Parse(strings.ReplaceAll(line, "\r\n", "\r\x00\n"))
	if err != nil || len(stmts) != 1 {
		return nil
	}
	stmt := stmts[0]
	call, ok := stmt.Cmd.(*syntax.CallExpr)
	if !ok || len(call.Assigns) > 0 || len(stmt.Redirs) > 0 || stmt.Negated || stmt.Background {
		return nil
	}
	words, known := literals(call.Args)
	if !known {
		return nil
	}
	return words
}

func literals(words []*syntax.Word) (texts []string, allKnown bool) {
	allKnown = true
	for _, word := range words {
		text, known := literal(word.Parts, "")
		texts = append(texts, text)
		allKnown = allKnown && known
	}
	return texts, allKnown
}

// escapedInQuotes is what a backslash escapes within double quotes. Outside them
// it escapes anything.
const escapedInQuotes = "$`\"\\"

// literal is a word without its quoting, unless a part is computed.
func literal(parts []syntax.WordPart, escapable string) (text string, known bool) {
	var word strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			word.WriteString(unescape(part.Value, escapable))
		case *syntax.SglQuoted:
			if part.Dollar {
				return "", false
			}
			word.WriteString(part.Value)
		case *syntax.DblQuoted:
			quoted, known := literal(part.Parts, escapedInQuotes)
			if !known {
				return "", false
			}
			word.WriteString(quoted)
		default:
			return "", false
		}
	}
	return word.String(), true
}

func unescape(text, escapable string) string {
	var b strings.Builder
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' && i+1 < len(text) && (escapable == "" || strings.IndexByte(escapable, text[i+1]) >= 0) {
			i++
		}
		b.WriteByte(text[i])
	}
	return b.String()
}
