package shell

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const (
	maxBraces   = 64  // in one word
	maxSequence = 128 // a longer {1..n} is one unknown number
)

// A longSequence is a part of a word that stands for any of many numbers.
type longSequence struct{ *syntax.Lit }

// braces returns the words that brace expansion makes of one.
func (w *walker) braces(written *syntax.Word) [][]syntax.WordPart {
	count := 0
	for _, part := range written.Parts {
		if lit, ok := part.(*syntax.Lit); ok {
			count += strings.Count(lit.Value, "{")
		}
	}
	if count > maxBraces {
		w.giveUp(fmt.Sprintf("a word has more than %d braces", maxBraces))
		return nil
	}
	// SplitBraces changes its argument, and a loop comes back to this word.
	split := syntax.Word{Parts: written.Parts}
	if count == 0 || !syntax.SplitBraces(&split) {
		return [][]syntax.WordPart{written.Parts}
	}
	return w.product(split.Parts)
}

func (w *walker) product(parts []syntax.WordPart) [][]syntax.WordPart {
	words := [][]syntax.WordPart{nil}
	for _, part := range parts {
		choices := [][]syntax.WordPart{{part}}
		if brace, ok := part.(*syntax.BraceExp); ok {
			choices = w.choices(brace)
		}
		if len(words)*len(choices) > maxFields {
			w.giveUp(fmt.Sprintf("braces make more than %d words of one", maxFields))
		}
		var longer [][]syntax.WordPart
		for _, start := range words {
			for _, choice := range choices {
				if !w.spend(0, 16*(len(start)+len(choice))) {
					return nil
				}
				longer = append(longer, joinParts(start, choice))
			}
		}
		words = longer
	}
	return words
}

// joinParts makes one of the literals that meet, so that {~,a}/b has its tilde.
func joinParts(a, b []syntax.WordPart) []syntax.WordPart {
	if len(a) == 1 && len(b) > 0 {
		left, leftIsText := a[0].(*syntax.Lit)
		right, rightIsText := b[0].(*syntax.Lit)
		if leftIsText && rightIsText && len(left.Value) < 64 {
			return append([]syntax.WordPart{&syntax.Lit{Value: left.Value + right.Value}}, b[1:]...)
		}
	}
	return slices.Concat(a, b)
}

func (w *walker) choices(brace *syntax.BraceExp) (choices [][]syntax.WordPart) {
	if brace.Sequence {
		return sequence(brace)
	}
	for _, element := range brace.Elems {
		choices = append(choices, w.product(element.Parts)...)
	}
	return choices
}

func sequence(brace *syntax.BraceExp) (choices [][]syntax.WordPart) {
	first, last := brace.Elems[0].Lit(), brace.Elems[1].Lit()
	long := [][]syntax.WordPart{{longSequence{&syntax.Lit{Value: "{" + first + ".." + last + "}"}}}}
	from, fromErr := strconv.ParseInt(first, 10, 32)
	to, toErr := strconv.ParseInt(last, 10, 32)
	format := "%d"
	switch {
	case fromErr != nil && len(first) == 1 && len(last) == 1:
		from, to, format = int64(first[0]), int64(last[0]), "%c"
	case fromErr != nil || toErr != nil:
		return long
	case zeroPadded(first) || zeroPadded(last):
		format = fmt.Sprintf("%%0%dd", min(max(len(first), len(last)), 32))
	}
	step := int64(1)
	if len(brace.Elems) > 2 {
		step, _ = strconv.ParseInt(brace.Elems[2].Lit(), 10, 32)
		step = max(step, -step, 1)
	}
	if to < from {
		step = -step
	}
	if (to-from)/step >= maxSequence {
		return long
	}
	for i := range (to-from)/step + 1 {
		choices = append(choices, []syntax.WordPart{&syntax.Lit{Value: fmt.Sprintf(format, from+i*step)}})
	}
	return choices
}

func zeroPadded(number string) bool {
	number = strings.TrimPrefix(number, "-")
	return len(number) > 1 && number[0] == '0'
}
