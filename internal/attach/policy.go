package attach

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/metaharness/metaharness/internal/attach/claudeconfig"
	"github.com/metaharness/metaharness/internal/decide/policy"
)

// A PolicySearch finds the policy that holds in a folder. Every verb that judges
// a call uses it, but for a hermetic run, which takes nothing from its surroundings.
type PolicySearch struct {
	Named   string // by --policy
	Environ []string
	// ForHook says that a hook is asking. If setup has written a line that names no
	// policy, then that is the one asking, and the other lines speak for themselves.
	ForHook bool
}

// Find loads the named file, else those that setup has attached, else the user's
// own, else the defaults. The files of the repository that holds each of dirs are
// added. The first of dirs is the project's folder.
func (s PolicySearch) Find(dirs ...string) (*policy.Policy, error) {
	user, attached := s.attachedIn(dirs[0])
	return s.among(user, attached, dirs)
}

func (s PolicySearch) attachedIn(project string) (User, []Attachment) {
	user, err := FindUser(s.Environ, project)
	if err != nil {
		return user, nil // with no home, nothing is attached
	}
	return user, user.inProject()
}

func (s PolicySearch) among(user User, attached []Attachment, dirs []string) (*policy.Policy, error) {
	files := []string{s.Named}
	if s.Named == "" {
		files = user.policiesOf(attached)
	}
	if s.ForHook && slices.ContainsFunc(attached, func(a Attachment) bool { return a.Policy == "" }) {
		files = []string{s.Named}
	}
	var found *policy.Policy
	for _, file := range files {
		next, err := s.load(file, attached, dirs)
		if err != nil {
			return nil, err
		}
		found = found.And(next)
	}
	// The hooks, and this program that they run, are controls too.
	for _, a := range attached {
		found.Protect(user.controls(a)...)
	}
	if self, err := os.Executable(); err == nil {
		found.Protect(self, filepath.Clean(os.Args[0]))
	}
	return found, nil
}

// load says of a file that the user did not name who did.
func (s PolicySearch) load(file string, attached []Attachment, dirs []string) (*policy.Policy, error) {
	if file == s.Named {
		return policy.Find(file, s.Environ, dirs...)
	}
	namer := attached[slices.IndexFunc(attached, func(a Attachment) bool { return a.Policy == file })]
	// Opening a pipe would never return.
	if info, err := os.Stat(file); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("the policy %s, which the hooks in %s name, is not a regular file; run setup again", file, namer.Path)
	}
	found, err := policy.Find(file, s.Environ, dirs...)
	if err != nil {
		return nil, fmt.Errorf("%w (the hooks in %s name %s)", err, namer.Path, file)
	}
	return found, nil
}

// policiesOf lists each policy once, with an empty name for the user's own. Hooks
// that came with a repository can add to that one, and never take its place.
func (u User) policiesOf(attached []Attachment) (files []string) {
	for _, a := range attached {
		files = append(files, a.Policy)
	}
	if !slices.ContainsFunc(attached, u.madeIt) {
		files = append(files, "")
	}
	slices.Sort(files)
	return slices.Compact(files)
}

// madeIt reports whether this user or an administrator attached the hooks.
func (u User) madeIt(a Attachment) bool {
	if a.Scope == claudeconfig.User || a.Scope == claudeconfig.Managed {
		return true
	}
	t, err := openTarget(u.state, a.Path)
	return err == nil && t.undo != nil
}

// inProject finds the hooks of a Claude Code that is started in this folder, or at
// the top of its repository. It does not look for their problems.
func (u User) inProject() (attached []Attachment) {
	sources := u.Sources()
	if top := policy.Root(u.Dir); top != u.Dir {
		u.Dir = top
		sources = append(sources, u.Sources()...)
	}
	for _, source := range sources {
		seen := slices.ContainsFunc(attached, func(a Attachment) bool { return a.Path == source.Path })
		if a, _ := attachmentIn(source); a.Events > 0 && !seen {
			attached = append(attached, a)
		}
	}
	return attached
}

// Enforces reports whether setup has attached enforcing hooks for a folder. A run
// there switches the hooks off, so it enforces in their place.
func Enforces(environ []string, dir string) bool {
	user, err := FindUser(environ, dir)
	return err == nil && slices.ContainsFunc(user.inProject(), func(a Attachment) bool { return a.Enforce })
}
