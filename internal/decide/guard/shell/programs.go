package shell

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/decide/guard/options"
)

const (
	someFolder = "${folder}"
	// maxPrograms is how many programs one word is followed as.
	maxPrograms = 64
)

// whereIs is a program's path, of which only the name is known.
func whereIs(program word) word {
	return concat(unknown(someFolder), literal("/"), program, literal("\n"))
}

func (w *walker) lookForProgram(st state, program word) []state {
	return []state{w.emit(st, whereIs(program)).with(succeeded), st.with(failed)}
}

// eitherProgram joins the outputs of `command -v a || command -v b || echo c`.
func eitherProgram(a, b word) (word, bool) {
	if !strings.HasPrefix(a.Text, someFolder) {
		a, b = b, a
	}
	name := func(out word) (string, bool) {
		name, known := baseName(chomp(out))
		return name, known && name != "" && !out.Downloaded && !strings.ContainsAny(chomp(out).Text, " \t\n")
	}
	_, first := name(a)
	other, second := name(b)
	if !first || !second || !a.Unknown || !strings.HasPrefix(a.Text, someFolder) {
		return word{}, false
	}
	names := strings.Fields(a.OrPrograms + " " + other + " " + b.OrPrograms)
	slices.Sort(names)
	names = slices.Compact(names)
	a.OrPrograms = strings.Join(names, " ")
	return a, len(names) <= maxPrograms
}

// candidates returns the programs that a word may stand for, if they can be listed.
func (w *walker) candidates(st state, program word) (all []word) {
	if others := program.OrPrograms; others != "" {
		program.OrPrograms = ""
		return append(options.Literals(strings.Fields(others)...), program)
	}
	spelledFolder, pattern := filepath.Split(program.Text)
	if !program.Glob || program.Unknown || program.Found || !hasWildcard(pattern) || hasWildcard(spelledFolder) {
		return nil
	}
	folder := w.locate(st, literal(spelledFolder))
	if folder == "" || !w.scan.Sees(folder) || !w.isFolder(folder) {
		return nil
	}
	var names []string
	for _, entry := range w.scan.Files.List(folder, maxFields) {
		names = append(names, entry.Name())
	}
	for path := range w.written {
		if filepath.Dir(path) == folder {
			names = append(names, filepath.Base(path))
		}
	}
	if !w.spend((len(names)+len(w.written))/4, 0) || len(names) >= maxFields {
		return nil
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if matched, _ := filepath.Match(pattern, name); matched {
			all = append(all, literal(spelledFolder+name))
		}
	}
	if len(all) > maxPrograms {
		return nil
	}
	return all
}

// namesScripts knows a pattern such as tests/*.sh, which no system tool matches.
func namesScripts(program word) bool {
	extension := filepath.Ext(program.Text)
	return program.Glob && !program.Unknown && len(extension) > 1 && !strings.ContainsAny(extension, "*?[]")
}

// toolInVariable knows an inherited variable, such as $PYTHON or $GO_BIN, that by custom holds the tool of its name.
func toolInVariable(st state, program word) (string, bool) {
	const tools = "python python3 py pip pytest uv node npm npx yarn pnpm go cargo rustc java mvn gradle ruby perl php cc cxx gcc clang " +
		"make cmake git docker podman kubectl helm terraform tofu psql sed awk grep tar"
	name, isVariable := strings.CutPrefix(program.Text, "$")
	name = strings.Trim(name, "{}")
	if _, assigned := st.vars.get(name); assigned || !isVariable || !program.Unknown || program.Downloaded || name != strings.ToUpper(name) {
		return "", false
	}
	tool, suffix, _ := strings.Cut(strings.ToLower(name), "_")
	if tool == "py" {
		tool = "python"
	}
	return tool, options.Among(tool, tools) && (suffix == "" || options.Among(suffix, "bin cmd exe executable"))
}
