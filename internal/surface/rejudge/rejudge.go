// Package rejudge puts the journal's calls to another policy, and sums up what that
// would have stopped. It runs nothing and records nothing.
package rejudge

import (
	"cmp"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/decide/policy"
	"github.com/metaharness/metaharness/internal/store/journal"
	"github.com/metaharness/metaharness/internal/surface/hook"
	"github.com/metaharness/metaharness/protocol"
)

// A Summary is what a draft would have done.
type Summary struct {
	Judged  int `json:"judged"`
	Blocked int `json:"blocked"`
	Held    int `json:"held"` // for approval
	// NewlyStopped and NewlyPassed compare with the verdicts on record.
	NewlyStopped int `json:"newly_stopped"`
	NewlyPassed  int `json:"newly_passed"`
	// FolderGone are judged calls whose folder is not on this machine.
	FolderGone int `json:"folder_gone"`

	Rules     []RuleCount `json:"rules"`
	NotJudged []Gap       `json:"not_judged"`
}

// A RuleCount is the calls that one rule would have stopped.
type RuleCount struct {
	Code    string                 `json:"code"`
	Verdict protocol.PolicyVerdict `json:"verdict"`
	// Rule tells apart the policy's own rules, which can share a code.
	Rule   string `json:"rule,omitempty"`
	Calls  int    `json:"calls"`
	New    int    `json:"new"`    // of those, the ones whose verdict on record let them pass
	Latest string `json:"latest"` // the offending part of the last one
}

// A Gap counts the calls that can't be judged again for one reason.
type Gap struct {
	Reason string `json:"reason"`
	Calls  int    `json:"calls"`
}

// A Draft takes a journal's entries in order.
type Draft struct {
	Summary

	find     func(dirs ...string) (*policy.Policy, error)
	environ  []string
	folders  map[string]folder
	sessions map[string]*session
	seen     map[[2]string]bool
}

// A folder is where calls were made, as it is now.
type folder struct {
	policy *policy.Policy // nil if it fails to load
	site   adapter.Site
	gone   bool
}

// A session is what its hooks had learned by the time of a call.
type session struct{ instructions, folders []string }

// New takes the way to find the draft, with what a folder's repository adds to it.
func New(find func(dirs ...string) (*policy.Policy, error), environ []string) *Draft {
	return &Draft{
		find: find, environ: environ,
		folders: map[string]folder{}, sessions: map[string]*session{}, seen: map[[2]string]bool{},
	}
}

// Learn takes every entry, selected or not, for what its session loaded and added.
func (d *Draft) Learn(e journal.Entry) {
	if e.Kind != journal.Noted || len(e.Paths) == 0 {
		return
	}
	s := cmp.Or(d.sessions[e.Run], &session{})
	d.sessions[e.Run] = s
	switch e.Event {
	case hook.SessionStart, hook.InstructionsLoaded:
		s.instructions = append(s.instructions, e.Paths...)
	case hook.DirectoryAdded:
		s.folders = append(s.folders, e.Paths...)
	}
}

// Judge counts the entry if it is the first decision on a call.
func (d *Draft) Judge(e journal.Entry) {
	id := [2]string{e.Run, e.Call}
	if e.Kind != journal.Decided || d.seen[id] {
		return
	}
	d.seen[id] = e.Call != ""
	findings, gap := d.examine(e)
	if gap != "" {
		d.countGap(gap)
		return
	}
	d.count(findings, e.Verdict)
}

func (d *Draft) examine(e journal.Entry) (findings protocol.Findings, gap string) {
	if gap := whatIsMissing(e); gap != "" {
		return nil, gap
	}
	at := d.folder(e.Dir)
	if at.policy == nil {
		return nil, "the policy of its repository fails to load"
	}
	call, known := callOf(e, at.policy.Servers())
	if !known {
		return nil, "its entry does not say what it did to its files"
	}
	if s := d.sessions[e.Run]; s != nil {
		call.Instructions, at.site.Folders = s.instructions, s.folders
	}
	if call.Argv != nil && readsMore(call, at) {
		return nil, "it may have read a plan or a script that is not on record"
	}
	if at.gone {
		d.FolderGone++
	}
	return at.policy.Examine(call, at.site), ""
}

func (d *Draft) folder(dir string) folder {
	const mostKept = 256 // each holds a policy, and each run has a folder of its own
	at, known := d.folders[dir]
	if known {
		return at
	}
	resolved := realpath.AbsOrAsIs(dir)
	at = folder{site: policy.Here(d.environ, resolved), gone: !realpath.IsFolder(resolved)}
	if found, err := d.find(resolved); err == nil {
		at.policy = found
	}
	if len(d.folders) == mostKept {
		clear(d.folders)
	}
	d.folders[dir] = at
	return at
}

func (s *Summary) countGap(reason string) {
	i := slices.IndexFunc(s.NotJudged, func(g Gap) bool { return g.Reason == reason })
	if i < 0 {
		i = len(s.NotJudged)
		s.NotJudged = append(s.NotJudged, Gap{Reason: reason})
	}
	s.NotJudged[i].Calls++
}

func (s *Summary) count(findings protocol.Findings, recorded protocol.PolicyVerdict) {
	s.Judged++
	switch verdict := findings.Verdict(); {
	case verdict == protocol.VerdictRequireApproval:
		s.Held++
	case verdict.Stops():
		s.Blocked++
	case recorded.Stops():
		s.NewlyPassed++
		return
	default:
		return
	}
	isNew := 0
	if !recorded.Stops() {
		isNew = 1
	}
	s.NewlyStopped += isNew
	var counted []int
	for _, f := range findings.Deciding() {
		i := s.rowOf(f)
		if slices.Contains(counted, i) {
			continue
		}
		counted = append(counted, i)
		s.Rules[i].Calls++
		s.Rules[i].New += isNew
		s.Rules[i].Latest = cmp.Or(f.Part, f.Message)
	}
	slices.SortStableFunc(s.Rules, func(a, b RuleCount) int { return b.Calls - a.Calls })
}

func (s *Summary) rowOf(f protocol.Finding) int {
	row := RuleCount{Code: f.Code, Verdict: f.Verdict}
	if isOwnRule(f.Code) {
		row.Rule = f.Message
	}
	i := slices.IndexFunc(s.Rules, func(r RuleCount) bool {
		return r.Code == row.Code && r.Verdict == row.Verdict && r.Rule == row.Rule
	})
	if i < 0 {
		s.Rules = append(s.Rules, row)
		return len(s.Rules) - 1
	}
	return i
}

// isOwnRule knows the codes that a policy's rules get when they name none.
func isOwnRule(code string) bool { return strings.HasSuffix(code, "_RULE") }
