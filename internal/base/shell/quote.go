package shell

import (
	"strings"
	"unicode"
)

// Join writes words so that any POSIX shell reads them back as they are.
func Join(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		special := func(r rune) bool {
			return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_./:,@%+", r) && (r != '=' || i == 0)
		}
		if quoted[i] = word; word == "" || strings.ContainsFunc(word, special) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
