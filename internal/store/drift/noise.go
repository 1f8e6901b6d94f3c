package drift

import (
	"fmt"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/base/text"
)

// dashedID is a UUID, or the id of one of Claude Code's workflows.
const dashedID = `[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|wf_[0-9a-f]{8}-[0-9a-f]{3}`

var word = text.Pattern(dashedID + `|\w+`)

// labelledID finds a label, and the id that it gives.
var labelledID = text.Pattern(`(\b(?:(?:with|session|cell|Chunk|[Tt]ask|Run) ID|agentId|[Pp]id|PID)[:=]? ?|` +
	`"(?:session|chunk|cell|agent|task)_id": ?"?|\bto: '|/tasks/|/tool-results/|<task-id>|/tmp\.)(` + dashedID + `|\w+)`)

const (
	month = `(?:(?:Jan|Febr?)(?:uary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?|Oct(?:ober)?|(?:Sept?|Nov|Dec)(?:ember)?)`
	day   = `(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? +)?`
	clock = `\d{1,2}:\d\d(?::\d\d)?(?:[.,]\d+)?(?: ?[AP]M)?(?:Z| ?[+-]\d\d:?\d\d| [A-Z]{3,4}\b)?`
)

// noise is what differs from run to run and says nothing of the outcome.
var noise = text.Pattern(strings.Join([]string{
	dashedID,
	`\b\d{4}[-/]\d\d[-/]\d\d(?:[T ]` + clock + `)?`,
	// A day before its month needs a year, or it could be a file's size in what ls prints.
	`\b` + day + `(?:` + month + ` +\d{1,2}|\d{1,2} ` + month + `,? \d{4})\b(?:,? +(?:` + clock + `|\d{4}\b)){0,2}`,
	`\b\d{1,2}:\d\d:\d\d(?:[.,]\d+)?\b`,
	`\b1[6-9]\d{8}(?:\d{3}){0,3}(?:\.\d+)?\b`, // since 1970
	`\b(?:\d+h ?)?(?:\d+m ?)?\d+(?:\.\d+)? ?(?:[nuµm]?s|secs?|(?:milli)?seconds?|mins?|minutes?)\b(?:/op)?`,
	`(?i:(?:duration|elapsed|wall_time|took)\w*|\btime(?:stamp|_\w+)?)"?[:=>]? ?"?\d[\d.]*(?:e-?\d+)?`,
	`(?:token[ _]count|subagent_tokens|total_tokens)"?[:>] ?\d+`,
	`\b\d+(?:\.\d+)? ?(?:[kKMG]i?B|it)/s\b`,
	`\b0x[0-9a-f]{6,}\b`,
	`\b(?:localhost|127\.0\.0\.1):[3-6]\d{4}\b`, // a port that the kernel chose
	`(?:/tmp\w{8}|/pytest-\d+|/go-build\d+)\b`,
	`(?m:^index [0-9a-f]+\.\.[0-9a-f]+)`, // of a patch, whose lines say the rest
}, "|"))

func quieted(line string) string {
	return noise().ReplaceAllString(labelledID().ReplaceAllString(line, "$1…"), "…")
}

// differingWords pairs those of two lines. It is nil if they differ in any other way.
func differingWords(a, b string) (pairs [][2]string) {
	if a == b || word().ReplaceAllString(a, "w") != word().ReplaceAllString(b, "w") {
		return nil
	}
	others := word().FindAllString(b, -1)
	for i, one := range word().FindAllString(a, -1) {
		if i < len(others) && one != others[i] {
			pairs = append(pairs, [2]string{one, others[i]})
		}
	}
	return pairs
}

// drawn tells an id from a name that ends in a number, such as err_404 or riscv64.
var drawn = text.Pattern(`\d[A-Za-z]|^[a-f]+\d+$`)

// areIDs reports whether two words look drawn at random from one kind, as two commits' ids do.
// Those with the length of a checksum are not, since a changed one is an outcome.
func areIDs(a, b string) bool {
	const shortest, md5, sha256 = 7, 32, 64
	if len(a) != len(b) || len(a) < shortest || len(a) == md5 || len(a) >= sha256 || !drawn().MatchString(a) && !drawn().MatchString(b) {
		return false
	}
	differing := 0
	for i := range len(a) {
		if a[i] != b[i] {
			differing++
		}
	}
	return 2*differing >= len(a)
}

func isNumber(w string) bool { return strings.Trim(w, "0123456789") == "" }

func differOnlyInIDs(a, b string) bool {
	pairs := differingWords(a, b)
	return pairs != nil && !slices.ContainsFunc(pairs, func(p [2]string) bool { return !areIDs(p[0], p[1]) })
}

// Compare says how a text differs from the taped one. That is empty if they are the same, or differ only in noise.
func (t *Translation) Compare(taped, now string) (how string, noisy bool) {
	if taped = t.withPaths(taped); taped == now {
		return "", false
	}
	// Parallel work prints its lines in any order.
	gone, come := unpaired(linesOf(taped), linesOf(now), func(line string) string { return line })
	gone, come = unpaired(gone, come, quieted)
	for len(gone) > 0 && len(come) > 0 && differOnlyInIDs(quieted(gone[0]), quieted(come[0])) {
		gone, come = gone[1:], come[1:]
	}
	switch {
	case len(gone) > 0 && len(come) > 0:
		return replaced(gone[0], come[0]), false
	case len(gone) > 0:
		return fmt.Sprintf(`lacks the line "%s"`, text.Line(gone[0], excerptLength)), false
	case len(come) > 0:
		return fmt.Sprintf(`has the new line "%s"`, text.Line(come[0], excerptLength)), false
	}
	return "", true
}

// compareInOrder is for files, where a line's place is part of the outcome.
func (t *Translation) compareInOrder(taped, now string) (how string, noisy bool) {
	if how, noisy = t.Compare(taped, now); !noisy {
		return how, false
	}
	was, is := linesOf(t.withPaths(taped)), linesOf(now)
	for i := range min(len(was), len(is)) {
		if was[i] == is[i] {
			continue
		}
		if a, b := quieted(was[i]), quieted(is[i]); a != b && !differOnlyInIDs(a, b) {
			return replaced(was[i], is[i]), false
		}
	}
	return "", true
}

func replaced(taped, now string) string {
	was, is := excerpts(taped, now)
	return fmt.Sprintf(`has "%s" where the tape has "%s"`, is, was)
}

// unpaired takes out of both lists the lines that have the same key.
func unpaired(a, b []string, key func(string) string) (onlyA, onlyB []string) {
	waiting, paired := map[string][]int{}, make([]bool, len(a))
	for i, line := range a {
		k := key(line)
		waiting[k] = append(waiting[k], i)
	}
	for _, line := range b {
		k := key(line)
		if places := waiting[k]; len(places) > 0 {
			paired[places[0]], waiting[k] = true, places[1:]
		} else {
			onlyB = append(onlyB, line)
		}
	}
	for i, line := range a {
		if !paired[i] {
			onlyA = append(onlyA, line)
		}
	}
	return onlyA, onlyB
}

const excerptLength = 120

// excerpts begin near the place where two long lines part.
func excerpts(a, b string) (string, string) {
	x, y := []rune(a), []rune(b)
	same := 0
	for same < min(len(x), len(y)) && x[same] == y[same] {
		same++
	}
	if from := same - excerptLength/2; from > 0 {
		a, b = "…"+string(x[from:]), "…"+string(y[from:])
	}
	return text.Line(a, excerptLength), text.Line(b, excerptLength)
}
