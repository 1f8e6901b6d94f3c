package adapter_test

import (
	"go/ast"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// A guard's rule about a vendor's program is about a command, and may name it.
var mayTestNames = regexp.MustCompile(`^internal/(vendors|decide/guard)(/|$)`)

// These are wholly about one vendor.
var mayImportAnAdapter = regexp.MustCompile(`^internal/(vendors|attach|surface/hook|selftest/pack|dev)(/|$)`)

func TestOnlyTheRegistryTellsVendorsApart(t *testing.T) {
	m := readModule(t)
	for dir, files := range m.packages {
		for _, file := range files {
			for _, imported := range imports(file) {
				if m.isVendor(strings.TrimPrefix(imported, modulePrefix)) && !mayImportAnAdapter.MatchString(dir) {
					t.Errorf("%s imports %s; ask internal/vendors", m.at(file).Filename, imported)
				}
			}
			for node := range ast.Preorder(file) {
				if slices.ContainsFunc(tested(node), m.namesVendor) && !m.isVendor(dir) && !mayTestNames.MatchString(dir) {
					t.Errorf("%s tests for a vendor's name; ask internal/vendors or the adapter for a property", m.at(node))
				}
			}
		}
	}
}

func (m module) isVendor(dir string) bool {
	return vendorAdapter.MatchString(dir) && m.packages[dir] != nil
}

func (m module) namesVendor(e ast.Expr) bool {
	literal, ok := e.(*ast.BasicLit)
	return ok && m.isVendor("adapter/"+strings.Trim(literal.Value, "\"`"))
}

var comparing = regexp.MustCompile(`^(Contains|Index|Equal|EqualFold|HasPrefix|HasSuffix)$`)

// tested returns what a node compares or looks up, or names so that others can.
func tested(node ast.Node) []ast.Expr {
	switch node := node.(type) {
	case *ast.BinaryExpr:
		return []ast.Expr{node.X, node.Y}
	case *ast.CaseClause:
		return node.List
	case *ast.KeyValueExpr:
		return []ast.Expr{node.Key}
	case *ast.ValueSpec:
		return node.Values
	case *ast.CallExpr:
		if called, ok := node.Fun.(*ast.SelectorExpr); ok && comparing.MatchString(called.Sel.Name) {
			return node.Args
		}
	}
	return nil
}
