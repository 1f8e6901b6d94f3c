package adapter_test

import (
	"go/ast"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// pureImports compute and do nothing else. Add to the list only what has no way
// to reach a file, a process, the network, the clock or chance.
var pureImports = strings.Fields(`
	bytes cmp crypto/sha256 encoding/base64 encoding/binary encoding/hex encoding/json errors io/fs iter maps math
	net/url path reflect regexp slices sort strconv strings unicode unicode/utf16 unicode/utf8
	github.com/go-json-experiment/json github.com/go-json-experiment/json/jsontext
	github.com/bmatcuk/doublestar/v4 golang.org/x/mod/semver github.com/google/jsonschema-go/jsonschema
	github.com/invopop/jsonschema go.yaml.in/yaml/v4 mvdan.cc/sh/v3/syntax
	github.com/pelletier/go-toml/v2 golang.org/x/text/encoding/unicode golang.org/x/text/transform
	golang.org/x/text/unicode/norm`)

// pureNames are the parts that may be used of packages that have both kinds.
var pureNames = map[string]*regexp.Regexp{
	"fmt": regexp.MustCompile(`^(Errorf|Stringer|(Sprint|Fprint|Append)(f|ln)?)$`),
	// The shell parser bounds its recursion by the depth of its own stack.
	"runtime": regexp.MustCompile(`^Callers$`),
	"sync":    regexp.MustCompile(`^OnceValue$`),
	"time":    regexp.MustCompile(`^(Time|Duration|Unix|UnixMilli|Parse|RFC3339|RFC3339Nano|Millisecond|Second|Minute|Hour)$`),
}

func TestAdaptersAndTheFloorDoNoIOAndReadNoClock(t *testing.T) {
	m := readModule(t)
	pure := m.reach("hermetic")
	for dir := range m.packages {
		if within(dir, "adapter") {
			maps.Copy(pure, m.reach(dir))
		}
	}
	for dir, chain := range pure {
		for _, file := range m.packages[dir] {
			paths := imports(file)
			for name, imported := range paths {
				known := strings.HasPrefix(imported, modulePrefix) || slices.Contains(pureImports, imported) || pureNames[imported] != nil
				if !known || name == "." {
					t.Errorf("%s imports %s (%s)", m.at(file).Filename, imported, chain)
				}
			}
			for node := range ast.Preorder(file) {
				if imported, name := qualified(paths, node); pureNames[imported] != nil && !pureNames[imported].MatchString(name) {
					t.Errorf("%s uses %s.%s (%s)", m.at(node), imported, name, chain)
				}
				if _, ok := node.(*ast.GoStmt); ok {
					t.Errorf("%s starts a goroutine (%s)", m.at(node), chain)
				}
			}
		}
	}
}
