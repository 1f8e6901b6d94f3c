package shell

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/guard"
	"github.com/metaharness/metaharness/internal/guard/shell/options"
)

// A filter is one way in which find's expression can select a file.
type filter struct {
	name     word // a pattern for its last element, if there is one
	narrowed bool // other tests leave some of those out
	empty    bool // only what holds nothing
}

// A search reads find's expression, and follows its actions.
type search struct {
	*walker
	st      state
	roots   []word
	rest    []word
	shallow bool // -maxdepth 1
	acted   bool
}

// find stands a pattern in for the paths that it would select, and shows
// -delete as the rm that it amounts to.
func (w *walker) find(st state, args []word) state {
	for len(args) > 0 && options.Among(args[0].Text, "-H -L -P -E -x -s -O1 -O2 -O3 --") {
		args = args[1:]
	}
	end := slices.IndexFunc(args, func(arg word) bool { return strings.HasPrefix(arg.Text, "-") || arg.Text == "(" || arg.Text == "!" })
	if end < 0 {
		end = len(args)
	}
	s := search{walker: w, st: st, roots: args[:end], rest: args[end:]}
	if end == 0 {
		s.roots = literals(".")
	}
	if selected := s.expression([]filter{{}}); !s.acted {
		s.print(selected)
	}
	return s.st
}

// expression returns the ways through alternatives, up to a closing bracket.
func (s *search) expression(start []filter) (selected []filter) {
	if !s.descend() {
		return nil
	}
	defer s.ascend()
	current, negated := slices.Clone(start), false
	for len(s.rest) > 0 && s.spend(1+len(current), 0) {
		token := s.take().Text
		switch token {
		case ")":
			return append(selected, current...)
		case "!", "-not":
			negated = !negated
			continue
		case "-o", "-or", ",":
			selected, current = append(selected, current...), slices.Clone(start)
		case "(":
			if inner := s.expression(current); !negated {
				current = inner
			}
		case "-prune":
			current = nil
		case "-delete", "-exec", "-execdir", "-ok", "-okdir", "-print", "-print0", "-printf", "-ls":
			s.act(token, current)
		default:
			s.test(token, negated, current)
		}
		negated = false
	}
	return append(selected, current...)
}

func (s *search) take() (next word) {
	if len(s.rest) > 0 {
		next, s.rest = s.rest[0], s.rest[1:]
	}
	return next
}

func (s *search) test(token string, negated bool, filters []filter) {
	const (
		byName    = "-name -iname -path -ipath -wholename"
		narrowing = "-regex -iregex -mtime -mmin -atime -amin -ctime -cmin -newer -newermt -size -perm -user -group -lname -links -inum -samefile"
	)
	var value word
	if options.Among(token, byName+" "+narrowing+" -type -xtype -maxdepth -mindepth -regextype -fprint") {
		value = s.take()
	}
	s.shallow = s.shallow || token == "-maxdepth" && value.Text == "1"
	for i := range filters {
		switch f := &filters[i]; {
		case negated:
			// All but a few is as good as all.
		case options.Among(token, byName):
			name := filepath.Base(value.Text)
			f.narrowed = f.narrowed || value.Unknown || name != value.Text && strings.Trim(filepath.Dir(value.Text), "*./") != ""
			if f.name.Text == "" || name != "*" {
				f.name = literal(name)
			}
		case token == "-empty":
			f.empty = true
		case options.Among(token, narrowing), strings.HasSuffix(token, "type") && value.Text == "l":
			f.narrowed = true
		}
	}
}

func (s *search) paths(filters []filter) (paths []word) {
	for _, root := range s.roots {
		for _, f := range filters {
			below := "/**/"
			if s.shallow {
				below = "/"
			}
			if f.name.Text == "" {
				f.name.Text = "*"
			}
			if !s.spend(1, len(root.Text)+len(f.name.Text)) {
				return nil
			}
			paths = append(paths, concat(root, word{Text: below + f.name.Text, Glob: true, Found: true, Narrowed: f.narrowed || f.empty}))
		}
	}
	return paths
}

func (s *search) print(filters []filter) {
	if paths := s.paths(filters); len(paths) > 0 {
		s.st = s.emit(s.st, concat(join(paths, "\n"), literal("\n")))
	}
}

func (s *search) act(action string, filters []filter) {
	s.acted = true
	switch action {
	case "-print", "-print0":
		s.print(filters)
	case "-printf", "-ls":
		s.st = s.emit(s.st, unknown(""))
	case "-delete":
		if paths := s.paths(slices.DeleteFunc(slices.Clone(filters), func(f filter) bool { return f.empty })); len(paths) > 0 {
			s.show(s.st, guard.Command{Name: "rm", Args: append(literals("-r", "--"), paths...)})
		}
	default:
		var argv []word
		for len(s.rest) > 0 {
			arg := s.take()
			if arg.Text == ";" || arg.Text == "+" && len(argv) > 0 && argv[len(argv)-1].Text == "{}" {
				break
			}
			argv = append(argv, arg)
		}
		for _, path := range s.paths(filters) {
			s.st.out = s.program(s.st, replace(argv, "{}", path)).out
		}
		// A command is a test too: -exec grep -q x {} \; -delete.
		for i := range filters {
			filters[i].narrowed = filters[i].narrowed || len(argv) > 0 && options.Among(argv[0].Text, "grep test [ cmp")
		}
	}
}

// fd is find with a regular expression for the name, which is not followed.
func (w *walker) fd(st state, args []word) state {
	at := slices.IndexFunc(args, func(arg word) bool { return options.Among(arg.Text, "-x -X --exec --exec-batch") })
	if at < 0 {
		at = len(args)
	}
	line := options.Parse(args[:at], "-e --extension -t --type -E --exclude -d --max-depth -S --size")
	s := search{walker: w, st: st, roots: literals(".")}
	if len(line.Operands) > 1 {
		s.roots = line.Operands[1:]
	}
	selected := []filter{{narrowed: line.Has("-e --extension") || len(line.Operands) > 0 && strings.Trim(line.Operands[0].Text, ".*") != ""}}
	if at == len(args) {
		s.print(selected)
		return s.st
	}
	return w.forEach(st, args[at+1:], "{}", s.paths(selected))
}
