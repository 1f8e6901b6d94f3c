// Package options splits a command's arguments as getopt would.
package options

import (
	"strings"

	"github.com/metaharness/metaharness/internal/decide/guard"
)

// An Option is one flag, such as -r or --force, and its value if it has one.
type Option struct {
	Name  string
	Value guard.Word
}

// A Line is a command's arguments, sorted into options and operands. Its
// methods take the spellings of an option in one string, parted by spaces.
type Line struct {
	Options  []Option
	Operands []guard.Word
}

// Parse reads options wherever they stand. Those in valued take a value.
func Parse(args []guard.Word, valued string) Line { return parse(args, valued, false) }

// Leading reads options up to the first operand, as a wrapper does.
func Leading(args []guard.Word, valued string) Line { return parse(args, valued, true) }

func parse(args []guard.Word, valued string, leading bool) Line {
	var line Line
	var given [256]bool // a letter that is repeated is kept once
	for i := 0; i < len(args); i++ {
		arg := args[i]
		next := func() (value guard.Word) {
			if i++; i < len(args) {
				value = args[i]
			}
			return value
		}
		switch {
		case arg.Text == "--":
			line.Operands = append(line.Operands, args[i+1:]...)
			return line
		case len(arg.Text) < 2 || arg.Text[0] != '-':
			if leading {
				line.Operands = args[i:]
				return line
			}
			line.Operands = append(line.Operands, arg)
		case Among(arg.Text, valued):
			line.Options = append(line.Options, Option{arg.Text, next()})
		case arg.Text[1] == '-':
			name, _, _ := strings.Cut(arg.Text, "=")
			line.Options = append(line.Options, Option{name, From(arg, len(name)+1)})
		default:
			for at := 1; at < min(len(arg.Text), maxCluster) && (!arg.Unknown || at < arg.Known); at++ {
				option := Option{Name: "-" + arg.Text[at:at+1]}
				if Among(option.Name, valued) {
					if option.Value = From(arg, at+1); option.Value.Text == "" {
						option.Value = next()
					}
					at = len(arg.Text)
				}
				if option.Value.Text != "" || !given[option.Name[1]] {
					line.Options = append(line.Options, option)
				}
				given[option.Name[1]] = true
			}
		}
	}
	return line
}

// maxCluster is more letters than any command has options.
const maxCluster = 256

// Has reports whether one of the options was given.
func (l Line) Has(names string) bool {
	_, ok := l.Value(names)
	return ok
}

// Abbreviates reports whether the long option was given, in full or cut short.
func (l Line) Abbreviates(long string) bool {
	for _, option := range l.Options {
		if len(option.Name) > len("--") && strings.HasPrefix(long, option.Name) {
			return true
		}
	}
	return false
}

// Value returns the value that the option was first given.
func (l Line) Value(names string) (guard.Word, bool) {
	for _, option := range l.Options {
		if Among(option.Name, names) {
			return option.Value, true
		}
	}
	return guard.Word{}, false
}

// Values returns every value of an option that may be repeated.
func (l Line) Values(names string) []guard.Word {
	var values []guard.Word
	for _, option := range l.Options {
		if Among(option.Name, names) {
			values = append(values, option.Value)
		}
	}
	return values
}

// Among reports whether name is one of names, which spaces part.
func Among(name, names string) bool {
	for candidate := range strings.SplitSeq(names, " ") {
		if candidate == name && name != "" {
			return true
		}
	}
	return false
}

// From returns the word without its first n bytes.
func From(word guard.Word, n int) guard.Word {
	word.Text = word.Text[min(n, len(word.Text)):]
	word.Known = max(word.Known-n, 0)
	word.Tail = min(word.Tail, len(word.Text))
	return word
}
