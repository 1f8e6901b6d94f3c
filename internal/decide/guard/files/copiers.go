package files

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/decide/guard"
	"github.com/metaharness/metaharness/internal/decide/guard/options"
)

// copiers judges the programs that have sources and a destination.
func (c *check) copiers() {
	switch c.Name {
	case "cp", "ditto":
		c.touch(copies, c.place(c.line(), overwrites)...)
	case "install":
		c.touch(loads, c.place(c.line(), unlinks)...)
	case "mv":
		c.move(c.line())
	case "ln", "link":
		line := c.line()
		if len(line.Operands) == 1 && !line.Has("target-directory") {
			line.Operands = append(line.Operands, guard.Word{Text: "."})
		}
		// A link is another way in, and a hard one can't be told from the file.
		if sources := c.place(line, unlinks); line.Has("symbolic") {
			c.touch(links, slices.DeleteFunc(sources, func(w guard.Word) bool { return isEnvFile(w.Text) })...)
		} else {
			c.touch(overwrites, sources...)
		}
	case "scp":
		c.touch(copies, c.place(c.line(), overwrites)...)
	case "rsync":
		c.rsync(c.line())
	case "tar", "gtar", "bsdtar":
		c.tar()
	case "zip":
		if line := c.line(); len(line.Operands) > 0 {
			c.touch(overwrites, line.Operands[0])
			c.touch(copies, line.Operands[1:]...)
		}
	case "unzip":
		c.touch(overwrites, c.line().Values("d")...)
	}
}

// place judges where the sources would land, and returns them.
func (c *check) place(line options.Line, u use) []guard.Word {
	sources := line.Operands
	destination, into := line.Value("target-directory")
	if !into {
		if len(sources) < 2 {
			return nil
		}
		sources, destination = sources[:len(sources)-1], sources[len(sources)-1]
		if (c.Name == "scp" || c.Name == "rsync") && isElsewhere(destination) {
			return sources
		}
		path, located := c.absolute(destination.Text)
		into = !line.Has("no-target-directory") && (strings.HasSuffix(path, "/") || located && c.scan.Files.IsFolder(path))
	}
	for _, source := range sources {
		for _, from := range c.matches(source) {
			to := destination
			if contents := c.Name == "rsync" && strings.HasSuffix(from.Text, "/"); into && !contents {
				name := filepath.Base(from.Text)
				if to.Text += "/" + name; to.Unknown {
					to.Tail += len(name) + 1
				}
			}
			c.touch(u, to)
			// What is not on disk yet is the script's own, as an edited copy is.
			if source, ok := c.located(from); ok && !line.Has("no-clobber", "interactive", "backup") && c.scan.Files.Exists(source) {
				c.replaces(to)
			}
			c.landing(from, to)
		}
	}
	return sources
}

// matches returns the files that a pattern names, or else the word itself.
func (c *check) matches(word guard.Word) (words []guard.Word) {
	if word.Glob && !word.Unknown && !word.Found && !c.Remote && len(word.Text) <= maxPath {
		if g, ok := c.glob(word); ok {
			words = options.Literals(c.expand(g)...)
		}
	}
	if len(words) == 0 {
		return []guard.Word{word}
	}
	return words
}

// landing judges the guarded paths that a folder would bring files for.
func (c *check) landing(from, to guard.Word) {
	source, sourceKnown := c.absolute(from.Text)
	folder, folderKnown := c.absolute(to.Text)
	if c.Remote || !sourceKnown || !folderKnown || to.Unknown || len(folder) > maxPath || !c.scan.Files.IsFolder(source) {
		return
	}
	folder = c.resolve(folder, true)
	named, _ := c.guardedPaths(overwrites, folder)
	c.judgeFirst(overwrites, append(named, c.guardedBelow(overwrites, folder)...), func(path string) bool {
		return realpath.Within(folder, path) && c.scan.Files.Exists(source+"/"+path[len(folder):])
	})
}

func (c *check) rsync(line options.Line) {
	if len(line.Operands) < 2 || line.Has("dry-run") {
		return
	}
	sources := c.place(line, overwrites)
	c.touch(copies, sources...)
	if line.Has("remove-source-files") {
		c.touch(removes, sources...)
	}
	destination := line.Operands[len(line.Operands)-1]
	if isElsewhere(destination) || !line.Has("delete") {
		return
	}
	for _, source := range sources {
		mirror := destination
		if !strings.HasSuffix(source.Text, "/") && !mirror.Unknown {
			mirror.Text += "/" + filepath.Base(source.Text)
			mirror.Glob, mirror.Narrowed = source.Glob, true
		}
		// The slash makes a link count as the folder that it leads to.
		mirror.Text += "/"
		c.deleteTree(mirror)
		c.touch(removes, mirror)
	}
}

// dashed rewrites tar's old style, in which the first word is letters with no
// dash, and their values follow in turn.
func dashed(spec options.Spec, args []guard.Word) (rewritten []guard.Word) {
	const maxLetters = 64
	if len(args) == 0 || strings.HasPrefix(args[0].Text, "-") || args[0].Unknown || len(args[0].Text) > maxLetters {
		return args
	}
	rest := args[1:]
	for letter := range strings.SplitSeq(args[0].Text, "") {
		rewritten = append(rewritten, guard.Word{Text: "-" + letter})
		if spec.TakesValue(letter) && len(rest) > 0 {
			rewritten, rest = append(rewritten, rest[0]), rest[1:]
		}
	}
	return append(rewritten, rest...)
}

func (c *check) tar() {
	spec := options.Of(c.Name)
	line := spec.Parse(dashed(spec, c.Args))
	line.Operands = append(line.Operands, line.Values("add-file")...)
	c.touch(reads, line.Values("files-from")...)
	creates := line.Has("create", "append", "update")
	if creates {
		c.touch(overwrites, line.Values("file")...)
	}
	defer c.inFolders(line.Values("directory"))()
	switch {
	case creates && line.Has("remove-files"):
		for _, member := range line.Operands {
			c.deleteTree(member)
		}
		c.touch(removes, line.Operands...)
	case creates:
		c.touch(copies, line.Operands...)
	case line.Has("extract") && !line.Has("to-stdout"):
		c.touch(overwrites, append(line.Operands, guard.Word{Text: "."})...)
	}
}
