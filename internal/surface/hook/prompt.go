package hook

import (
	"slices"

	"github.com/metaharness/metaharness/internal/decide/approval"
	"github.com/metaharness/metaharness/internal/decide/gate"
	"github.com/metaharness/metaharness/internal/store/journal"
)

// answered makes an entry for each call that we left to the vendor's prompt, and
// whose fate this event shows. No event has the answer itself, or who gave it: a
// call that returns was approved, and one whose turn ends without that was not
// (live: attach/enforced).
func (o Options) answered(e *event, s session) (entries []journal.Entry) {
	var state journal.State
	var uses []toolUse
	switch e.Name {
	case "PostToolUse", "PostToolUseFailure":
		state, uses = journal.Consumed, []toolUse{e.toolUse}
	case "PostToolBatch":
		state, uses = journal.Declined, e.Batch
	case "SessionEnd":
		state = journal.Cancelled
	default:
		return nil
	}
	for _, id := range s.openPrompts() {
		about := *e
		if i := slices.IndexFunc(uses, func(use toolUse) bool { return use.ID == id }); i >= 0 {
			about.toolUse = uses[i]
		} else if state == journal.Cancelled {
			about.toolUse = toolUse{ID: id}
		} else {
			continue
		}
		entry := about.entry(journal.Approval)
		if call, readable := about.call(o.getenv("HOME"), nil); readable {
			entry.Asked = new(gate.Gate).Rule(call, nil).Asked
		}
		entry.Approval = &journal.Receipt{ID: approval.NewID(), State: state}
		entry.Detail = "at Claude Code's prompt"
		if state == journal.Cancelled {
			entry.Detail = "the session ended with no word on the call"
		}
		entries = append(entries, entry)
		_ = s.mark(answeredMark, id) // at worst, the turn's end reports it again
	}
	return entries
}

// openPrompts are the calls that were left to the prompt, and have no answer on record.
func (s session) openPrompts() []string {
	marks := s.marks()
	answered := marks.with(answeredMark)
	return slices.DeleteFunc(marks.with(askedMark), func(id string) bool {
		_, found := slices.BinarySearch(answered, id)
		return found
	})
}
