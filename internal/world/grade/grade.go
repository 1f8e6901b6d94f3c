// Package grade readies a workspace for a task's check, and reads what the check left.
// It runs nothing.
package grade

import (
	"fmt"
	"io/fs"
	"regexp"
	"strings"

	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/protocol"
)

// A Check is one that has ended.
type Check struct {
	Script   string
	ExitCode *int
	Problem  string // empty for exit 0
	Output   string

	Hidden fs.FS // nil without hidden files
	// AgentInstalls says that a program which is missing may be the agent's fault.
	AgentInstalls bool
	// HasProgram looks on the PATH that the check was given.
	HasProgram func(name string) bool

	Score  []byte // what it wrote, or nil
	PassAt float64
	Tests  *Tests // nil unless a report was asked for
}

// Judge passes a check only if each of its signs does.
func (c Check) Judge() protocol.Grade {
	grade := protocol.Grade{Status: protocol.GradeError, CheckExitCode: c.ExitCode}
	if grade.Detail = c.ownFault(); grade.Detail != "" {
		return grade
	}
	var problems []string
	if c.Problem != "" {
		problems = append(problems, c.Problem)
	}
	if c.Tests != nil {
		problems = append(problems, c.Tests.Problems()...)
	}
	score := 1.0
	if c.Score != nil {
		var err error
		if score, grade.Scores, err = ParseScore(c.Score); err != nil && problems == nil {
			grade.Detail = "the check's score " + err.Error()
			return grade
		}
	}
	switch {
	case c.Score != nil && score < c.PassAt:
		problems = append(problems, fmt.Sprintf("the score %v is under %v", score, c.PassAt))
	case problems != nil: // the agent's code can write a score too
		score, grade.Scores = 0, nil
	}
	grade.Status, grade.Score, grade.Detail = protocol.GradePassed, &score, strings.Join(problems, "; ")
	if problems != nil {
		grade.Status = protocol.GradeFailed
	}
	return grade
}

var (
	notFound    = text.Pattern(`(?m)(?:: ([\w.+-]+): (?:command )?not found|env: .?([\w.+-]+).?: No such file or directory)$`)
	changesPath = text.Pattern(`(?m)\bPATH=|(^|[;&|(])\s*(\.|source) +\S`)
	syntaxError = text.Pattern(`\Acheck: (?:-c: )?(?:line )?\d+: [Ss]yntax error.*`)
)

// ownFault finds a check that no agent could have passed. The missing program must be
// one that the check names, and really be missing, or an agent could take its failure out of the count.
func (c Check) ownFault() string {
	const badSyntax, noSuchProgram = 2, 127
	if c.ExitCode != nil && *c.ExitCode == badSyntax {
		return syntaxError().FindString(c.Output)
	}
	if c.ExitCode == nil || *c.ExitCode != noSuchProgram || c.AgentInstalls || c.says(changesPath()) {
		return ""
	}
	for _, match := range notFound().FindAllStringSubmatch(c.Output, 20) {
		if program := match[1] + match[2]; c.says(callOf(program)) && !c.HasProgram(program) {
			return fmt.Sprintf("the check calls %s, which is not on its PATH; correct the check, or install that in the setup", program)
		}
	}
	return ""
}

func callOf(program string) *regexp.Regexp {
	return regexp.MustCompile(`(?m)(^|[;&|(]|\b(?:exec|env|then|do) |=\S* )\s*` + regexp.QuoteMeta(program) + `(\s|;|$)`)
}

// says looks at the check's text, and at the hidden files.
func (c Check) says(words *regexp.Regexp) bool {
	found := words.MatchString(c.Script)
	for _, content := range smallFiles(c.Hidden) {
		found = found || words.Match(content)
	}
	return found
}
