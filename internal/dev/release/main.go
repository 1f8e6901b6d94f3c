// Release builds every package of the checkout that it is run in, into .dist: an archive
// and a wheel for each platform, the npm packages, and their checksums. It publishes nothing.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"

	"github.com/metaharness/metaharness/internal/base/build"
	"github.com/metaharness/metaharness/internal/base/child"
	"github.com/metaharness/metaharness/internal/base/digest"
)

// .goreleaser.yaml names these too.
const (
	distDir = ".dist"
	workDir = distDir + "/work"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := buildAll(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}
}

func checkTools() error {
	if len(os.Args) > 1 {
		return errors.New("it takes no arguments; the version is the commit's tag, or else Go's pseudo-version")
	}
	if _, err := os.Stat(".goreleaser.yaml"); err != nil {
		return errors.New("run it at the top of the checkout")
	}
	for _, tool := range []string{"goreleaser", "zig", "npm"} {
		if _, err := exec.LookPath(tool); err != nil {
			return fmt.Errorf("%s is not on PATH; docs/install.md says how to get it", tool)
		}
	}
	return nil
}

func buildAll(ctx context.Context) error {
	if err := checkTools(); err != nil {
		return err
	}
	root, err := os.Getwd()
	if err != nil {
		return err
	}
	id, err := build.OfCheckout(ctx, root)
	if err != nil {
		return err
	}
	if err := errors.Join(os.RemoveAll(distDir), os.MkdirAll(workDir, 0o755)); err != nil {
		return err
	}
	// What can fail quickly comes before the long builds.
	p, err := newPacker(ctx, root, id.Version, distDir)
	if err != nil {
		return err
	}
	if err := p.packClient(ctx); err != nil {
		return err
	}
	binaries, err := makeArchives(ctx, id, p.notices)
	if err != nil {
		return err
	}
	for _, target := range platforms {
		if err := p.packBinary(target, binaries[target.String()]); err != nil {
			return fmt.Errorf("packing %s: %w", target, err)
		}
	}
	if err := os.RemoveAll(workDir); err != nil {
		return err
	}
	return writeChecksums()
}

// writeChecksums lists every package as sha256sum does, and prints the list.
func writeChecksums() error {
	entries, err := os.ReadDir(distDir)
	if err != nil {
		return err
	}
	var sums strings.Builder
	for _, entry := range entries {
		content, err := os.ReadFile(filepath.Join(distDir, entry.Name()))
		if err != nil {
			return err
		}
		fmt.Fprintf(&sums, "%s  %s\n", digest.Of(content), entry.Name())
		fmt.Printf("%5.1f MB  %s/%s\n", float64(len(content))/1e6, distDir, entry.Name())
	}
	return os.WriteFile(filepath.Join(distDir, "checksums.txt"), []byte(sums.String()), 0o644)
}

// output runs a tool, and names it if it fails.
func output(ctx context.Context, dir string, argv ...string) (string, error) {
	said, err := child.Output(child.Command(ctx, dir, nil, argv...))
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", strings.Join(argv, " "), err, said)
	}
	return strings.TrimSpace(string(said)), nil
}
