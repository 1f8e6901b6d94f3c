package claudefiles

import (
	"path"
	"slices"
	"strings"
)

// MaxImportDepth is how far the vendor follows imports.
const MaxImportDepth = 4

// AfterImport is the punctuation that may follow an import.
const AfterImport = ".,;:!?)"

// IsImportable is false for a file whose name says that it is not text.
func IsImportable(file string) bool {
	return !slices.Contains([]string{".png", ".jpg", ".jpeg", ".gif", ".webp", ".pdf", ".zip"}, strings.ToLower(path.Ext(file)))
}

// Imports finds each @path in Markdown, outside code and comments.
func Imports(markdown string) (targets []string) {
	const space = "\x00" // stands in for an escaped one while words are split
	seen := map[string]bool{}
	prose := without(without(outsideFences(markdown), "<!--", "-->"), "`", "`")
	for word := range strings.FieldsSeq(strings.ReplaceAll(prose, `\ `, space)) {
		if emphasized := strings.TrimLeft(word, "*_"); emphasized != word {
			word = strings.TrimRight(emphasized, "*_")
		}
		target, ok := strings.CutPrefix(word, "@")
		if target, _, _ = strings.Cut(target, "#"); ok && target != "" && !seen[target] {
			seen[target] = true
			targets = append(targets, strings.ReplaceAll(target, space, " "))
		}
	}
	return targets
}

func outsideFences(markdown string) string {
	var prose strings.Builder
	fence := ""
	for line := range strings.Lines(markdown) {
		switch bare := strings.TrimSpace(line); {
		case fence != "":
			if strings.HasPrefix(bare, fence) && strings.Trim(bare, fence[:1]) == "" {
				fence = ""
			}
		case strings.HasPrefix(bare, "~~~"), strings.HasPrefix(bare, "```") && !strings.Contains(strings.TrimLeft(bare, "`"), "`"):
			fence = bare[:len(bare)-len(strings.TrimLeft(bare, bare[:1]))]
		default:
			prose.WriteString(line)
		}
	}
	return prose.String()
}

// without drops each span that is closed. Code ends with its paragraph.
func without(s, open, shut string) string {
	var kept strings.Builder
	for {
		before, rest, _ := strings.Cut(s, open)
		inside, after, closed := strings.Cut(rest, shut)
		if !closed {
			return kept.String() + s
		}
		if open == "`" && strings.Contains(inside, "\n\n") {
			after = rest
		}
		kept.WriteString(before + " ")
		s = after
	}
}
