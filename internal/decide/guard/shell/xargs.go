package shell

import (
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/decide/guard/options"
)

func (w *walker) xargs(st state, args []word) state {
	line := options.Of("xargs").Leading().Parse(args)
	in := w.read(w.stdin)
	if list, ok := line.Value("arg-file"); ok {
		in = w.content(w.locate(st, list))
	}
	placeholder, replaces := line.Value("I", "J", "replace")
	if replaces && placeholder.Text == "" {
		placeholder.Text = "{}"
	}
	separators := " \t\n"
	if delimiter, ok := line.Value("delimiter"); ok {
		separators = decodeEscapes(delimiter.Text)
	} else if replaces || line.Has("null") {
		separators = "\n\x00"
	}
	argv := line.Operands
	if len(argv) == 0 {
		argv = options.Literals("echo")
	}
	w.stdin = input{}
	if replaces {
		return w.forEach(st, argv, placeholder.Text, items(in, separators))
	}
	return w.program(st, slices.Concat(argv, items(in, separators)))
}

// items splits what xargs reads. A list too long to follow is an unknown one.
func items(in word, separators string) []word {
	if in.Found {
		separators = "\n"
	}
	unlisted := []word{{Text: "${input}", Unknown: true, Downloaded: in.Downloaded, Listing: in.Listing}}
	if in.Unknown || len(separators) > 8 {
		return unlisted
	}
	var list []word
	for item := range strings.FieldsFuncSeq(in.Text, func(r rune) bool { return strings.ContainsRune(separators, r) }) {
		if len(list) == maxFields {
			return unlisted
		}
		list = append(list, retext(in, strings.Trim(item, `"'`)))
	}
	return list
}

// forEach follows a command once for each item, which goes last if the command
// has no place for it.
func (w *walker) forEach(st state, argv []word, placeholder string, list []word) state {
	if placeholder == "{}" && !slices.ContainsFunc(argv, func(arg word) bool { return strings.Contains(arg.Text, placeholder) }) {
		argv = append(slices.Clip(argv), literal(placeholder))
	}
	for _, item := range list {
		if !w.spend(len(argv), 0) {
			break
		}
		st.out = w.program(st, replace(argv, placeholder, item)).out
	}
	return st
}

// parallel gives its command to a shell, or runs each item if it has none.
func (w *walker) parallel(st state, args []word) state {
	command := options.Of("parallel").Leading().Parse(args).Operands
	list := items(w.read(w.stdin), "\n\x00")
	if at := slices.Index(command, literal(":::")); at >= 0 {
		command, list = command[:at], slices.DeleteFunc(slices.Clone(command[at:]), func(arg word) bool { return arg.Text == ":::" })
	}
	w.stdin = input{}
	template := join(command, " ")
	if !strings.Contains(template.Text, "{}") {
		template = concat(template, literal(" {}"))
	}
	for _, item := range list {
		if len(command) > 0 {
			item = quoted([]word{item})
		}
		if !w.spend(1, len(template.Text)) {
			break
		}
		st = w.child(st, replace([]word{template}, "{}", item)[0], nil)
	}
	return st
}
