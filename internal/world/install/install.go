// Package install fetches a vendor's binary into the user's cache, and finds
// the one that a run should start.
package install

import (
	"cmp"
	"context"
	"crypto/sha512"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/filelock"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/base/xdg"
)

const (
	manifestFormat = "metaharness.install/1"
	manifestName   = "metaharness-install.json"
)

// The manifest tells a run the version without starting or hashing the binary.
type manifest struct {
	Format    string `json:"format"`
	Version   string `json:"version"`
	Package   string `json:"package"`
	Integrity string `json:"integrity"`
	Size      int64  `json:"size"` // of the binary
}

// A Store is one vendor's part of the user's cache.
type Store struct {
	dist adapter.Distribution
	host adapter.Host
}

// NewStore uses the cache and the PATH of the environment env.
func NewStore(dist adapter.Distribution, env []string) Store {
	dist.Binary = cmp.Or(dist.Releases[0].Packages[platform()].Binary, dist.Binary, dist.Program)
	return Store{dist, adapter.Host{Env: env}}
}

// Pin is the version that is installed unless another is asked for.
func (s Store) Pin() string { return s.dist.Releases[0].Version }

func (s Store) dir(parts ...string) (string, error) {
	cache, err := xdg.Cache(s.host.Getenv)
	return filepath.Join(append([]string{cache, s.dist.Program}, parts...)...), err
}

// Installed returns the binary of a version, if it is in the cache and whole.
func (s Store) Installed(version string) (string, bool) {
	binary, err := s.dir(version, s.dist.Binary)
	return binary, err == nil && s.manifestVersion(binary) == version
}

func (s Store) manifestVersion(binary string) string {
	var m manifest
	data, _ := os.ReadFile(filepath.Join(strings.TrimSuffix(binary, s.dist.Binary), manifestName)) // most binaries have none
	if info, err := os.Stat(binary); err != nil || json.Unmarshal(data, &m) != nil || m.Format != manifestFormat || m.Size != info.Size() {
		return ""
	}
	return m.Version
}

// Install makes sure that a version is in the cache, and returns its binary.
func (s Store) Install(ctx context.Context, version string, progress io.Writer) (string, error) {
	return s.install(version, progress, func(pkg adapter.Package, into string) (*os.File, error) {
		return s.fetch(ctx, pkg, into, progress)
	})
}

// A source puts a package's tarball in an empty folder, and opens it.
type source func(pkg adapter.Package, into string) (*os.File, error)

func (s Store) install(version string, progress io.Writer, from source) (string, error) {
	pkg, err := s.packageOf(version)
	if err != nil {
		return "", err
	}
	if binary, ok := s.Installed(version); ok {
		return binary, nil
	}
	final, err := s.dir(version)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(final), 0o700)
	}
	if err != nil {
		return "", fmt.Errorf("making the cache folder: %w", err)
	}
	lock, err := filelock.Open(final+".lock", os.O_RDWR|os.O_CREATE, filelock.Exclusive.Wait)
	if err != nil {
		return "", fmt.Errorf("locking the cache: %w", err)
	}
	defer lock.Close()
	binary, ok := s.Installed(version)
	if ok {
		return binary, nil // another process got there first
	}
	// Under the lock, the staging folder is ours, with whatever a killed install left.
	staging := final + ".partial"
	defer os.RemoveAll(staging)
	if err := errors.Join(os.RemoveAll(staging), os.Mkdir(staging, 0o700)); err != nil {
		return "", err
	}
	tree, err := s.stage(version, pkg, from, staging, progress)
	if err != nil {
		return "", err
	}
	if err := errors.Join(os.RemoveAll(final), os.Rename(tree, final)); err != nil {
		return "", err
	}
	return binary, nil
}

func (s Store) stage(version string, pkg adapter.Package, from source, staging string, progress io.Writer) (tree string, err error) {
	tarball, err := from(pkg, staging)
	if err != nil {
		return "", err
	}
	defer tarball.Close()
	got, size, err := integrityOf(tarball)
	if err != nil {
		return "", err
	}
	if got != pkg.Integrity {
		return "", fmt.Errorf("%s has the hash %s, not the pinned %s, so nothing was installed; check which registry `npm config get registry` names", pkg.Spec, got, pkg.Integrity)
	}
	fmt.Fprintf(progress, "  %d MB, matching the pinned hash; unpacking\n", size/1e6)
	tree = filepath.Join(staging, "package")
	if err := unpack(io.NewSectionReader(tarball, 0, size), staging); err != nil {
		return "", fmt.Errorf("unpacking %s: %w", pkg.Spec, err)
	}
	info, err := os.Stat(filepath.Join(tree, s.dist.Binary))
	if err != nil {
		return "", fmt.Errorf("%s has no %s: %w", pkg.Spec, s.dist.Binary, err)
	}
	data, err := json.Marshal(manifest{manifestFormat, version, pkg.Spec, pkg.Integrity, info.Size()})
	return tree, errors.Join(err, os.WriteFile(filepath.Join(tree, manifestName), data, 0o600))
}

// integrityOf is a hash as npm writes one.
func integrityOf(tarball io.Reader) (integrity string, size int64, err error) {
	hash := sha512.New()
	size, err = io.Copy(hash, tarball)
	return "sha512-" + base64.StdEncoding.EncodeToString(hash.Sum(nil)), size, err
}

func (s Store) packageOf(version string) (adapter.Package, error) {
	var versions []string
	for _, release := range s.dist.Releases {
		versions = append(versions, release.Version)
		if release.Version != version {
			continue
		}
		if pkg, ok := release.Packages[platform()]; ok {
			return pkg, nil
		}
		return adapter.Package{}, fmt.Errorf("%s %s has no package for %s; name a binary with --vendor-bin", s.dist.Program, version, platform())
	}
	return adapter.Package{}, fmt.Errorf("no hash is pinned for version %q; use one of %s, or fetch it yourself and name it with --vendor-bin", version, text.List(versions))
}

// platform is in npm's words.
func platform() string {
	name := runtime.GOOS + "-" + strings.Replace(runtime.GOARCH, "amd64", "x64", 1)
	has := func(pattern string) bool {
		found, _ := filepath.Glob(pattern) // the patterns are well formed
		return len(found) > 0
	}
	if has("/lib/ld-musl-*") && !has("/lib*/ld-linux-*") {
		return name + "-musl"
	}
	return name
}
