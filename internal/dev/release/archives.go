package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/metaharness/metaharness/internal/base/build"
	"github.com/metaharness/metaharness/internal/base/child"
)

// An artifact is a file that GoReleaser has made.
type artifact struct {
	Type string `json:"type"`
	Path string `json:"path"`
	OS   string `json:"goos"`
	Arch string `json:"goarch"`
}

// makeArchives has GoReleaser build each platform, and returns the binaries by platform.
func makeArchives(ctx context.Context, id build.Identity, notices []byte) (binaries map[string]string, err error) {
	stubs, err := filepath.Abs(workDir + "/stubs")
	if err != nil {
		return nil, err
	}
	if err := errors.Join(writeStubs(ctx, stubs), os.WriteFile(workDir+"/NOTICES", notices, 0o644)); err != nil {
		return nil, err
	}
	env := append(os.Environ(),
		"METAHARNESS_VERSION="+strings.TrimPrefix(id.Version, "v"), "METAHARNESS_COMMIT="+id.Commit, "METAHARNESS_STUBS="+stubs)
	// Each build uses every processor already.
	cmd := child.Command(ctx, "", env, "goreleaser", "release", "--snapshot", "--parallelism=1", "--timeout=2h")
	cmd.Stdout, cmd.Stderr = os.Stderr, os.Stderr
	if err := child.Run(cmd); err != nil {
		return nil, fmt.Errorf("goreleaser: %w", err)
	}
	list, err := os.ReadFile(workDir + "/goreleaser/artifacts.json")
	if err != nil {
		return nil, err
	}
	var artifacts []artifact
	if err := json.Unmarshal(list, &artifacts); err != nil {
		return nil, err
	}
	binaries = map[string]string{}
	for _, made := range artifacts {
		switch made.Type {
		case "Binary":
			binaries[made.OS+"/"+made.Arch] = made.Path
		case "Archive":
			err = errors.Join(err, os.Rename(made.Path, filepath.Join(distDir, filepath.Base(made.Path))))
		}
	}
	return binaries, err
}
