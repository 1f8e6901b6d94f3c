package adapter_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const modulePrefix = "github.com/metaharness/metaharness/"

// A module is the non-test source, for every platform, by package folder.
type module struct {
	positions *token.FileSet
	packages  map[string][]*ast.File
}

func readModule(t *testing.T) module {
	t.Helper()
	m := module{token.NewFileSet(), map[string][]*ast.File{}}
	err := filepath.WalkDir("..", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == "..":
			return err
		case entry.IsDir() && (entry.Name() == "testdata" || strings.HasPrefix(entry.Name(), ".")):
			return fs.SkipDir
		case !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		file, err := parser.ParseFile(m.positions, name, nil, parser.ParseComments)
		dir := strings.TrimPrefix(filepath.ToSlash(filepath.Dir(name)), "../")
		m.packages[dir] = append(m.packages[dir], file)
		return err
	})
	if err != nil || m.packages["hermetic/runner"] == nil {
		t.Fatalf("reading the module found %d packages: %v", len(m.packages), err)
	}
	return m
}

func (m module) at(node ast.Node) token.Position { return m.positions.Position(node.Pos()) }

// imports maps the name that a file knows each import by to its path.
func imports(file *ast.File) map[string]string {
	paths := map[string]string{}
	for _, spec := range file.Imports {
		imported := strings.Trim(spec.Path.Value, `"`)
		name := path.Base(imported)
		if spec.Name != nil {
			name = spec.Name.Name
		}
		if _, taken := paths[name]; taken { // as _ may be
			name = imported
		}
		paths[name] = imported
	}
	return paths
}

// reach maps dir, and each package of ours that it depends on, to a chain of
// imports that leads there.
func (m module) reach(dir string) map[string]string {
	chains := map[string]string{dir: dir}
	for queue := []string{dir}; len(queue) > 0; queue = queue[1:] {
		for _, file := range m.packages[queue[0]] {
			for _, imported := range slices.Sorted(maps.Values(imports(file))) {
				if next, ours := strings.CutPrefix(imported, modulePrefix); ours && chains[next] == "" {
					chains[next] = chains[queue[0]] + " -> " + next
					queue = append(queue, next)
				}
			}
		}
	}
	return chains
}

// qualified returns the import and the name that a node such as time.Now uses.
func qualified(paths map[string]string, node ast.Node) (imported, name string) {
	if selector, ok := node.(*ast.SelectorExpr); ok {
		if id, ok := selector.X.(*ast.Ident); ok {
			return paths[id.Name], selector.Sel.Name
		}
	}
	return "", ""
}

func within(dir, root string) bool { return dir == root || strings.HasPrefix(dir, root+"/") }
