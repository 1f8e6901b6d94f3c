// Package survey looks up, on an adapter's behalf, what it asks to know about
// the machine.
package survey

import (
	"context"
	"path/filepath"
	"runtime"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/child"
	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/base/textfile"
)

// Host describes this machine to an adapter that is to plan spec.
func Host(ctx context.Context, a adapter.Adapter, spec adapter.Spec, env []string, workdir adapter.Workdir) adapter.Host {
	host := adapter.Host{OS: runtime.GOOS, Env: env, Now: time.Now(), Workdir: workdir}
	found := map[string][]byte{}
	for _, lookup := range a.Survey(spec, host) {
		if lookup.Command != nil {
			if output, err := child.Output(child.Command(ctx, "", env, lookup.Command...)); err == nil {
				found[lookup.Name] = output
			}
		}
		for _, file := range Files(lookup) {
			found[file], _ = textfile.ReadStart(file, textfile.MaxSize) // what could be read still shows that it exists
		}
	}
	host.Found = found
	return host
}

// Within reads the files of some lookups, and only names those that a link puts outside some folders.
func Within(files realpath.View, dirs []string, lookups []adapter.Lookup) map[string][]byte {
	found := map[string][]byte{}
	for _, lookup := range lookups {
		for _, file := range filesIn(files, lookup) {
			found[file] = nil
			if real, err := files.Resolve(file); err == nil && realpath.WithinAny(dirs, real) {
				found[file], _ = files.ReadStart(real, textfile.MaxSize) // as above
			}
		}
	}
	return found
}

// Files lists the regular files that a lookup matches.
func Files(lookup adapter.Lookup) []string { return filesIn(realpath.View{}, lookup) }

func filesIn(view realpath.View, lookup adapter.Lookup) []string {
	if lookup.Dir == "" {
		return nil
	}
	// Only a malformed pattern is an error, and it matches nothing.
	matches, _ := doublestar.Glob(view.Below(lookup.Dir), lookup.Pattern)
	var files []string
	for _, match := range matches {
		file := filepath.Join(lookup.Dir, match)
		if info, err := view.Stat(file); err == nil && info.Mode().IsRegular() {
			files = append(files, file)
		}
	}
	return files
}
