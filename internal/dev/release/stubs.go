package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// dynamicImport is how Go's source names a function of a macOS library.
var dynamicImport = regexp.MustCompile(`(?m)^//go:cgo_import_dynamic \S+ (\w+) "(/\S+)"`)

const stubFormat = `--- !tapi-tbd
tbd-version: 4
targets: [ x86_64-macos, arm64-macos ]
install-name: '%s'
exports:
  - targets: [ x86_64-macos, arm64-macos ]
    symbols: [ %s ]
...
`

// writeStubs stands in for Apple's SDK. zig knows only libSystem, and Go's standard library also calls
// the resolver and two frameworks. To link, it is enough to know which library has each function.
func writeStubs(ctx context.Context, dir string) error {
	goroot, err := output(ctx, "", "go", "env", "GOROOT")
	if err != nil {
		return err
	}
	sources, _ := filepath.Glob(goroot + "/src/crypto/x509/internal/macos/*.go") // without them, the link says what is missing
	symbols := map[string][]string{}
	for _, source := range append(sources, goroot+"/src/internal/syscall/unix/net_darwin.go") {
		code, err := os.ReadFile(source)
		if err != nil {
			return err
		}
		for _, match := range dynamicImport.FindAllStringSubmatch(string(code), -1) {
			symbols[match[2]] = append(symbols[match[2]], "_"+match[1])
		}
	}
	delete(symbols, "/usr/lib/libSystem.B.dylib")
	for library, names := range symbols {
		name, _, _ := strings.Cut(filepath.Base(library), ".")
		stub := filepath.Join(dir, name+".tbd")
		if strings.Contains(library, ".framework/") {
			stub = filepath.Join(dir, name+".framework", name+".tbd")
		}
		content := fmt.Appendf(nil, stubFormat, library, strings.Join(names, ", "))
		if err := errors.Join(os.MkdirAll(filepath.Dir(stub), 0o755), os.WriteFile(stub, content, 0o644)); err != nil {
			return err
		}
	}
	return nil
}
