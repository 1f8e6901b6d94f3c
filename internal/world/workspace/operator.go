package workspace

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/gitdir"
	"github.com/metaharness/metaharness/internal/base/realpath"
)

// An operator is the git of the person who started the run, as it is set up for
// the source. It is read before the agent starts. The zero value sets nothing.
type operator struct {
	env                 []string
	settings            []setting
	ignores, attributes string // the global files
}

type setting struct {
	key, value string
	local      bool // from the repository's own file
}

// operatorsGit has the operator's configuration, safe.directory included. It is
// for commands that only read. A nil environ is this process's.
func operatorsGit(dir string, environ []string) git {
	if environ == nil {
		environ = os.Environ()
	}
	// The others, such as GIT_DIR in a hook, are about some other repository.
	env := slices.DeleteFunc(slices.Clone(environ), func(variable string) bool {
		return strings.HasPrefix(variable, "GIT_") && !strings.HasPrefix(variable, "GIT_CONFIG_")
	})
	return git{dir: dir, env: env, operators: true}
}

func readOperator(ctx context.Context, dir string, environ []string) (operator, error) {
	g := operatorsGit(dir, environ)
	o := operator{env: g.env}
	out, err := g.run(ctx, "", "config", "--list", "--show-scope", "-z")
	if err != nil && ctx.Err() == nil {
		// A .git that leads nowhere is no reason to do without the rest.
		out, err = operatorsGit("/", environ).run(ctx, "", "config", "--list", "--show-scope", "-z")
	}
	if err != nil {
		return o, fmt.Errorf("reading your git's configuration: %w; correct it, so that `git config --list` works", err)
	}
	for fields := range slices.Chunk(records(out), 2) {
		key, value, hasValue := strings.Cut(fields[len(fields)-1], "\n")
		if !hasValue {
			value = "true"
		}
		o.settings = append(o.settings, setting{key, value, fields[0] == "local" || fields[0] == "worktree"})
	}
	o.ignores = readRules(o.globalFile(dir, "core.excludesfile", "ignore"))
	o.attributes = readRules(o.globalFile(dir, "core.attributesfile", "attributes"))
	return o, nil
}

func (o operator) get(key string) (value string, isSet bool) {
	for _, s := range o.settings {
		if s.key == key {
			value, isSet = s.value, true
		}
	}
	return value, isSet
}

func (o operator) getenv(name string) string { return adapter.Host{Env: o.env}.Getenv(name) }

// globalFile finds the file that a key names, or else git's default of that name.
func (o operator) globalFile(dir, key, name string) string {
	home := o.getenv("HOME")
	file, isSet := o.get(key)
	if !isSet {
		return filepath.Join(cmp.Or(o.getenv("XDG_CONFIG_HOME"), home+"/.config"), "git", name)
	}
	if rest, ok := strings.CutPrefix(file, "~/"); ok {
		return filepath.Join(home, rest)
	}
	if !filepath.IsAbs(file) {
		return filepath.Join(cmp.Or(gitdir.Top(dir), dir), file)
	}
	return file
}

// driver is the name of the filter that a setting is about, if any.
func (s setting) driver() string {
	rest, ok := strings.CutPrefix(s.key, "filter.")
	if !ok {
		return ""
	}
	return strings.TrimSuffix(rest, filepath.Ext(rest))
}

func (s setting) isAboutLineEnds() bool { return s.key == "core.autocrlf" || s.key == "core.eol" }

func (o operator) hasFilter(driver string) bool {
	return slices.ContainsFunc([]string{"clean", "smudge", "process"}, func(command string) bool {
		value, _ := o.get("filter." + driver + "." + command)
		return value != ""
	})
}

// forConverter is the filters, and the sections in which they may keep settings of
// their own. It leaves out git's, by which a hook could run or a file be put elsewhere.
func (o operator) forConverter() (settings []setting) {
	gits := []string{"core", "extensions", "include", "includeif", "index", "feature", "remote", "hook", "attr", lfs}
	for _, s := range o.settings {
		section, _, _ := strings.Cut(s.key, ".")
		if s.isAboutLineEnds() || !slices.Contains(gits, section) {
			settings = append(settings, s)
		}
	}
	// A filter that fails must say so, and so must have both halves.
	for _, s := range o.settings {
		if !o.hasFilter(s.driver()) {
			continue
		}
		section := "filter." + s.driver()
		settings = append(settings, setting{key: section + ".required", value: "true"})
		for _, half := range []string{section + ".clean", section + ".smudge"} {
			if command, _ := o.get(half); command == "" {
				settings = append(settings, setting{key: half, value: "cat"})
			}
		}
	}
	return settings
}

// withOnly is git with the operator's environment, in which filters can run, and just these settings.
func (o operator) withOnly(dir string, settings []setting) git {
	isGits := func(variable string) bool { return strings.HasPrefix(variable, "GIT_") }
	env := slices.DeleteFunc(slices.Clone(o.env), isGits)
	// Git LFS would fetch whatever object a pointer names.
	env = append(env, "GIT_LFS_SKIP_SMUDGE=1", fmt.Sprintf("GIT_CONFIG_COUNT=%d", len(settings)))
	for i, s := range settings {
		env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", i, s.key))
		env = append(env, fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", i, s.value))
	}
	return git{dir: dir, env: env}
}

// withoutLocal lacks the settings that a copy of the repository has already.
func (o operator) withoutLocal() operator {
	o.settings = slices.DeleteFunc(slices.Clone(o.settings), func(s setting) bool { return s.local })
	return o
}

func (o operator) convertsLineEnds() bool {
	return slices.ContainsFunc(o.settings, setting.isAboutLineEnds)
}

// lfsStore is where Git LFS keeps the content of a repository's files.
func (o operator) lfsStore(gitDir string) string {
	store, _ := o.get("lfs.storage")
	if filepath.IsAbs(store) {
		return store
	}
	return filepath.Join(gitDir, cmp.Or(store, lfs))
}

// copyFilterKeys brings the folder in which a filter such as git-crypt keeps its keys, which has the filter's name.
func copyFilterKeys(ctx context.Context, driver, fromGitDir, toGitDir string) error {
	from, to := filepath.Join(fromGitDir, driver), filepath.Join(toGitDir, driver)
	if fromGitDir == "" || !strings.Contains(driver, "crypt") || !filepath.IsLocal(driver) {
		return nil
	}
	if !realpath.IsFolder(from) || realpath.Exists(to) {
		return nil
	}
	return Copy(ctx, from, to)
}
