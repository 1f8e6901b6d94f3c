package options

import (
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/base/shell"
	"github.com/metaharness/metaharness/internal/decide/guard"
)

// From gives a word without its first n bytes.
func From(word guard.Word, n int) guard.Word {
	word.Text = word.Text[min(n, len(word.Text)):]
	word.Known = max(word.Known-n, 0)
	word.Tail = min(word.Tail, len(word.Text))
	return word
}

// Opaque reports whether not even the start of a word is known, so that it
// could be an option as well as an operand.
func Opaque(word guard.Word) bool { return word.Unknown && word.Known == 0 }

// Among reports whether name is in a list with a space between its items. Such
// a list is a constant, which costs nothing when the program starts.
func Among(name, list string) bool {
	for item := range strings.FieldsSeq(list) {
		if item == name {
			return true
		}
	}
	return false
}

// FirstAmong reports whether there is a first word, and it is [Among] the list.
func FirstAmong(words []guard.Word, list string) bool {
	return len(words) > 0 && Among(words[0].Text, list)
}

// AnyAmong reports whether one of the words is [Among] the list.
func AnyAmong(words []guard.Word, list string) bool {
	return slices.ContainsFunc(words, func(word guard.Word) bool { return Among(word.Text, list) })
}

// Literals makes words that stand for their texts and nothing else.
func Literals(texts ...string) []guard.Word {
	words := make([]guard.Word, len(texts))
	for i, text := range texts {
		words[i].Text = text
	}
	return words
}

// Texts gives each word's text.
func Texts(words []guard.Word) []string {
	texts := make([]string, len(words))
	for i, word := range words {
		texts[i] = word.Text
	}
	return texts
}

// SuggestsOptions reports whether an opaque word is named like a holder of
// options, as $FLAGS and "$@" are and "$BRANCH" is not.
func SuggestsOptions(word guard.Word) bool {
	if !Opaque(word) {
		return false
	}
	names := strings.FieldsFunc(strings.ToLower(word.Text), func(r rune) bool { return strings.ContainsRune("${}[]()_:-+\"` ", r) })
	for _, name := range names {
		if Among(name, "@ * arg args argv extra flag flags force hard mode opt option options opts params") {
			return true
		}
	}
	return false
}

// Quote writes words as shell text that gives them back. What was unresolved
// stays so.
func Quote(words ...guard.Word) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		known, rest := word.Text, ""
		if word.Unknown {
			known, rest = word.Text[:min(word.Known, len(word.Text))], `"${unresolved_name}"`
		}
		if SuggestsOptions(word) {
			rest = `"${unresolved_options}"`
		}
		quoted[i] = shell.Quote(known) + rest
	}
	return strings.Join(quoted, " ")
}

// Split cuts text into words at blanks, with quotes and backslashes but no
// expansion, as git does for an alias and Terraform for TF_CLI_ARGS.
func Split(text string) (words []guard.Word) {
	var word []byte
	var quote byte
	begun := false
	for i := 0; i < len(text); i++ {
		switch b := text[i]; {
		case quote == 0 && strings.IndexByte(" \t\r\n", b) >= 0:
			if begun {
				words = append(words, guard.Word{Text: string(word)})
			}
			word, begun = word[:0], false
			continue
		case quote == 0 && (b == '\'' || b == '"'):
			quote = b
		case quote != 0 && b == quote:
			quote = 0
		case b == '\\' && quote != '\'' && i+1 < len(text):
			i++
			word = append(word, text[i])
		default:
			word = append(word, b)
		}
		begun = true
	}
	if begun {
		words = append(words, guard.Word{Text: string(word)})
	}
	return words
}
