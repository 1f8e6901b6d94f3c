package policy

import (
	"cmp"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/base/xdg"
	"github.com/metaharness/metaharness/internal/decide/guard"
	"github.com/metaharness/metaharness/internal/decide/protected"
	"github.com/metaharness/metaharness/internal/store/journal"
)

// Here is the site of a call that the user's own process would make in dir.
func Here(environ []string, dir string) adapter.Site {
	return adapter.Site{Workspace: Root(dir), Ours: protected.ControlsIn(dir), Env: environ, OperatorEnv: environ}
}

// A knownSite spares each call of a run the resolving of the same folders.
type knownSite struct {
	at   adapter.Site
	site guard.Site
	home string // the operator's
}

func (k *knownSite) is(at adapter.Site) bool {
	return k != nil && k.at.Workspace == at.Workspace && slices.Equal(k.at.Folders, at.Folders) && slices.Equal(k.at.Ours, at.Ours) &&
		slices.Equal(k.at.Visible, at.Visible) && slices.Equal(k.at.Env, at.Env) && slices.Equal(k.at.OperatorEnv, at.OperatorEnv)
}

func (p *Policy) site(at adapter.Site, dir string) guard.Site {
	known := p.last.Load()
	if !known.is(at) {
		known = p.survey(at)
		p.last.Store(known)
	}
	site := known.site
	if site.Dir = dir; dir != site.Workspace {
		site.Dir = resolved(dir)
	}
	for _, f := range p.all() {
		base := cmp.Or(f.base, site.Workspace)
		site.Protected = append(site.Protected, anchored(f.Protect, base, known.home)...)
		site.Secret = append(site.Secret, anchored(f.Secret, base, known.home)...)
	}
	return site
}

func (p *Policy) survey(at adapter.Site) *knownSite {
	own, operator := adapter.Host{Env: at.Env}, adapter.Host{Env: at.OperatorEnv}
	site := guard.Site{
		Workspace: resolved(at.Workspace), Visible: at.Visible, Folders: resolvedAll(at.Folders...),
		Home: resolved(own.Getenv("HOME")), Temp: resolvedAll("/tmp", "/var/tmp", own.Getenv("TMPDIR")),
		Env: func(name string) (string, bool) {
			// A finding may quote a value, and the model reads findings.
			value, ok := own.LookupEnv(name)
			return value, ok && !adapter.LooksSecret(name, value) && name != "PWD" && name != "OLDPWD" && name != "_"
		},
	}
	ours := slices.Concat(at.Ours, p.Files(), protected.Controls(operator.Getenv, runtime.GOOS), protected.ControlsIn(at.Workspace))
	// A link and the file behind it are both ours.
	site.Ours = slices.Concat(resolvedAll(ours...), slices.DeleteFunc(ours, func(path string) bool { return !filepath.IsAbs(path) }))
	slices.Sort(site.Ours)
	site.Ours = slices.Compact(site.Ours)
	if state, err := xdg.State(operator.Getenv); err == nil {
		site.Keys = resolvedAll(journal.KeyFile(state))
	}
	return &knownSite{at, site, resolved(operator.Getenv("HOME"))}
}

func resolved(path string) string {
	if !filepath.IsAbs(path) {
		return ""
	}
	real, _ := realpath.Resolve(path) // where it leads is not known, so it stays as it is
	return cmp.Or(real, filepath.Clean(path))
}

func resolvedAll(paths ...string) (all []string) {
	for _, path := range paths {
		if real := resolved(path); real != "" {
			all = append(all, real)
		}
	}
	return all
}

// anchored makes patterns absolute, both as written and through their links.
func anchored(patterns []string, base, home string) (all []string) {
	for _, pattern := range patterns {
		from := base
		if rest, ok := strings.CutPrefix(pattern, "~"); ok {
			from, pattern = home, rest
		} else if filepath.IsAbs(pattern) {
			from = "/"
		}
		if from == "" {
			continue
		}
		whole := filepath.Join(literal(from), pattern)
		fixed, wild := doublestar.SplitPattern(whole + "/*")
		all = append(all, whole)
		if linked := filepath.Join(literal(resolved(fixed)), strings.TrimSuffix(wild, "*")); linked != whole {
			all = append(all, linked)
		}
	}
	return all
}

// literal is the pattern that matches just this path.
func literal(path string) string {
	var b strings.Builder
	for _, c := range []byte(path) {
		if strings.IndexByte(`*?[]{}\`, c) >= 0 {
			b.WriteByte('\\')
		}
		b.WriteByte(c)
	}
	return b.String()
}
