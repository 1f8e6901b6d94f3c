package drift

import (
	"strings"

	"github.com/metaharness/metaharness/internal/base/text"
)

var (
	listedFile   = text.Pattern(`^[-dl][-rwxsStT]{9}[.+@]? +\d+ `)
	listedBlocks = text.Pattern(`^total [\d.,]+[KMGT]?$`)
)

// linesOf cuts a text up. It takes out of what `ls -l` prints all that depends on the
// file system, or on what lies beside the workspace.
func linesOf(words string) (lines []string) {
	for line := range strings.SplitSeq(words, "\n") {
		if listedFile().MatchString(line) {
			if last := len(lines) - 1; last >= 0 && listedBlocks().MatchString(lines[last]) {
				lines = lines[:last]
			}
			line = plainListing(line)
		}
		lines = append(lines, line)
	}
	return lines
}

func plainListing(line string) string {
	const links, size = 1, 4
	fields := strings.Fields(line)
	switch {
	case fields[len(fields)-1] == "..":
		return ".."
	case line[0] == 'd' && len(fields) > size:
		fields[links], fields[size] = "…", "…"
	}
	return strings.Join(fields, " ")
}
