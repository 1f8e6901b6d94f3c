package policy

import (
	"cmp"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/base/xdg"
	"github.com/metaharness/metaharness/internal/decide/approval"
	"github.com/metaharness/metaharness/internal/decide/guard"
	"github.com/metaharness/metaharness/internal/decide/protected"
	"github.com/metaharness/metaharness/internal/store/journal"
	"github.com/metaharness/metaharness/internal/vendors/claudefiles"
)

// Here is the site of a call that the user's own process would make in dir.
func Here(environ []string, dir string) adapter.Site {
	return adapter.Site{Workspace: Root(dir), Ours: protected.ControlsIn(dir), Env: environ, OperatorEnv: environ}
}

// A knownSite spares each call of a run the resolving of the same folders.
type knownSite struct {
	at   adapter.Site
	site guard.Site
	from anchors
}

func (k *knownSite) is(at adapter.Site) bool {
	return k != nil && k.at.Workspace == at.Workspace && k.at.Original == at.Original && k.at.Files == at.Files &&
		slices.Equal(k.at.Folders, at.Folders) && slices.Equal(k.at.Ours, at.Ours) &&
		slices.Equal(k.at.Visible, at.Visible) &&
		slices.Equal(k.at.Env, at.Env) && slices.Equal(k.at.OperatorEnv, at.OperatorEnv)
}

func (p *Policy) site(at adapter.Site, call adapter.Call) guard.Site {
	known := p.last.Load()
	if !known.is(at) {
		known = p.survey(at)
		p.last.Store(known)
	}
	site := known.site
	resolved := known.from.resolved
	if site.Dir = call.Dir; call.Dir != site.Workspace {
		site.Dir = resolved(call.Dir)
	}
	places := []anchors{known.from}
	if call.Root != "" && resolved(call.Root) == call.Root {
		// A worktree is one more copy of the repository.
		site.Workspace = call.Root
		from := known.from
		from.workspace, from.original = call.Root, cmp.Or(from.original, from.top)
		places = append(places, from)
	}
	for _, from := range places {
		for _, f := range p.all() {
			site.Protected = appendNew(site.Protected, from.absolute(f.Protect, f.base))
			site.Secret = appendNew(site.Secret, from.absolute(f.Secret, f.base))
		}
	}
	return site
}

func (p *Policy) survey(at adapter.Site) *knownSite {
	own, operator := adapter.Host{Env: at.Env}, adapter.Host{Env: at.OperatorEnv}
	from := anchors{files: realpath.View{FS: at.Files}, original: resolved(at.Original)}
	site := guard.Site{
		Files:     from.files,
		Workspace: from.resolved(at.Workspace), Visible: at.Visible, Folders: from.resolvedAll(at.Folders...),
		Home: from.resolved(own.Getenv("HOME")), Temp: from.resolvedAll("/tmp", "/var/tmp", own.Getenv("TMPDIR")),
		Env: func(name string) (string, bool) {
			// A finding may quote a value, and the model reads findings.
			value, ok := own.LookupEnv(name)
			return value, ok && !adapter.LooksSecret(name, value) && name != "PWD" && name != "OLDPWD" && name != "_"
		},
		Withholds: func(name string) bool { return adapter.LooksSecret(name, own.Getenv(name)) },
	}
	ours := slices.Concat(at.Ours, p.ours, p.Files(),
		protected.Controls(operator.Getenv, runtime.GOOS), protected.ControlsIn(at.Workspace))
	// A link and the file behind it are both ours.
	site.Ours = slices.Concat(resolvedAll(ours...), slices.DeleteFunc(ours, func(path string) bool { return !filepath.IsAbs(path) }))
	slices.Sort(site.Ours)
	site.Ours = slices.Compact(site.Ours)
	if state, err := xdg.State(operator.Getenv); err == nil {
		site.Keys = resolvedAll(journal.KeyFile(state), filepath.Join(state, approval.StateFolder))
	}
	if moved := operator.Getenv(claudefiles.ConfigVariable); filepath.IsAbs(moved) {
		site.Secret = []string{literal(resolved(filepath.Join(moved, claudefiles.Credentials)))}
	}
	from.workspace, from.homes = site.Workspace, []string{resolved(operator.Getenv("HOME"))}
	from.top = Root(cmp.Or(from.original, from.workspace))
	if at.Files != nil {
		from.homes = append(from.homes, site.Home)
	}
	if at.Files != nil && from.original == "" {
		from.top = from.workspace
	}
	return &knownSite{at, site, from}
}

// resolved and resolvedAll are for this machine's own paths.
func resolved(path string) string          { return anchors{}.resolved(path) }
func resolvedAll(paths ...string) []string { return anchors{}.resolvedAll(paths...) }

func (a anchors) resolved(path string) string {
	if !filepath.IsAbs(path) {
		return ""
	}
	real, _ := a.files.Resolve(path) // where it leads is not known, so it stays as it is
	return cmp.Or(real, filepath.Clean(path))
}

func (a anchors) resolvedAll(paths ...string) (all []string) {
	for _, path := range paths {
		if real := a.resolved(path); real != "" {
			all = append(all, real)
		}
	}
	return all
}
