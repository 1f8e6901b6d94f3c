package files

import (
	"strings"

	"github.com/metaharness/metaharness/internal/decide/guard"
	"github.com/metaharness/metaharness/internal/decide/guard/options"
)

// writers judges the common programs that change the files they are given.
func (c *check) writers() {
	switch c.Name {
	case "rm", "rimraf", "del-cli", "trash", "trash-put":
		c.rm()
	case "unlink", "rmdir":
		if c.Name == "unlink" {
			c.deleteFiles(c.line().Operands...)
		}
		c.touch(unlinks, c.line().Operands...)
	case "chmod", "chown", "chgrp", "chattr", "setfacl":
		c.permissions()
	case "touch", "mkdir", "mkfifo":
		c.touch(alters, c.line().Operands...)
	case "tee", "sponge", "sudoedit", "vi", "vim", "nvim", "nano", "emacs", "ed", "ex", "dos2unix", "unix2dos":
		line := c.line()
		c.touch(overwrites, line.Operands...)
		if c.Name == "tee" && !line.Has("append") {
			c.replaces(line.Operands...)
		}
	case "truncate", "shred", "fallocate":
		targets := c.line().Operands
		c.replaces(targets...)
		if c.touch(overwrites, targets...); c.Name == "shred" {
			c.deleteFiles(targets...)
		}
	case "gzip", "gunzip", "bzip2", "xz":
		if line := c.line(); line.Has("stdout", "keep", "list", "test") {
			c.touch(reads, line.Operands...)
		} else {
			c.touch(unlinks, line.Operands...)
		}
	case "patch":
		line := c.line()
		c.touch(overwrites, append(line.Values("output"), line.Operands[:min(len(line.Operands), 1)]...)...)
	case "prettier", "gofmt", "goimports", "shfmt", "clang-format", "yamlfmt":
		if line := c.line(); line.Has("write") {
			c.touch(overwrites, line.Operands...)
		}
	case "dd":
		for _, arg := range c.Args {
			if strings.HasPrefix(arg.Text, "of=") {
				c.touch(overwrites, options.From(arg, len("of=")))
			} else if strings.HasPrefix(arg.Text, "if=") {
				c.touch(reads, options.From(arg, len("if=")))
			}
		}
	case "curl":
		c.curl(c.line())
	case "wget":
		line := c.line()
		c.touch(overwrites, line.Values("output-document", "output-file")...)
		c.sends(line.Values("post-file", "body-file")...)
	case "git":
		c.git()
	}
}

func (c *check) sends(files ...guard.Word) {
	c.touch(loads, files...)
	c.uploads(files...)
}

func (c *check) curl(line options.Line) {
	c.touch(overwrites, line.Values("output")...)
	c.sends(line.Values("upload-file")...)
	for _, body := range line.Values("data", "data-binary", "data-urlencode", "json", "form", "header") {
		if at := strings.IndexAny(body.Text, "@<"); at == 0 || at > 0 && body.Text[at-1] == '=' {
			c.sends(options.From(body, at+1))
		}
	}
	for _, url := range line.Operands {
		if strings.HasPrefix(url.Text, "file://") {
			c.touch(reads, options.From(url, len("file://")))
		}
	}
}

// git judges the subcommands that change the paths they name.
func (c *check) git() {
	global := c.line()
	if len(global.Operands) == 0 {
		return
	}
	defer c.inFolders(global.Values("C"))()
	line := options.Of("git " + global.Operands[0].Text).Parse(global.Operands[1:])
	switch global.Operands[0].Text {
	case "rm":
		if !line.Has("cached", "dry-run") {
			c.touch(removes, pathspecs(line.Operands)...)
		}
	case "mv":
		c.move(line)
	case "checkout", "restore":
		// Whether a folder's changes may be lost is for the git guard to say.
		if !line.Has("staged") || line.Has("worktree") {
			c.touch(unlinks, pathspecs(line.Operands)...)
		}
	}
}

// pathspecs marks the patterns that git itself would match.
func pathspecs(words []guard.Word) []guard.Word {
	for i := range words {
		words[i].Glob = words[i].Glob || strings.ContainsAny(words[i].Text, "*?")
	}
	return words
}

// inFolders moves the check as -C does, and returns the way back.
func (c *check) inFolders(folders []guard.Word) func() {
	before := c.Dir
	for _, folder := range folders {
		dir, ok := c.absolute(folder.Text)
		if c.Dir = dir; !ok || folder.Unknown || len(dir) > maxPath {
			c.Dir = ""
		}
	}
	return func() { c.Dir = before }
}
