package hook

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/metaharness/metaharness/internal/base/loosejson"
	"github.com/metaharness/metaharness/internal/decide/gate"
	"github.com/metaharness/metaharness/internal/decide/guard/content"
	"github.com/metaharness/metaharness/internal/store/journal"
	"github.com/metaharness/metaharness/protocol"
)

// observe records an event that decides nothing.
func (o Options) observe(e *event, s session) error {
	entry := e.entry(journal.Noted)
	entry.Event = e.Name
	entry.Detail = strings.Join(strings.Fields(strings.Join([]string{loosejson.Glean[string](e.Source), loosejson.Glean[string](e.Reason), loosejson.Glean[string](e.Action)}, " ")), " ")
	if path := cmp.Or(e.File, e.Directory, e.NewCwd); path != "" {
		entry.Paths = []string{path}
	}
	var unremembered error
	switch e.Name {
	case "PostToolUse", "PostToolUseFailure":
		entry = e.returned()
	case "PostToolBatch":
		entry.Calls, entry.Findings = e.batch()
	case InstructionsLoaded:
		unremembered = s.remember(instructionMark, e.File)
	case DirectoryAdded:
		unremembered = s.remember(folderMark, e.Directory)
	case SessionStart:
		s.forgetOldOnes()
		entry.Paths = o.Memory(o.project(e))
		for _, file := range entry.Paths {
			unremembered = cmp.Or(unremembered, s.remember(instructionMark, file))
		}
	}
	if len(entry.Findings) > 0 {
		entry.Verdict = entry.Findings.Verdict()
	}
	o.Enforce = false // nothing waits for this entry
	g := gate.Open(o.Options.Options)
	defer g.Close()
	// No hook is stricter than another about an event that decides nothing.
	s.once(min(o.Company(o.project(e)), Beside), o.claim(e, false, protocol.VerdictAllow), func() bool {
		recorded, report := true, g.Unrecorded
		g.Unrecorded = func(cause error) {
			recorded = false
			report(cause)
		}
		for _, entry := range append(o.answered(e, s), entry) {
			g.Note(entry)
		}
		return recorded
	})
	return unremembered
}

func (e *event) returned() journal.Entry {
	entry := e.entry(journal.Returned)
	entry.Outcome = &journal.Outcome{Failed: e.Name != "PostToolUse"}
	if e.DurationMS != nil {
		entry.Outcome.DurationMS = new(int64(*e.DurationMS))
	}
	var code int
	if _, err := fmt.Sscanf(loosejson.Glean[string](e.Error), "Exit code %d", &code); err == nil && e.Tool == "Bash" {
		entry.Outcome.ExitCode = &code
	}
	// What these hand back is what the model wrote.
	if e.Tool != "Write" && e.Tool != "Edit" {
		entry.Findings = content.Scan(e.Response, e.Error)
	}
	if e.Interrupted {
		entry.Detail = "interrupted"
	}
	if e.Tool == "Agent" || e.Tool == "Task" {
		started := loosejson.Glean[struct {
			Agent  string `json:"agentId"`
			Status string `json:"status"`
		}](e.Response)
		if entry.Started = started.Agent; started.Status == "async_launched" {
			entry.Detail = journal.InBackground
		}
	}
	return entry
}

// batch lists a turn's calls. It is the only word on one that was refused at the
// vendor's own prompt.
func (e *event) batch() (calls []string, findings protocol.Findings) {
	var responses [][]byte
	for _, use := range e.Batch {
		calls, responses = append(calls, use.ID), append(responses, use.Response)
	}
	return calls, content.Scan(responses...)
}
