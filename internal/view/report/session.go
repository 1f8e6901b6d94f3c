package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/store/audit"
	"github.com/metaharness/metaharness/internal/store/journal"
	"github.com/metaharness/metaharness/internal/store/record"
	"github.com/metaharness/metaharness/internal/view/calltext"
	"github.com/metaharness/metaharness/internal/view/recorded"
	"github.com/metaharness/metaharness/protocol"
)

// sessionBudget is the text of a timeline that a server sends.
const sessionBudget = 4 << 20

// A Timeline is one session, as JSON for the [Shared] script.
type Timeline struct {
	Dir      string   `json:"dir"`
	Log      string   `json:"log"` // the file that its lines are in
	Rows     []*entry `json:"timeline"`
	Limit    int      `json:"limit"`
	Longest  int      `json:"longest_excerpt"`
	Prompt   *excerpt `json:"prompt,omitzero"`
	Answer   *excerpt `json:"answer,omitzero"`
	Problems []string `json:"problems"`
}

// RecordTimeline has all that a run's agent said, asked and was told.
func RecordTimeline(dir string) Timeline {
	r := &run{Folder: recorded.Open(dir)}
	if plan := r.Plan(); plan != nil {
		r.Prompt = newExcerpt(plan.Prompt)
	}
	r.readEvents(sessionBudget)
	return Timeline{
		Dir: dir, Log: record.Events, Rows: r.Timeline, Limit: r.Limit, Longest: longestExcerpt,
		Prompt: r.Prompt, Answer: r.Answer, Problems: r.Problems,
	}
}

// A JournalTimeline gathers one session's entries, which have its calls and no words.
// They are added from the newest, so that a reader can stop at any point.
type JournalTimeline struct {
	texts *allowance
	rows  []*entry
	calls map[string]*entry
}

// NewJournalTimeline has no rows yet.
func NewJournalTimeline() *JournalTimeline {
	return &JournalTimeline{texts: newAllowance(sessionBudget), calls: map[string]*entry{}}
}

// AddEarlier takes the entry before those that it has.
func (t *JournalTimeline) AddEarlier(e journal.Entry) {
	row := t.calls[e.Call]
	ofCall := e.Kind == journal.Decided || e.Kind == journal.Returned || e.Kind == journal.Approval
	switch {
	case !ofCall && e.Calls != nil:
		return // the end of a batch, whose calls have their rows
	case !ofCall:
		words := strings.TrimSpace(audit.Call(e.Asked) + " " + e.Detail)
		row = &entry{Kind: "note", Words: t.texts.take(cmp.Or(words, e.Event, string(e.Kind)))}
		if words != "" {
			row.Label = cmp.Or(e.Event, string(e.Kind))
		}
		t.rows = append(t.rows, row)
	case row == nil || e.Call == "":
		row = &entry{Kind: "call", Call: &call{ID: e.Call, Input: []field{}}}
		t.rows, t.calls[e.Call] = append(t.rows, row), row
	}
	// A call stands where it was first asked for.
	row.Line, row.AtMS = int(e.Seq), new(e.At.UnixMilli())
	if e.Agent != "" {
		row.Depth = 1
	}
	if ofCall {
		t.describe(row.Call, e)
	}
}

func (t *JournalTimeline) describe(c *call, e journal.Entry) {
	c.Tool, c.Operation = e.Tool, cmp.Or(e.Tool, e.Resource)
	if members := calltext.MembersOf(e.Asked); len(c.Input) == 0 && members != nil {
		c.Gist = abridged(strings.TrimSpace(strings.TrimPrefix(audit.Call(e.Asked), e.Tool)), shortestExcerpt)
		for _, member := range members {
			c.Input = append(c.Input, field{member.Name, t.texts.take(member.Value)})
		}
	}
	if len(e.Findings) > 0 {
		c.Findings = findings(&protocol.ToolRequested{Findings: e.Findings})
	}
	if e.Approval != nil {
		c.ApprovalID = e.Approval.ID
	}
	if e.Kind == journal.Decided && c.Decision == nil {
		c.Decision = &decision{Line: int(e.Seq), Kind: protocol.DecisionKind(e.Decision), Decider: e.DecidedBy, By: e.By}
		if e.Detail != "" {
			c.Decision.Reason = t.texts.take(e.Detail)
		}
	}
	if e.Outcome != nil {
		noOutput := &excerpt{Text: "The journal keeps no output."}
		c.Result = &result{Line: int(e.Seq), Failed: e.Outcome.Failed, ExitCode: e.Outcome.ExitCode, Content: noOutput}
	}
}

// Timeline ends the gathering.
func (t *JournalTimeline) Timeline() Timeline {
	slices.Reverse(t.rows)
	slices.SortStableFunc(t.rows, func(a, b *entry) int { return cmp.Compare(*a.AtMS, *b.AtMS) })
	for _, row := range slices.Backward(t.rows) {
		*row.AtMS -= *t.rows[0].AtMS
	}
	return Timeline{Dir: "journal", Log: journal.EntriesName, Rows: t.rows, Limit: t.texts.limit, Longest: longestExcerpt}
}
