package workspace

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// filterTimeout bounds one run of an operator's filter on one file.
const filterTimeout = 5 * time.Minute

// A converter puts files in the form in which the operator's `git apply` wants
// them. That command cleans a file before it patches it, by the file's filter,
// encoding and line ends, and smudges the result.
//
// Settings, attributes and any script that a filter runs are all from before the
// agent. The converter works in a folder of its own, so a filter writes nothing in the original.
type converter struct {
	dir    string
	git    git
	prefix string
	files  map[string]attributes // the files that need it
	failed []string              // those that could not be cleaned, and are taken as they are
}

type readBlob = func(name string) (blob, error)

// newConverter prepares for names. binary says whether the patch has a name's change as binary.
func (w *Workspace) newConverter(ctx context.Context, names []string, binary func(string) bool) (*converter, error) {
	c := &converter{prefix: w.around.prefix, files: map[string]attributes{}}
	isRules := func(name string) bool { return filepath.Base(name) == ".gitattributes" }
	// Outside a repository, `git apply` reads only the global attributes.
	inRepository := w.around.gitDir != ""
	hasRules := inRepository && slices.ContainsFunc(w.baseline.entries, func(e entry) bool { return isRules(e.name) })
	if !hasRules && len(w.around.attributes) == 0 && w.around.infoAttributes+w.operator.attributes == "" {
		return c, nil
	}
	if err := c.open(ctx, w); err != nil {
		return nil, err
	}
	if err := c.fill(w.baseline, func(name string) bool { return hasRules && isRules(name) }); err != nil {
		return nil, err
	}
	all, err := attributesOf(ctx, c.git, c.prefix, names)
	if err != nil {
		return nil, err
	}
	var drivers []string
	for name, a := range all {
		if !w.operator.hasFilter(a.filter) {
			a.filter = ""
		}
		// A patch of text may keep its CRLF, and then gives the very bytes.
		if a.filter != "" || a.encoded || a.ident || a.text && binary(name) {
			c.files[name] = a
		}
		if a.filter != "" && a.filter != lfs && !slices.Contains(drivers, a.filter) {
			drivers = append(drivers, a.filter)
		}
	}
	if len(drivers) == 0 {
		return c, nil
	}
	// A filter may be a script of the project's, and have its keys in the git directory.
	for _, driver := range drivers {
		err = errors.Join(err, copyFilterKeys(ctx, driver, w.around.commonDir, c.gitDir()))
	}
	return c, errors.Join(err, c.fill(w.baseline, func(name string) bool { return !isRules(name) }))
}

func (c *converter) gitDir() string { return filepath.Join(c.dir, ".git") }

func (c *converter) open(ctx context.Context, w *Workspace) (err error) {
	if c.dir, err = os.MkdirTemp(w.ledger.dir, "converter-"); err != nil {
		return err
	}
	if err := (git{dir: c.dir}).initialize(ctx, w.ledger.format); err != nil {
		return err
	}
	global := filepath.Join(c.gitDir(), "global-attributes")
	err = errors.Join(
		writeFile(global, []byte(w.operator.attributes), 0o600),
		prependInfo(c.gitDir(), "attributes", w.around.infoAttributes),
	)
	for name, rules := range w.around.attributes {
		err = errors.Join(err, writeFile(filepath.Join(c.dir, name), []byte(rules), 0o600))
	}
	settings := append(w.operator.forConverter(), setting{key: "core.attributesfile", value: global})
	c.git = w.operator.withOnly(c.dir, settings)
	return err
}

// fill writes the chosen entries of the baseline into the converter's folder.
func (c *converter) fill(b *baseline, chosen func(name string) bool) error {
	for _, e := range b.entries {
		if !chosen(e.name) || !e.stamp.isRegular() { // a link might lead to the original
			continue
		}
		file, err := b.read(e.name)
		if err == nil {
			err = writeFile(filepath.Join(c.dir, c.prefix, e.name), file.content, e.stamp.perm()|0o600)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *converter) close() {
	_ = os.RemoveAll(c.dir) // what stays goes with the private folder
}

// oldSide gives files as `git apply` reads them.
func (c *converter) oldSide(ctx context.Context, read readBlob) readBlob {
	return c.converting(read, func(name string, content []byte) ([]byte, error) { return c.clean(ctx, name, content) })
}

// newSide gives what `git apply` must end with, to write files as they are. That
// is a file's own content wherever smudging leaves it alone: cleaning may lose
// some, and with Git LFS gives a pointer to an object that the original lacks.
func (c *converter) newSide(ctx context.Context, read readBlob) readBlob {
	return c.converting(read, func(name string, content []byte) ([]byte, error) {
		if a := c.files[name]; a.filter == lfs {
			return content, nil
		} else if !a.encoded {
			if smudged, err := c.smudge(ctx, name, content); err == nil && bytes.Equal(smudged, content) {
				return content, nil
			}
		}
		return c.clean(ctx, name, content)
	})
}

func (c *converter) converting(read readBlob, convert func(name string, content []byte) ([]byte, error)) readBlob {
	return func(name string) (blob, error) {
		b, err := read(name)
		if _, needed := c.files[name]; err != nil || !needed || b.mode == "" || b.mode == linkMode {
			return b, err
		}
		if content, err := convert(name, b.content); err == nil {
			b.content = content
		} else if !slices.Contains(c.failed, name) {
			c.failed = append(c.failed, name)
		}
		return b, nil
	}
}

func (c *converter) clean(ctx context.Context, name string, content []byte) ([]byte, error) {
	return c.throughGit(ctx, content, "--path="+c.prefix+name, "blob")
}

func (c *converter) smudge(ctx context.Context, name string, content []byte) ([]byte, error) {
	return c.throughGit(ctx, content, "--no-filters", "--filters", "--path="+c.prefix+name)
}

// throughGit stores content as a blob in one way, and reads it back in another.
func (c *converter) throughGit(ctx context.Context, content []byte, storing string, reading ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, filterTimeout)
	defer cancel()
	var id, out bytes.Buffer
	if err := c.git.stream(ctx, bytes.NewReader(content), &id, "hash-object", "-w", "--stdin", storing); err != nil {
		return nil, err
	}
	args := slices.Concat([]string{"cat-file"}, reading, []string{strings.TrimSpace(id.String())})
	err := c.git.stream(ctx, nil, &out, args...)
	return out.Bytes(), err
}
