package install

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/child"
)

// fetch goes through the user's own npm, with its registry, proxy and login.
func (s Store) fetch(ctx context.Context, pkg adapter.Package, into string, progress io.Writer) (*os.File, error) {
	npm, err := s.lookPath("npm")
	if err != nil {
		return nil, s.noNPM(pkg)
	}
	fmt.Fprintf(progress, "fetching %s with npm\n", pkg.Spec)
	stop := s.showDownload(ctx, npm, into, progress)
	err = child.Run(child.Command(ctx, into, s.host.Env,
		npm, "pack", "--ignore-scripts", "--loglevel=error", "--pack-destination", into, pkg.Spec))
	stop()
	if failure, failed := errors.AsType[*child.Failure](err); failed {
		return nil, fmt.Errorf("npm could not fetch %s (%w); check your network and `npm config get registry`, or %s:\n%s",
			pkg.Spec, failure.Err, s.fromFile(pkg), failure.Said)
	}
	entries, err := os.ReadDir(into)
	if err != nil || len(entries) != 1 {
		return nil, fmt.Errorf("npm left no tarball for %s; try `npm pack %[1]s` by hand", pkg.Spec)
	}
	return os.Open(filepath.Join(into, entries[0].Name()))
}

func (s Store) noNPM(pkg adapter.Package) error {
	own := fmt.Sprintf("put the vendor's own `%s` on PATH, or name it with --vendor-bin, and run without --install", s.dist.Program)
	if path, err := s.lookPath(s.dist.Program); err == nil {
		own = fmt.Sprintf("run without --install, which uses the vendor's own %s on PATH", path)
	}
	return fmt.Errorf("npm is needed to fetch the vendor's package, and is not on PATH. Without it, %s; or %s", s.fromFile(pkg), own)
}

func (s Store) fromFile(pkg adapter.Package) string {
	return fmt.Sprintf("give `metaharness install %s --from FILE` the file that `npm pack %s` makes on another machine",
		s.dist.Program, pkg.Spec)
}
