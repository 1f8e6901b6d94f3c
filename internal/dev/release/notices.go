package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var (
	licenseName = regexp.MustCompile(`(?i)^(licen[sc]e|copying|copyright|notice)`)
	zigLibrary  = regexp.MustCompile(`lib_dir"? ?[=:] "(.*)"`)
)

// gatherNotices joins the licences of what is linked into the binary, which most of them ask for.
func gatherNotices(ctx context.Context, root string) ([]byte, error) {
	const format = `{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}`
	listed, err := output(ctx, root, "go", "list", "-deps", "-f", format, "./cmd/metaharness")
	if err != nil {
		return nil, err
	}
	goroot, err := output(ctx, root, "go", "env", "GOROOT")
	if err != nil {
		return nil, err
	}
	parts := append(strings.Split(listed, "\n"), "Go "+goroot)
	settings, _ := output(ctx, "", "zig", "env") // a binary that was built without zig has no musl
	if match := zigLibrary.FindStringSubmatch(settings); match != nil {
		parts = append(parts, "musl "+match[1]+"/libc/musl")
	}
	slices.Sort(parts)
	var notices []byte
	for _, part := range slices.Compact(parts) {
		name, dir, _ := strings.Cut(part, " ")
		entries, _ := os.ReadDir(dir) // some systems keep Go's elsewhere
		for _, entry := range entries {
			if entry.IsDir() || !licenseName.MatchString(entry.Name()) {
				continue
			}
			content, err := os.ReadFile(filepath.Join(dir, entry.Name()))
			if err != nil {
				return nil, err
			}
			notices = fmt.Appendf(notices, "==== %s: %s\n\n%s\n", name, entry.Name(), content)
		}
	}
	return notices, nil
}
