package files

import (
	"github.com/metaharness/metaharness/internal/decide/guard"
	"github.com/metaharness/metaharness/internal/decide/guard/shell/options"
)

// readers judges the common programs that show or filter a file's content.
func (c *check) readers() {
	switch c.Name {
	case "cat", "tac", "nl", "head", "tail", "less", "more", "bat", "batcat", "view", "strings", "xxd", "od", "hexdump",
		"base64", "base32", "cut", "paste", "rev", "fold", "column", "uniq", "comm", "cmp", "zcat", "pv", "iconv":
		c.touch(reads, options.Parse(c.Args, "").Operands...)
	case "source", ".":
		// Loading .env into the shell shows nothing of it.
		if len(c.Args) > 0 && !isEnvFile(c.Args[0].Text) {
			c.touch(reads, c.Args[0])
		}
	case "diff":
		c.touch(searches, options.Parse(c.Args, "-x -I --exclude").Operands...)
	case "sort":
		line := options.Parse(c.Args, "-o -k -t --output")
		c.touch(reads, line.Operands...)
		c.touch(overwrites, line.Values("-o --output")...)
	case "openssl":
		line := options.Parse(c.Args, "-in -out")
		c.touch(reads, line.Values("-in")...)
		c.touch(overwrites, line.Values("-out")...)
	case "grep", "egrep", "fgrep", "zgrep", "rg", "ag", "ack":
		const valued = "-e -f -m -A -B -C -g -t --regexp --file --include --exclude --exclude-dir --glob --iglob --type --max-count"
		line := options.Parse(c.Args, valued)
		if !line.Has("--files") {
			c.touch(searches, afterProgram(line, "-e -f --regexp --file")...)
		}
	case "sed", "gsed":
		line := options.Parse(c.Args, "-e -f --expression --file")
		c.filter(afterProgram(line, "-e -f --expression --file"), line.Has("-i -I") || line.Abbreviates("--in-place"))
	case "perl", "ruby":
		if line := options.Parse(c.Args, "-e -E -M -I"); line.Has("-i -n -p") {
			c.filter(afterProgram(line, "-e -E"), line.Has("-i"))
		}
	case "awk", "gawk", "mawk":
		line := options.Parse(c.Args, "-f -F -v -i")
		library, _ := line.Value("-i")
		c.filter(afterProgram(line, "-f"), library.Text == "inplace")
	case "jq":
		c.filter(afterProgram(options.Parse(c.Args, "-f"), "-f"), false)
	case "yq", "sd":
		line := options.Parse(c.Args, "")
		c.filter(line.Operands, c.Name == "sd" || line.Has("-i --inplace --in-place"))
	}
}

// afterProgram returns the files of a command whose first operand is its
// pattern or program, unless one of the options gives that.
func afterProgram(line options.Line, givenBy string) []guard.Word {
	if line.Has(givenBy) || len(line.Operands) == 0 {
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
