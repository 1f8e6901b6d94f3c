// Package redact finds secrets in text: by a token's known shape, by the name
// or flag in front of a value, and by the values that an environment holds. A
// secret with none of these marks is not found.
package redact

import (
	"slices"
	"strings"

	"github.com/metaharness/metaharness/adapter"
)

// Mark stands in for a secret.
const Mark = "[redacted]"

// A Redactor also knows some secrets by their value.
type Redactor struct{ values []string }

// New knows the values given, and those of the variables that look secret.
func New(environ []string, values ...string) Redactor {
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		if adapter.LooksSecret(name, "-") && isSecretName(name) && !strings.HasPrefix(value, "/") {
			values = append(slices.Clip(values), value)
		}
	}
	return Redactor{slices.DeleteFunc(slices.Clone(values), func(v string) bool { return len(v) < adapter.ShortestSecret })}
}

type span struct{ from, to int }

// spans are sorted and apart.
func (r Redactor) spans(text string) []span {
	if text == "" {
		return nil
	}
	var found []span
	joined := strings.ReplaceAll(text, "\\\n", "  ") // a command goes on after a backslash
	lower := asciiLower(joined)
	for _, patterns := range [][]pattern{shapes, contexts} {
		for _, p := range patterns {
			found = append(found, p.find(joined, lower)...)
		}
	}
	for _, value := range r.values {
		for at := 0; ; {
			i := strings.Index(text[at:], value)
			if i < 0 {
				break
			}
			found = append(found, span{at + i, at + i + len(value)})
			at += i + len(value)
		}
	}
	return merge(found)
}

func merge(found []span) (merged []span) {
	slices.SortFunc(found, func(a, b span) int { return a.from - b.from })
	for _, s := range found {
		if last := len(merged) - 1; last >= 0 && s.from <= merged[last].to {
			merged[last].to = max(merged[last].to, s.to)
		} else {
			merged = append(merged, s)
		}
	}
	return merged
}

// Text hides each secret.
func (r Redactor) Text(text string) string { return hide(text, r.spans(text)) }

func hide(text string, spans []span) string {
	if len(spans) == 0 {
		return text
	}
	var b strings.Builder
	at := 0
	for _, s := range spans {
		b.WriteString(text[at:s.from] + Mark)
		at = s.to
	}
	return b.String() + text[at:]
}

// Argv hides the secrets of a command, in which one word may mark the next.
func (r Redactor) Argv(argv []string) []string {
	// No shell is left to expand a word, so one that begins with $ is a value.
	words := slices.Clone(argv)
	for i, word := range words {
		if !strings.ContainsAny(word, " \n") {
			words[i] = strings.ReplaceAll(word, "$", "S")
		}
	}
	spans := merge(slices.Concat(r.spans(strings.Join(argv, " ")), r.spans(strings.Join(words, " "))))
	hidden := make([]string, len(argv))
	start := 0
	for i, word := range argv {
		var own []span
		for _, s := range spans {
			from, to := max(s.from-start, 0), min(s.to-start, len(word))
			if from >= to {
				continue
			}
			// No shell is left to split the word, so a value runs to its end.
			if before := word[:from]; from == 0 || strings.HasSuffix(before, "=") && !strings.ContainsAny(before, " \n?") {
				own = append(own, span{from, len(word)})
				break
			}
			own = append(own, span{from, to})
		}
		hidden[i] = hide(word, own)
		start += len(word) + 1
	}
	return hidden
}

// Shapes names the kinds of token that text holds, judging by shape alone.
func Shapes(text string) []string {
	var kinds []string
	lower := asciiLower(text)
	for _, p := range shapes {
		if len(p.find(text, lower)) > 0 {
			kinds = append(kinds, p.kind)
		}
	}
	return kinds
}

// asciiLower keeps every offset, which strings.ToLower does not.
func asciiLower(text string) string {
	lower := []byte(text)
	for i, c := range lower {
		if 'A' <= c && c <= 'Z' {
			lower[i] = c | 0x20
		}
	}
	return string(lower)
}
