package policy

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/base/realpath"
)

const maxIncludes = 8

// readChain returns a file after those that it builds on, the outermost first.
func readChain(path, home string) ([]*file, error) {
	var chain []*file
	var seen []string
	for {
		f, err := read(path, home)
		if err != nil && chain != nil {
			err = fmt.Errorf("%w (%s includes it)", err, chain[0].includePlace())
		}
		if err != nil {
			return nil, err
		}
		f.isIncluded = chain != nil
		chain, seen = slices.Insert(chain, 0, f), append(seen, resolved(f.path))
		if f.Include == "" {
			return chain, link(chain)
		}
		path = f.locate(f.Include, home)
		info, err := os.Stat(path)
		switch {
		case err == nil && !info.Mode().IsRegular(): // opening a pipe would never return
			return nil, fmt.Errorf("the policy %s: %s is not a regular file; include a policy", f.includePlace(), path)
		case err == nil && slices.Contains(seen, resolved(path)):
			return nil, fmt.Errorf("the policy %s: including %s makes a cycle; take one include out", f.includePlace(), path)
		case len(chain) > maxIncludes:
			return nil, fmt.Errorf("the policy %s: files may include one another %d deep; join some", f.includePlace(), maxIncludes)
		}
	}
}

// link gives each file the codes and the targets of those that it builds on.
func link(chain []*file) error {
	for i := 1; i < len(chain); i++ {
		f, known := chain[i], slices.Concat(Rules(), ownRulesOf(chain[:i+1]))
		for _, b := range f.bindings {
			if why := whyUnknown(b.code, known); why != "" {
				return fmt.Errorf("the policy %s: line %d: %s", f.name, b.line, why)
			}
		}
		if f.Targets != nil {
			f.addTargets(targetsOf(chain, i-1))
		}
	}
	return nil
}

// locate finds a file that this one names. It starts from the folder where this one really is, since a link to it may be anywhere.
func (f *file) locate(path, home string) string {
	if rest, fromHome := strings.CutPrefix(path, "~/"); fromHome && home != "" {
		return filepath.Join(home, rest)
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(resolved(f.path)), path)
	}
	if abs, err := realpath.Abs(filepath.Dir(path)); err == nil {
		return filepath.Join(abs, filepath.Base(path))
	}
	return path
}

func (f *file) includePlace() string { return fmt.Sprintf("%s: line %d", f.name, f.includeLine) }
