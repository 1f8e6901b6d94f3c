package yamldoc

import (
	"bytes"
	"fmt"
)

// pastingFault names what a copy from a page or a chat has left on a line, where nobody can see it.
func pastingFault(data []byte, number int) string {
	for line := range bytes.Lines(data) {
		if number--; number > 0 {
			continue
		}
		words := bytes.TrimLeft(line, " \t")
		switch indent := line[:len(line)-len(words)]; {
		case bytes.HasPrefix(words, []byte("```")):
			return "this is a Markdown fence; take it out, and the one that closes it"
		case bytes.Contains(indent, []byte("\t")):
			return "this line is indented with a tab; use spaces"
		case bytes.HasPrefix(words, []byte("\u00a0")) || bytes.Contains(words, []byte(":\u00a0")) || bytes.HasPrefix(words, []byte("-\u00a0")):
			return "this line has a no-break space (U+00A0); type a plain one"
		}
		break
	}
	return ""
}

// nearPastingFault also looks at the line before, since a parser often finds out one line late.
func nearPastingFault(data []byte, number int) error {
	for _, number := range []int{number, max(number-1, 1)} {
		if fault := pastingFault(data, number); fault != "" {
			return fmt.Errorf("not valid YAML or JSON: line %d: %s", number, fault)
		}
	}
	return nil
}
