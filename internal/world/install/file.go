package install

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/textfile"
)

// InstallFile is [Store.Install] from the vendor's package in a file, with no npm and no network.
// The file's hash says which version it is, and a version that is wanted must be that one.
func (s Store) InstallFile(ctx context.Context, file, wanted string, progress io.Writer) (version, binary string, err error) {
	pkg, err := s.packageOf(cmp.Or(wanted, s.Pin()))
	if err != nil {
		return "", "", err
	}
	if info, err := os.Stat(file); err == nil && !info.Mode().IsRegular() {
		return "", "", fmt.Errorf("%s is not a plain file; name the one that `npm pack %s` makes", file, pkg.Spec)
	}
	given, err := os.Open(file)
	if err != nil {
		return "", "", textfile.Explain(file, err)
	}
	defer given.Close()
	integrity, size, err := integrityOf(given)
	if err != nil {
		return "", "", textfile.Explain(file, err)
	}
	version, other := s.identify(integrity)
	if other.Spec == "" {
		return "", "", fmt.Errorf("%s has the hash %s, not the pinned %s, so nothing was installed; name the file that `npm pack %s` makes, as it is",
			file, integrity, pkg.Integrity, pkg.Spec)
	}
	if version == "" || wanted != "" && version != wanted {
		return "", "", fmt.Errorf("%s is %s, so nothing was installed; name the file that `npm pack %s` makes", file, other.Spec, pkg.Spec)
	}
	// What is unpacked is a copy that is hashed again, since the file could change meanwhile.
	binary, err = s.install(version, progress, func(_ adapter.Package, into string) (*os.File, error) {
		return textfile.Until(ctx, func() (*os.File, error) { return copyInto(into, io.NewSectionReader(given, 0, size)) })
	})
	return version, binary, err
}

// identify finds the package that has a hash. The version is empty if that is another platform's.
func (s Store) identify(integrity string) (version string, found adapter.Package) {
	for _, release := range s.dist.Releases {
		if own := release.Packages[platform()]; own.Integrity == integrity {
			return release.Version, own
		}
		for _, pkg := range release.Packages {
			if pkg.Integrity == integrity {
				found = pkg
			}
		}
	}
	return "", found
}

func copyInto(dir string, content io.Reader) (*os.File, error) {
	name := filepath.Join(dir, "package.tgz")
	file, err := os.Create(name)
	if err != nil {
		return nil, err
	}
	_, err = io.Copy(file, content)
	if err := cmp.Or(err, file.Close()); err != nil {
		return nil, fmt.Errorf("copying the package into the cache: %w", err)
	}
	return os.Open(name)
}
