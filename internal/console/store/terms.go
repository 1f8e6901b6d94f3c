package store

import (
	"crypto/sha256"
	"encoding/hex"
	"strconv"
	"strings"
	"unicode"

	"github.com/metaharness/metaharness/internal/base/loosejson"
	"github.com/metaharness/metaharness/internal/store/journal"
)

// One full-text index holds an entry's words and the values that it can be filtered by.
// Any mix of filters and words is then one intersection of lists that are in the order of time.

// facet is the term for a field's value. No word has an underscore, so none can pass for one.
func facet[S ~string](field string, value S) string {
	sum := sha256.Sum256([]byte(value))
	return "_" + field + hex.EncodeToString(sum[:8])
}

func machineFacet(id int64) string { return "_machine" + strconv.FormatInt(id, 10) }

func dayFacet(id int64) string { return "_day" + strconv.FormatInt(id/idsInADay, 10) }

func hourFacet(id int64) string { return "_hour" + strconv.FormatInt(id/idsInAnHour, 10) }

const (
	wouldStopFacet = "_wouldstop"
	longestWord    = 64 // in bytes; a longer one is found by its start
)

// wordsOf splits text into runs of letters and digits, in lower case.
func wordsOf(text string) []string {
	words := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	for i, word := range words {
		if len(word) > longestWord {
			words[i] = strings.ToValidUTF8(word[:longestWord], "")
		}
	}
	return words
}

func termsOf(id, machine int64, e journal.Entry) string {
	terms := []string{
		dayFacet(id), hourFacet(id), machineFacet(machine), facet("kind", e.Kind), facet("surface", e.Surface), facet("run", e.Run),
	}
	if e.Kind == journal.Decided {
		terms = append(terms, facet("verdict", e.Verdict), facet("decision", e.Decision))
	}
	if e.WouldStop() {
		terms = append(terms, wouldStopFacet)
	}
	texts := []string{e.Tool, e.Resource, e.Dir, e.Command, e.Principal, e.User, e.Host, e.By, e.Event, e.Detail, e.Run}
	texts = append(append(append(texts, e.Argv...), e.Paths...), stringsIn(e.Input)...)
	for _, f := range e.Findings {
		terms, texts = append(terms, facet("code", f.Code)), append(texts, f.Code, f.Part)
	}
	return strings.Join(append(terms, wordsOf(strings.Join(texts, " "))...), " ")
}

// stringsIn undoes JSON's escapes, which would join the n of a newline to the next word.
func stringsIn(input []byte) (found []string) {
	if input == nil {
		return nil
	}
	decoder := loosejson.NewDecoder(input)
	for {
		token, err := decoder.ReadToken()
		if err != nil {
			return found
		}
		found = append(found, token.String())
	}
}
