package main

import (
	"context"
	_ "embed"
	"fmt"
	"os"
	"path/filepath"

	"github.com/metaharness/metaharness/internal/base/child"
	"github.com/metaharness/metaharness/internal/base/xdg"
)

// sdkVersions are the Agent SDK's releases that go with the vendor's.
var sdkVersions = map[string]string{"2.1.240": "0.3.240", "2.1.358": "0.3.358"}

//go:embed sdk.mjs
var sdkHost []byte

// An sdkReport is what sdk.mjs and client.mjs print.
type sdkReport struct {
	Hooks int     `json:"hooks"`
	Peak  float64 `json:"peak"`
}

// installSDK returns the host's script. The optional dependencies that it leaves
// out are the SDK's own copies of the vendor's binary.
func installSDK(ctx context.Context, vendorVersion string) (string, error) {
	version, ok := sdkVersions[vendorVersion]
	if !ok {
		return "", fmt.Errorf("no Agent SDK is listed for %s; add it to sdkVersions", vendorVersion)
	}
	dir, err := npmInstall(ctx, "@anthropic-ai/claude-agent-sdk@"+version)
	if err != nil {
		return "", err
	}
	script := filepath.Join(dir, "sdk.mjs")
	return script, os.WriteFile(script, sdkHost, 0o600)
}

// npmInstall fetches a peer into the user's cache, once, and returns its folder.
func npmInstall(ctx context.Context, spec string) (string, error) {
	cache, err := xdg.Cache(os.Getenv)
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, "bench", filepath.Base(spec))
	done := filepath.Join(dir, "installed")
	if _, err := os.Stat(done); err == nil {
		return dir, nil
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	fmt.Fprintf(os.Stderr, "fetching %s with npm\n", spec)
	npm := child.Command(ctx, "", nil, "npm", "install", "--prefix", dir, "--omit=optional", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error", spec)
	if err := child.Run(npm); err != nil {
		return "", fmt.Errorf("npm could not install %s: %w", spec, err)
	}
	return dir, os.WriteFile(done, nil, 0o600)
}
