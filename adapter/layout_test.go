package adapter_test

import (
	"go/ast"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// core goes from the ground up, and a package may depend on none above its own.
// The gate lies beneath the runner, and the guards above it, so that
// an embedder need not link their parsers.
var core = []*regexp.Regexp{
	regexp.MustCompile(`^internal/base/`),
	regexp.MustCompile(`^protocol$`),
	regexp.MustCompile(`^internal/vendors/(claudefiles|mcpname)$`),
	regexp.MustCompile(`^internal/decide/protected$`),
	regexp.MustCompile(`^adapter$`),
	regexp.MustCompile(`^adapter/internal/`),
	vendorAdapter,
	regexp.MustCompile(`^hermetic$`),
	regexp.MustCompile(`^internal/store/`),
	regexp.MustCompile(`^internal/world(/|$)`),
	regexp.MustCompile(`^internal/decide/(gate|approval|guard)$`),
	regexp.MustCompile(`^hermetic/runner$`),
	regexp.MustCompile(`^internal/vendors(/|$)`),
	regexp.MustCompile(`^conformance(/|$)`),
	regexp.MustCompile(`^internal/decide/(policy|guard)(/|$)`),
	regexp.MustCompile(`^hermetic/policy$`),
}

// leaves lie above the whole core, so the core builds without any of them.
var leaves = []*regexp.Regexp{
	regexp.MustCompile(`^internal/(surface|attach)(/|$)`),
	regexp.MustCompile(`^internal/batch(/|$)`),
	regexp.MustCompile(`^internal/view/`),
	regexp.MustCompile(`^internal/console(/|$)`),
	regexp.MustCompile(`^internal/selftest/`),
	regexp.MustCompile(`^cmd/`),
	regexp.MustCompile(`^internal/dev/`), // never shipped
}

var layers = slices.Concat(core, leaves)

var vendorAdapter = regexp.MustCompile(`^adapter/[^/]+$`)

func layerOf(dir string) int {
	return slices.IndexFunc(layers, func(layer *regexp.Regexp) bool { return layer.MatchString(dir) })
}

func isInternal(dir string) bool { return strings.Contains("/"+dir+"/", "/internal/") }

func TestImportsRunOneWay(t *testing.T) {
	m := readModule(t)
	for dir := range m.packages {
		if layerOf(dir) < 0 {
			t.Errorf("%s has no layer; put it in one of the areas that DESIGN.md lists", dir)
			continue
		}
		for reached, chain := range m.reach(dir) {
			vendor := vendorAdapter.FindString(reached)
			switch {
			case layerOf(dir) < len(core) && layerOf(reached) >= len(core):
				t.Errorf("the core depends on a leaf: %s", chain)
			case layerOf(reached) > layerOf(dir):
				t.Errorf("an import runs upwards: %s", chain)
			case vendor != "" && !within(dir, vendor) && !isInternal(dir) && !within(dir, "cmd"):
				t.Errorf("a package for every vendor depends on one: %s", chain)
			}
		}
	}
}

func TestInternalReadsAtAGlance(t *testing.T) {
	const most = 12
	areas, err := os.ReadDir("../internal")
	if err != nil || len(areas) > most {
		t.Errorf("internal has %d folders, and should have at most %d: %v", len(areas), most, err)
	}
}

func TestNoExportedSignatureNamesAnInternalType(t *testing.T) {
	m := readModule(t)
	for dir, files := range m.packages {
		if isInternal(dir) || within(dir, "cmd") {
			continue
		}
		for _, file := range files {
			paths := imports(file)
			ast.Inspect(file, func(node ast.Node) bool {
				if imported, name := qualified(paths, node); strings.HasPrefix(imported, modulePrefix) && isInternal(imported) {
					t.Errorf("%s: the API names %s.%s", m.at(node), imported, name)
				}
				return isAPI(node)
			})
		}
	}
}

// isAPI reports whether an importer can see what lies within a node. It strips
// a struct of its unexported fields.
func isAPI(node ast.Node) bool {
	switch node := node.(type) {
	case *ast.BlockStmt:
		return false
	case *ast.TypeSpec:
		return node.Name.IsExported()
	case *ast.ValueSpec:
		return slices.ContainsFunc(node.Names, (*ast.Ident).IsExported)
	case *ast.FuncDecl:
		return node.Name.IsExported() && (node.Recv == nil || receiverName(node.Recv).IsExported())
	case *ast.StructType:
		node.Fields.List = slices.DeleteFunc(node.Fields.List, func(field *ast.Field) bool {
			return field.Names != nil && !slices.ContainsFunc(field.Names, (*ast.Ident).IsExported)
		})
	}
	return true
}

func receiverName(receiver *ast.FieldList) *ast.Ident {
	for node := range ast.Preorder(receiver.List[0].Type) {
		if name, ok := node.(*ast.Ident); ok {
			return name
		}
	}
	return nil
}

func TestTheRunnerNamesNoVendor(t *testing.T) {
	m := readModule(t)
	vendors := []string{"anthropic", "openai", "codex"}
	for dir := range m.packages {
		if vendor := vendorAdapter.FindString(dir); vendor != "" {
			vendors = append(vendors, strings.TrimPrefix(vendor, "adapter/"))
		}
	}
	named := regexp.MustCompile(`(?i).*(` + strings.Join(vendors, "|") + `).*`)
	for _, file := range m.packages["hermetic/runner"] {
		name := m.at(file).Filename
		source, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		if line := named.Find(source); line != nil {
			t.Errorf("%s names a vendor: %s", name, line)
		}
	}
}
