// Package guard is what the guards share. A guard turns a call into findings.
// It parses, and may read a file that the call names; it executes nothing.
package guard

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/protocol"
)

// A Rule is a reason code, and what holds for it unless a policy says otherwise.
type Rule struct {
	Code    string                 `json:"code"`
	Verdict protocol.PolicyVerdict `json:"verdict"`
	Meaning string                 `json:"meaning"` // for the manual's table
	Safer   string                 `json:"safer"`   // for the model, in a sentence
}

// IsCode reports whether a name is spelled as a reason code must be.
func IsCode(name string) bool {
	const capitals = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	return strings.IndexAny(name, capitals) == 0 && strings.Trim(name, capitals+"0123456789_") == ""
}

// The rules that every guard may report.
var (
	TooLarge = Rule{
		"INPUT_TOO_LARGE", protocol.VerdictRequireApproval, "the input is past a limit on size or depth, and was not read",
		"Split it into smaller steps.",
	}
	Unreadable = Rule{
		"INPUT_UNREADABLE", protocol.VerdictRequireApproval, "the call's input can't be read, or can be read in two ways",
		"Send the call again with the documented fields, each once.",
	}
)

// A Site is where a call would run. Its paths are absolute and resolved.
type Site struct {
	Dir       string   // the working folder; empty when it is not known
	Workspace string   // the project's root; empty when there is none
	Folders   []string // further folders that the work may change
	Home      string
	Temp      []string

	// Files are as the call would see them.
	Files realpath.View
	// Visible, when it is set, has the only folders whose files a guard may read.
	Visible []string

	// Env looks up a variable that the call will inherit. It is nil, or says
	// no, when that can't be known: the variable is then unresolved, not empty.
	Env func(name string) (value string, ok bool)
	// Withholds, unless it is nil, reports whether a variable is set that Env keeps secret.
	Withholds func(name string) bool

	// Ours are metaharness's own policy, state and hook settings, which a call
	// may not change, and Keys those of them that it may not read either.
	Ours, Keys []string
	// Protected may not be changed, and Secret may not be read or changed. Both
	// are doublestar patterns of absolute paths; a match covers all below it.
	Protected, Secret []string

	// Plan is the JSON of the saved plan that the call itself would apply, when
	// the surface could get it.
	Plan []byte
	// Stdin is what the call itself would read, when the surface has it.
	Stdin Input
}

// Sees reports whether a guard may read what is at a path.
func (s Site) Sees(path string) bool {
	if s.Visible == nil {
		return true
	}
	real, err := s.Files.Resolve(path)
	return err == nil && realpath.WithinAny(s.Visible, real)
}

// IsScratch reports whether a path is in a temp folder, and apart from the work and from home.
func (s Site) IsScratch(path string) bool {
	if s.Workspace == "" || !filepath.IsAbs(path) {
		return false
	}
	real, err := s.Files.Resolve(path)
	overlaps := func(kept string) bool { return realpath.Within(kept, real) || realpath.Within(real, kept) }
	return err == nil && realpath.WithinAny(s.Temp, real) && !slices.Contains(s.Temp, real) &&
		!slices.ContainsFunc(append([]string{s.Workspace, s.Home}, s.Folders...), overlaps)
}

// Limits on what one call can make a report hold.
const (
	maxPart    = 200
	maxPerCode = 20
)

// A Scan gathers the findings of one call.
type Scan struct {
	Site
	Findings []protocol.Finding
	Moves    []Move
	// Targets has, for a finding and then for each of the policy's files, the targets that it may act on.
	Targets map[protocol.Finding][][]string
	// Insists, unless it is nil, keeps a finding that a project's own script would be spared for being unresolved.
	Insists func(Command, protocol.Finding) bool
	// These say that an earlier command of the call changes what git keeps on disk.
	BranchesMoved, WorktreesChanged bool
}

// A Move is of something that may not be deleted, wherever the call has put it.
type Move struct {
	From, To string
	Deleting *Rule
}

// Report adds a finding with its rule's verdict. The message says what would
// happen, in a phrase that begins in lower case.
func (s *Scan) Report(rule Rule, part, message string) {
	finding := protocol.Finding{Code: rule.Code, Verdict: rule.Verdict, Message: text.Line(message, 2*maxPart), Part: text.Line(part, maxPart), Safer: rule.Safer}
	s.Add(finding, nil)
}

// Add keeps a finding with its targets. Findings on one target never crowd out those on another.
func (s *Scan) Add(finding protocol.Finding, targets [][]string) {
	alike := 0
	for _, earlier := range s.Findings {
		if earlier.Code == finding.Code && slices.EqualFunc(s.Targets[earlier], targets, slices.Equal) {
			alike++
		}
	}
	if alike >= maxPerCode || slices.Contains(s.Findings, finding) {
		return
	}
	s.Findings = append(s.Findings, finding)
	if targets != nil {
		if s.Targets == nil {
			s.Targets = map[protocol.Finding][][]string{}
		}
		s.Targets[finding] = targets
	}
}
