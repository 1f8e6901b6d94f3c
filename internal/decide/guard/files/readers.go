package files

import (
	"slices"

	"github.com/metaharness/metaharness/internal/decide/guard"
	"github.com/metaharness/metaharness/internal/decide/guard/options"
)

// readers judges the common programs that show or filter a file's content.
func (c *check) readers() {
	switch c.Name {
	case "cat", "tac", "nl", "head", "tail", "less", "more", "bat", "batcat", "view", "strings", "xxd", "od", "hexdump",
		"base64", "base32", "cut", "paste", "rev", "fold", "column", "uniq", "comm", "cmp", "zcat", "pv", "iconv":
		c.touch(reads, c.line().Operands...)
	case "source", ".":
		// Loading .env into the shell shows nothing of it.
		if len(c.Args) > 0 && !isEnvFile(c.Args[0].Text) {
			c.touch(reads, c.Args[0])
		}
	case "diff":
		line := c.line()
		c.touch(searches, append(line.Values("from-file", "to-file"), line.Operands...)...)
	case "sort":
		line := c.line()
		c.touch(reads, append(line.Values("files0-from"), line.Operands...)...)
		c.touch(overwrites, line.Values("output")...)
	case "openssl":
		line := c.line()
		c.touch(loads, line.Values("in")...)
		c.touch(overwrites, line.Values("out")...)
	case "grep", "egrep", "fgrep", "zgrep", "rg", "ag", "ack":
		if line := c.line(); !line.Has("files") {
			c.touch(searches, afterProgram(line, "regexp", "file")...)
		}
	case "sed", "gsed":
		line := c.line()
		c.filter(afterProgram(line, "expression", "file"), line.Has("in-place"))
	case "perl", "ruby":
		if line := c.line(); line.Has("i", "n", "p") {
			c.filter(afterProgram(line, "e", "E"), line.Has("i"))
		}
	case "awk", "gawk", "mawk":
		line := c.line()
		c.filter(afterProgram(line, "file", "source"), slices.Contains(line.Values("include"), guard.Word{Text: "inplace"}))
	case "jq":
		c.filter(afterProgram(c.line(), "from-file"), false)
	case "yq", "sd":
		line := c.line()
		c.filter(line.Operands, c.Name == "sd" || line.Has("inplace"))
	}
}

// afterProgram returns the files of a command whose first operand is its
// pattern or program, unless one of the options gives that.
func afterProgram(line options.Line, givenBy ...string) []guard.Word {
	if line.Has(givenBy...) || len(line.Operands) == 0 {
		return line.Operands
	}
	return line.Operands[1:]
}

func (c *check) filter(files []guard.Word, inPlace bool) {
	if inPlace {
		c.touch(overwrites, files...)
	} else {
		c.touch(reads, files...)
	}
}
