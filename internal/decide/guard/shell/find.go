package shell

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/decide/guard"
	"github.com/metaharness/metaharness/internal/decide/guard/options"
)

// A filter is one way in which find's expression can select a file.
type filter struct {
	name     word // a pattern for its last element, if there is one
	narrowed bool // other tests leave some of those out
	empty    bool // only what holds nothing
	except   guard.Exclusions

	// A filter whose one test is of a name or path says exactly what its
	// opposite leaves out.
	tests int
	sole  guard.Exclusion
}

// without leaves out of filters what the others surely select.
func without(filters, others []filter) {
	for _, other := range others {
		for i := 0; i < len(filters) && other.tests == 1 && other.sole.Pattern != ""; i++ {
			filters[i].except = filters[i].except.With(other.sole)
		}
	}
}

func isPruned(f filter) bool { return f.sole.Pruned }

// A search reads find's expression, and follows its actions.
type search struct {
	*walker
	st         state
	roots      []word
	rest       []word
	shallow    bool // -maxdepth 1
	acted      bool
	depthFirst bool // so that -prune has no effect
}

// find stands a pattern in for the paths that it would select, and shows
// -delete as the rm that it amounts to.
func (w *walker) find(st state, args []word) state {
	for options.FirstAmong(args, "-H -L -P -E -x -s -O1 -O2 -O3 --") {
		args = args[1:]
	}
	end := slices.IndexFunc(args, func(arg word) bool { return strings.HasPrefix(arg.Text, "-") || arg.Text == "(" || arg.Text == "!" })
	if end < 0 {
		end = len(args)
	}
	s := search{walker: w, st: st, roots: args[:end], rest: args[end:]}
	s.depthFirst = options.AnyAmong(s.rest, "-depth -d -delete")
	if end == 0 {
		s.roots = options.Literals(".")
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
	start = slices.Clone(start)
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
			if token != "," && s.spend(len(start)*len(current), 0) {
				without(start, current)
			}
			selected, current = append(selected, slices.DeleteFunc(current, isPruned)...), slices.Clone(start)
		case "(":
			current = s.group(current, negated)
		case "-prune":
			for i := range current {
				current[i].sole.Pruned = !s.depthFirst
			}
		case "-a", "-and":
		case "-delete", "-exec", "-execdir", "-ok", "-okdir", "-print", "-print0", "-printf", "-ls":
			s.act(token, current)
		default:
			s.test(token, negated, current)
		}
		negated = false
	}
	return append(selected, current...)
}

func (s *search) group(outer []filter, negated bool) []filter {
	if !negated {
		return s.expression(outer)
	}
	fresh := slices.Clone(outer)
	for i := range fresh {
		fresh[i].tests, fresh[i].sole = 0, guard.Exclusion{}
		outer[i].tests += 2
	}
	if inner := s.expression(fresh); s.spend(len(outer)*len(inner), 0) {
		without(outer, inner)
	}
	return outer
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
	var named guard.Exclusion
	if options.Among(token, byName) && !value.Unknown {
		named = guard.Exclusion{Pattern: value.Text, ByName: token == "-name" || token == "-iname"}
	}
	for i := range filters {
		f := &filters[i]
		switch {
		case options.Among(token, "-maxdepth -xdev -mount"):
		case !negated && token == "-type" && value.Text == "d":
			f.sole.FoldersOnly = true
		case !negated && named.Pattern != "":
			f.tests, f.sole.Pattern, f.sole.ByName = f.tests+1, named.Pattern, named.ByName
		default:
			f.tests += 2
		}
		switch {
		case negated && named.Pattern != "":
			// It is not narrowed: all but a few is as good as all.
			f.except = f.except.With(named)
		case negated:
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
			paths = append(paths, concat(root, word{Text: below + f.name.Text, Glob: true, Found: true, Narrowed: f.narrowed || f.empty, Except: f.except}))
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
			s.show(s.st, guard.Command{Name: "rm", Args: append(options.Literals("-r", "--"), paths...)})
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
			filters[i].tests += 2
			filters[i].narrowed = filters[i].narrowed || options.FirstAmong(argv, "grep test [ cmp")
		}
	}
}

// fd is find with a regular expression for the name, which is not followed.
func (w *walker) fd(st state, args []word) state {
	line := options.Of("fd").Parse(args)
	command := line.Values("exec")
	if len(command) > 0 {
		command = append(command, line.Operands[line.Dashes:]...)
		line.Operands = line.Operands[:line.Dashes]
	}
	s := search{walker: w, st: st, roots: options.Literals(".")}
	if len(line.Operands) > 1 {
		s.roots = line.Operands[1:]
	}
	selected := []filter{{narrowed: line.Has("extension") || len(line.Operands) > 0 && strings.Trim(line.Operands[0].Text, ".*") != ""}}
	for _, glob := range line.Values("exclude") {
		if !glob.Unknown {
			selected[0].except = selected[0].except.With(guard.Exclusion{Pattern: glob.Text, ByName: true, Pruned: true})
		}
	}
	if len(command) == 0 {
		s.print(selected)
		return s.st
	}
	return w.forEach(st, command, "{}", s.paths(selected))
}
