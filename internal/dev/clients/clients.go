// Package clients makes the Python and TypeScript clients of this checkout ready to run, for
// tests and benchmarks. Its own tests are the behaviour that all three clients share.
package clients

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/metaharness/metaharness/internal/base/child"
	"github.com/metaharness/metaharness/internal/base/filelock"
)

func source(language string) string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "../../../protocol", language)
}

// Python returns the interpreter itself, where PATH may have a shim that needs the user's home,
// and the folder for PYTHONPATH.
func Python(ctx context.Context) (interpreter, folder string, err error) {
	found, err := child.Output(child.Command(ctx, "", nil, "python3", "-c", "import sys; print(sys.executable)"))
	if err == nil {
		_, err = digestOf(source("python"), "metaharness/*.py", "tests/*.py") // go test then knows what a result rests on
	}
	return strings.TrimSpace(string(found)), source("python"), err
}

// TypeScript returns the built package, with the tests' driver. It is built in the user's cache,
// once for each state of its source.
func TypeScript(ctx context.Context) (folder string, err error) {
	parts := []string{".npmrc", "package.json", "package-lock.json", "tsconfig.json", "src/*", "test/*"}
	state, err := digestOf(source("typescript"), parts...)
	if err != nil {
		return "", err
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	folder = filepath.Join(cache, "metaharness-test", "typescript-"+state)
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return "", err
	}
	lock, err := filelock.Open(folder, os.O_RDONLY, filelock.Exclusive.Wait)
	if err != nil {
		return "", err
	}
	defer lock.Close()
	script := `[ -e "$1/built" ] && exit; tar -cf - ` + strings.Join(parts, " ") + ` | tar -xf - -C "$1" && cd "$1" &&
		npm ci --prefer-offline --no-audit --no-fund && npm run build && npm run build:test && rm -r node_modules && touch built`
	if err := child.Run(child.Command(ctx, source("typescript"), nil, "sh", "-c", script, "sh", folder)); err != nil {
		return "", fmt.Errorf("building the TypeScript client: %w", err)
	}
	return folder, nil
}

func digestOf(folder string, patterns ...string) (string, error) {
	sum := sha256.New()
	for _, pattern := range patterns {
		files, _ := filepath.Glob(filepath.Join(folder, pattern)) // the patterns are well formed
		for _, file := range files {
			content, err := os.ReadFile(file)
			if err != nil {
				return "", err
			}
			fmt.Fprintf(sum, "%s %d\n%s", filepath.Base(file), len(content), content)
		}
	}
	return fmt.Sprintf("%.8x", sum.Sum(nil)), nil
}
