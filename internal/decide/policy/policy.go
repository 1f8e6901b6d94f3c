// Package policy puts a call to the guards, and gives each finding the verdict
// that the user's files bind to it.
package policy

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/gitdir"
	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/base/textfile"
	"github.com/metaharness/metaharness/internal/base/xdg"
	"github.com/metaharness/metaharness/internal/decide/guard"
	"github.com/metaharness/metaharness/internal/decide/guard/files"
	"github.com/metaharness/metaharness/internal/decide/guard/git"
	"github.com/metaharness/metaharness/internal/decide/guard/packs"
	"github.com/metaharness/metaharness/internal/decide/guard/shell"
	"github.com/metaharness/metaharness/internal/decide/guard/sql"
	"github.com/metaharness/metaharness/internal/decide/guard/terraform"
	"github.com/metaharness/metaharness/internal/decide/protected"
	"github.com/metaharness/metaharness/protocol"
)

var (
	commandMatched = guard.Rule{
		Code: "COMMAND_RULE", Verdict: protocol.VerdictBlock, Meaning: "one of the policy's own command rules, with that rule's verdict",
		Safer: "Do without this command, or say what you needed it for.",
	}
	instructions = guard.Rule{
		Code: "INSTRUCTIONS_PROTECTED", Verdict: protocol.VerdictBlock, Meaning: "the hook's session would change an instruction file that it has loaded",
		Safer: "Tell the user what you would change in it.",
	}
	invalid = guard.Rule{
		Code: "POLICY_INVALID", Verdict: protocol.VerdictBlock, Meaning: "the policy failed to load; no policy can rebind this",
		Safer: "Ask the user to mend the policy file.",
	}
	guardFailed = guard.Rule{
		Code: "GUARD_FAILED", Verdict: protocol.VerdictBlock, Meaning: "a guard crashed on the call",
		Safer: "Write the call in a simpler way.",
	}
)

// Rules lists every built-in reason code.
func Rules() []guard.Rule {
	return slices.Concat(shell.Rules, files.Rules, git.Rules, sql.Rules, terraform.Rules, packs.Rules(),
		[]guard.Rule{instructions, commandMatched, toolMatched, guard.TooLarge, guard.Unreadable, guardFailed, invalid})
}

// isBuiltIn leaves out the packs' codes, which a policy may have had before a pack did.
func isBuiltIn(code string) bool { return hasCode(Rules(), code) && !hasCode(packs.Rules(), code) }

// isReserved leaves out the codes that came after the format did, since a policy may already have one as its own.
func isReserved(code string) bool {
	later := []string{"DELETE_UNCOMMITTED", "ENV_FILE_LOSS", "SECRET_SHOWN", "SECRET_UPLOAD", "TF_PLAN_EMPTIES", toolMatched.Code}
	return isBuiltIn(code) && !slices.Contains(later, code)
}

// A Policy is the user's file, and those that tighten it: the ones that include it, and the repository's. The zero value is the defaults.
type Policy struct {
	user       file
	repository []*file

	also   *Policy  // judges each call too
	ours   []string // further controls
	broken error
	last   atomic.Pointer[knownSite]
}

// Load reads a file and what it includes, or with an empty path gives the defaults.
func Load(path string) (*Policy, error) { return load(path, os.Getenv("HOME")) }

func load(path, home string) (*Policy, error) {
	if path == "" {
		return &Policy{}, nil
	}
	chain, err := readChain(path, home)
	if err != nil {
		return nil, err
	}
	return &Policy{user: *chain[0], repository: chain[1:]}, nil
}

// Find reads the given file or else the user's own, and then those of the
// repository that holds each dir.
func Find(path string, environ []string, dirs ...string) (*Policy, error) {
	if config, err := xdg.Config(adapter.Host{Env: environ}.Getenv); path == "" && err == nil && exists(filepath.Join(config, "policy.yaml")) {
		path = filepath.Join(config, "policy.yaml")
	}
	home := adapter.Host{Env: environ}.Getenv("HOME")
	p, err := load(path, home)
	if err != nil {
		return nil, err
	}
	for _, dir := range dirs {
		for root := Root(dir); realpath.Within(root, dir); dir = filepath.Dir(dir) {
			if err := p.tighten(dir, home); err != nil {
				return nil, err
			}
			if dir == root {
				break
			}
		}
	}
	return p, nil
}

func (p *Policy) tighten(dir, home string) error {
	path := filepath.Join(dir, protected.RepositoryPolicy)
	if !exists(path) || slices.ContainsFunc(p.repository, func(f *file) bool { return f.base == dir }) {
		return nil
	}
	// Opening a pipe that a repository holds would never return.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("the policy %s: not a regular file; remove it", path)
	}
	chain, err := readChain(path, home)
	for _, f := range chain {
		f.base, p.repository = dir, append(p.repository, f)
	}
	return err
}

// exists says yes to what can't be looked at, so that reading it fails.
func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

// Root is the top of the git repository that holds dir, or else dir.
func Root(dir string) string { return cmp.Or(gitdir.Top(dir), dir) }

func read(path, home string) (*file, error) {
	data, err := textfile.Read(path)
	if err != nil {
		return nil, fmt.Errorf("the policy %w", err)
	}
	// A pipe, as from <(…), has been read once and for all.
	var absolute string
	if realpath.IsFile(path) {
		if absolute, err = filepath.Abs(path); err != nil {
			return nil, err
		}
	}
	f, err := parse(data, absolute, home)
	if err != nil {
		return nil, fmt.Errorf("the policy %s: %w", path, err)
	}
	f.name = path
	return f, nil
}

// Broken stands in for a policy that failed to load. It blocks every call, and
// adds what the defaults find.
func Broken(cause error) *Policy { return &Policy{broken: cause} }

// And returns a policy under which a call must satisfy both. Either may be nil.
func (p *Policy) And(other *Policy) *Policy {
	if p == nil {
		return other
	}
	p.also = p.also.And(other)
	return p
}

// Protect keeps every call from more files that the controls depend on.
func (p *Policy) Protect(paths ...string) { p.ours = append(p.ours, paths...) }

func (p *Policy) all() []*file { return append([]*file{&p.user}, p.repository...) }

// Files are those that the policy was read from. The included ones come after the others, and packs last.
func (p *Policy) Files() (paths []string) {
	for _, included := range []bool{false, true} {
		for _, f := range p.all() {
			if f.path != "" && f.isIncluded == included {
				paths = append(paths, f.path)
			}
		}
	}
	for _, f := range p.all() {
		for _, pack := range f.Packs.added {
			paths = appendNew(paths, []string{pack.Path})
		}
	}
	if p.also != nil {
		paths = appendNew(paths, p.also.Files())
	}
	return paths
}

func appendNew[T comparable](list, more []T) []T {
	for _, item := range more {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}
