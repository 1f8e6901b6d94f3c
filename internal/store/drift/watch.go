package drift

import (
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/protocol"
)

// A Watcher sets a rerun's events beside the taped ones. It is not safe for concurrent use.
type Watcher struct {
	// Noise counts the outcomes that differed in nothing else.
	Noise int

	course      *Course
	translation *Translation
	isNamed     func(callID string) bool
	pairs       map[string]*call // by the rerun's ids
	// endedBeforeFork is nil until a live model has taken over.
	endedBeforeFork func(callID string) bool
}

// Fork says that a live model has taken over, whose calls are its own. The calls that had ended
// by then are still compared, since a vendor's event may come after its next request.
func (w *Watcher) Fork(hadEnded func(callID string) bool) { w.endedBeforeFork = hadEnded }

// Forked reports whether [Watcher.Fork] was called.
func (w *Watcher) Forked() bool { return w.endedBeforeFork != nil }

// NewWatcher takes a test for the calls whose ids an answer names. The vendor makes up
// the others' anew in each run, as for a call within a script.
func NewWatcher(course *Course, translation *Translation, isNamed func(callID string) bool) *Watcher {
	return &Watcher{course: course, translation: translation, isNamed: isNamed, pairs: map[string]*call{}}
}

func (w *Watcher) pair(request *protocol.ToolRequested, parent string) *call {
	taped, known := w.pairs[request.CallID]
	if known {
		return taped
	}
	if taped = w.course.byID[request.CallID]; taped == nil && !w.Forked() {
		taped = w.firstLike(request, parent)
	}
	if taped != nil {
		taped.paired = true
	}
	w.pairs[request.CallID] = taped
	return taped
}

// firstLike prefers the same input to one that differs in noise, as "sleep 1s" does from "sleep 2s".
func (w *Watcher) firstLike(request *protocol.ToolRequested, parent string) (like *call) {
	for _, c := range w.course.calls {
		if c.paired || c.Name != request.Name || c.parent != parent || w.isNamed(c.CallID) {
			continue
		}
		switch how, noisy := w.translation.Compare(canonical(c.Input), canonical(request.Input)); {
		case how == "" && !noisy:
			return c
		case how == "" && like == nil:
			like = c
		}
	}
	return like
}

func canonical(input []byte) string {
	value := jsontext.Value(input).Clone()
	_ = value.Canonicalize() // else it is compared as it was written
	return string(value)
}

// Denial is why the taped run denied a call, or empty if it did not.
func (w *Watcher) Denial(request *protocol.ToolRequested, parent string) string {
	if taped := w.pair(request, parent); taped != nil && taped.decision != nil && taped.decision.Kind == protocol.Denied {
		return w.translation.withPaths(taped.decision.Reason)
	}
	return ""
}

// See is nil for an event that agrees with the tape.
func (w *Watcher) See(event protocol.Event) *protocol.Divergence {
	if id, words := LateEnd(event); w.pairs[id] != nil {
		return w.seeLateEnd(w.pairs[id], words)
	}
	switch e := event.Payload.(type) {
	case *protocol.ToolRequested:
		// A run that was cut off may have an answer on tape, and no event of its calls.
		if w.pair(e, event.ParentCallID) == nil && !w.Forked() && !w.isNamed(e.CallID) {
			return &protocol.Divergence{Kind: protocol.DivergedCalls, Detail: fmt.Sprintf("a call (%s) is not on the tape", describe(e))}
		}
	case *protocol.ToolDecided:
		if taped := w.pairs[e.CallID]; taped != nil && taped.decision != nil {
			return w.seeDecision(taped, e)
		}
	case *protocol.ToolResult:
		// A call that is open at the fork, such as a subagent's, has a live model's outcome.
		isLive := w.Forked() && !w.endedBeforeFork(e.CallID)
		if taped := w.pairs[e.CallID]; taped != nil && taped.outcome != nil && !taped.parted && !isLive {
			return w.seeOutcome(taped, outcomeOf(e))
		}
	case *protocol.Injection:
		if e.Origin == "embedder" && !w.Forked() && !w.course.said(e.Text) {
			detail := fmt.Sprintf(`the message "%s" is not on the tape`, text.Line(e.Text, excerptLength))
			return &protocol.Divergence{Kind: protocol.DivergedMessage, Detail: detail}
		}
	}
	return nil
}

func (c *call) diverged(kind protocol.DivergenceKind, format string, args ...any) *protocol.Divergence {
	c.parted = true
	return &protocol.Divergence{Kind: kind, CallID: c.CallID, Detail: c.String() + " " + fmt.Sprintf(format, args...)}
}

var participles = map[protocol.DecisionKind]string{protocol.Allowed: "allowed", protocol.Denied: "denied", protocol.Replaced: "replaced"}

func (w *Watcher) seeDecision(taped *call, decided *protocol.ToolDecided) *protocol.Divergence {
	was, is := taped.decision, decided.Decision
	if was.Kind != is.Kind {
		by := string(decided.DecidedBy)
		if decided.By != "" {
			by += " (" + text.Line(decided.By, 80) + ")"
		}
		return taped.diverged(protocol.DivergedDecision, "was %s, and is now %s by %s", participles[was.Kind], participles[is.Kind], by)
	}
	if how, _ := w.translation.Compare(canonical(was.Input), canonical(is.Input)); how != "" {
		return taped.diverged(protocol.DivergedDecision, "is replaced by an input that %s", how)
	}
	taped.parted = is.Kind == protocol.Denied // its result is only the reason
	return nil
}

func (w *Watcher) seeOutcome(taped *call, now *outcome) *protocol.Divergence {
	was := taped.outcome
	how, noisy := w.translation.Compare(was.words, now.words)
	if how != "" {
		how = "its output " + how
	}
	switch {
	case was.code != nil && now.code != nil && *was.code != *now.code:
		how = text.Clauses(fmt.Sprintf("it exited with %d, and now with %d", *was.code, *now.code), how)
	case was.failed && !now.failed:
		how = text.Clauses("it failed, and now succeeds", how)
	case !was.failed && now.failed:
		how = text.Clauses("it succeeded, and now fails", how)
	}
	if how != "" {
		return taped.diverged(protocol.DivergedOutcome, "has another outcome: %s", how)
	}
	if noisy {
		w.Noise++
	}
	return nil
}

func (w *Watcher) seeLateEnd(taped *call, words string) *protocol.Divergence {
	// A subagent that outlives the fork has a live model's last words.
	if taped.late == "" || taped.parted || w.Forked() {
		return nil
	}
	if how, _ := w.translation.Compare(taped.late, words); how != "" {
		return taped.diverged(protocol.DivergedOutcome, "left work running, whose end %s", how)
	}
	return nil
}

// Unmade names the first taped call that the rerun has not made, if there is one.
func (w *Watcher) Unmade() *protocol.Divergence {
	unmade := slices.DeleteFunc(slices.Clone(w.course.calls), func(c *call) bool { return c.paired })
	if len(unmade) == 0 {
		return nil
	}
	return unmade[0].diverged(protocol.DivergedCalls, "was never made; the rerun lacks %d of the tape's %d calls", len(unmade), len(w.course.calls))
}

// SeePatch compares the changes of the two runs.
func (w *Watcher) SeePatch(taped, now []byte) *protocol.Divergence {
	how, noisy := w.translation.compareInOrder(string(taped), string(now))
	if how != "" {
		return &protocol.Divergence{Kind: protocol.DivergedPatch, Detail: "the patch " + how}
	}
	if noisy {
		w.Noise++
	}
	return nil
}
