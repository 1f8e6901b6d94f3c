package shell

import (
	"strings"

	shelltext "github.com/metaharness/metaharness/internal/base/shell"
	"github.com/metaharness/metaharness/internal/decide/guard"
)

// A word is an argument, a variable's value, or what a command writes.
type word = guard.Word

func literal(text string) word { return word{Text: text} }

func unknown(spelling string) word { return word{Text: spelling, Unknown: true} }

// exact reports whether the word stands for its Text and nothing else.
func exact(w word) bool { return !w.Unknown && !w.Glob }

// opaque reports whether not even the start of the word is known.
func opaque(w word) bool { return w.Unknown && strings.TrimSpace(w.Text[:w.Known]) == "" }

// A builder joins words in linear time.
type builder struct {
	text  []byte
	marks word
}

func (b *builder) add(part word) {
	switch m := &b.marks; {
	case part.Unknown && !m.Unknown:
		m.Unknown, m.Known, m.Tail = true, len(b.text)+part.Known, part.Tail
	case part.Unknown:
		m.Tail = part.Tail
	case m.Unknown:
		m.Tail += len(part.Text)
	}
	b.keepSelection(part)
	b.marks.Glob = b.marks.Glob || part.Glob
	b.marks.Found = b.marks.Found || part.Found
	b.marks.Narrowed = b.marks.Narrowed || part.Narrowed
	b.marks.Downloaded = b.marks.Downloaded || part.Downloaded
	b.marks.Assumed = b.marks.Assumed || part.Assumed
	// What is past the limit is dropped, and the budget then ends the walk.
	if len(b.text) > maxScript {
		b.marks.Unknown, b.marks.Known, b.marks.Tail = true, 0, 0
		return
	}
	b.text = append(b.text, part.Text...)
}

// keepSelection keeps what is known of the files that are meant, while it holds.
func (b *builder) keepSelection(part word) {
	m := &b.marks
	if part.Found && m.Found {
		m.Except = m.Except.Shared(part.Except)
	} else if part.Found {
		m.Except = part.Except
	}
	if len(b.text) == 0 && m.Listing == nil || part.Listing != nil && string(b.text) == "./" {
		m.Listing = part.Listing
	} else if part.Unknown || part.Text != "" && part.Text != "\n" {
		m.Listing = nil
	}
	if part.OrPrograms != "" {
		m.OrPrograms = part.OrPrograms
	}
}

func (b *builder) word() word {
	joined := b.marks
	joined.Text = string(b.text)
	return joined
}

func concat(parts ...word) word { return join(parts, "") }

func join(words []word, separator string) word {
	if len(words) == 1 {
		return words[0]
	}
	var b builder
	for i, part := range words {
		if i > 0 {
			b.add(literal(separator))
		}
		b.add(part)
	}
	return b.word()
}

// retext gives a word other text. An unknown word then has no known part.
func retext(w word, text string) word {
	w.Text, w.Known, w.Tail = text, 0, 0
	return w
}

// chomp takes off trailing newlines, as a substitution does.
func chomp(w word) word {
	trimmed := strings.TrimRight(w.Text, "\n")
	w.Tail = max(w.Tail-(len(w.Text)-len(trimmed)), 0)
	w.Text, w.Known = trimmed, min(w.Known, len(trimmed))
	return w
}

// replace puts value wherever a wrapper's placeholder stands in the words.
func replace(words []word, placeholder string, value word) []word {
	replaced := make([]word, len(words))
	for i, w := range words {
		replaced[i] = w
		if placeholder == "" || !strings.Contains(w.Text, placeholder) {
			continue
		}
		replaced[i] = join(spliced(strings.Split(w.Text, placeholder), value), "")
		if w.Unknown {
			replaced[i] = retext(w, replaced[i].Text)
		}
	}
	return replaced
}

func spliced(texts []string, value word) []word {
	parts := make([]word, 0, 2*len(texts))
	for _, text := range texts {
		parts = append(parts, value, literal(text))
	}
	return parts[1:]
}

// baseName returns a path's last element, if that much of it is known.
func baseName(path word) (string, bool) {
	slash := strings.LastIndexByte(path.Text, '/')
	name := path.Text[slash+1:]
	if path.Unknown && (slash < 0 || path.Tail <= len(name)) {
		return "", false
	}
	return name, !path.Glob || !hasWildcard(name)
}

func hasWildcard(text string) bool {
	bracket := strings.IndexByte(text, '[')
	return strings.ContainsAny(text, "*?") || bracket >= 0 && strings.Contains(text[bracket:], "]")
}

// quoted spells words so that a shell reads them back as they are.
func quoted(words []word) word {
	spelled := make([]word, len(words))
	for i, w := range words {
		if spelled[i] = w; exact(w) {
			spelled[i].Text = shelltext.Quote(w.Text)
		}
	}
	return join(spelled, " ")
}
