// Package options reads a command line as the program itself would. What a
// program takes is data: a [Spec].
package options

import "strings"

// A Style is a way to spell options. Each ends its options at "--".
type Style string

// The styles.
const (
	// GetoptStyle is getopt_long's: letters may be bundled, and names cut short.
	GetoptStyle Style = "getopt"
	// GitStyle adds --no-NAME and --end-of-options to that.
	GitStyle Style = "git"
	// ExactStyle is that of pflag, clap and popt: letters may be bundled, a name
	// is written in full, and -a=b gives a the value b.
	ExactStyle Style = "exact"
	// SingleDashStyle is that of Go's flag: a name in full, after one dash or two.
	SingleDashStyle Style = "single-dash"
	// ShellStyle is that of sh and set: letters are bundled after - or +, which
	// negates them. A value is always the next word, and a lone - ends the options.
	ShellStyle Style = "shell"
)

// A Spec says how a program reads its arguments.
type Spec struct {
	Style Style
	// Options has spaces between the options. Each is its spellings, with commas
	// between them, and is known by the last: "f,force". A mark may follow:
	//
	//	=   it takes a value, attached or as the next word
	//	?   it may have a value attached
	//	==  it takes two words, of which the first is kept
	//	=$  it takes a value, and all that follows is operands
	//
	// An ambiguous abbreviation, which another version of the program might accept,
	// is read as the first option that it fits: so list the dangerous ones first.
	// List too any option whose whole name is the start of a listed one.
	Options string
	// StopsAtOperand ends the options at the first operand, as a wrapper does.
	StopsAtOperand bool
	// UnlistedTakeValues is for a program with few switches, which are all listed.
	// Without it, and for letters, an option that is not listed takes no value.
	UnlistedTakeValues bool
}

// Getopt is a Spec in GetoptStyle.
func Getopt(options string) Spec { return Spec{Style: GetoptStyle, Options: options} }

// Git is a Spec in GitStyle.
func Git(options string) Spec { return Spec{Style: GitStyle, Options: options} }

// Exact is a Spec in ExactStyle.
func Exact(options string) Spec { return Spec{Style: ExactStyle, Options: options} }

// SingleDash is a Spec in SingleDashStyle.
func SingleDash(options string) Spec { return Spec{Style: SingleDashStyle, Options: options} }

// Leading is the spec with StopsAtOperand set.
func (s Spec) Leading() Spec {
	s.StopsAtOperand = true
	return s
}

// TakesValue reports whether the option with just this spelling needs a value.
func (s Spec) TakesValue(spelling string) bool {
	return s.find(func(listed string) bool { return listed == spelling }).takesValue()
}

// Name gives the name by which the option with just this spelling is known, or "" if it is not listed.
func (s Spec) Name(spelling string) string {
	return s.find(func(listed string) bool { return listed == spelling }).name
}

// An entry is one of a spec's options. The zero value is one that is not listed.
type entry struct{ name, mark string }

func (e entry) takesValue() bool { return strings.HasPrefix(e.mark, "=") }

// find gives the first option with a spelling that fits.
func (s Spec) find(fits func(spelling string) bool) entry {
	for option := range strings.FieldsSeq(s.Options) {
		spellings := strings.TrimRight(option, "=?$")
		for spelling := range strings.SplitSeq(spellings, ",") {
			if fits(spelling) {
				return entry{spellings[strings.LastIndexByte(spellings, ',')+1:], option[len(spellings):]}
			}
		}
	}
	return entry{}
}

func (s Spec) findName(given string) entry {
	isName := func(spelling string) bool { return len(spelling) > 1 || s.Style == SingleDashStyle }
	whole := s.find(func(spelling string) bool { return isName(spelling) && spelling == given })
	if whole.name != "" || given == "" || s.Style != GetoptStyle && s.Style != GitStyle {
		return whole
	}
	return s.find(func(spelling string) bool { return isName(spelling) && strings.HasPrefix(spelling, given) })
}
