package deck

import (
	"fmt"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/store/modelapi"
	"github.com/metaharness/metaharness/protocol"
)

// A miss is why the tape has no answer.
type miss struct {
	cause  protocol.Cause
	detail string
}

func ranOut(format string, args ...any) *miss {
	return &miss{protocol.CauseTapeRanOut, "the tape ran out: " + fmt.Sprintf(format, args...)}
}

func noAnswer(format string, args ...any) *miss {
	return &miss{protocol.CauseTapeNoAnswer, "the tape has no answer: " + fmt.Sprintf(format, args...)}
}

// threadOf ties a conversation to a taped one when it first speaks: a session's by their order, and a subagent's by its task.
func (p *Player) threadOf(speaker modelapi.Speaker, request *modelapi.Request) *thread {
	if bound := p.bound[speaker]; bound != nil {
		return bound
	}
	const leastAlike = 0.5
	found, best := &thread{Speaker: speaker}, 0.0
	for _, t := range p.threads {
		if t.bound || (t.Agent == "") != (speaker.Agent == "") {
			continue
		}
		if t.Agent == "" {
			found = t
			break
		}
		if score := p.likeness(t.cues[0], request); score >= leastAlike && score > best {
			found, best = t, score
		}
	}
	found.bound, p.bound[speaker] = true, found
	p.Translation.Add(found.Session, speaker.Session)
	p.Translation.Add(found.Agent, speaker.Agent)
	return found
}

const identical = 2

// likeness is the share of words that two requests' last messages have in common, or more if they are the same.
func (p *Player) likeness(c *cue, request *modelapi.Request) float64 {
	taped, now := p.Translation.Apply(c.Sent.Words()), request.Words()
	if taped == now {
		return identical
	}
	const inTaped, inNow = 1, 2
	where := map[string]int{}
	for word := range strings.FieldsSeq(taped) {
		where[word] |= inTaped
	}
	for word := range strings.FieldsSeq(now) {
		where[word] |= inNow
	}
	shared := 0
	for _, in := range where {
		if in == inTaped|inNow {
			shared++
		}
	}
	return float64(shared) / float64(max(len(where), 1))
}

// matchAside finds the likest of the requests that belong to no conversation.
func (p *Player) matchAside(path string, request *modelapi.Request) (found *cue, _ *miss) {
	best := -1.0
	for _, c := range p.cues {
		if c.thread != nil || c.arrived || c.Path != path || c.Sent.Purpose != request.Purpose {
			continue
		}
		if score := p.likeness(c, request); score > best {
			found, best = c, score
		}
	}
	if found == nil {
		return nil, noAnswer(`the vendor asked %s something on the side ("%s")`, path, text.Line(request.Words(), 80))
	}
	return found, nil
}

// match finds the next answer of a conversation. It is the last one again if all that is new is the late end of
// background work, which the taped model had been told of already.
func (p *Player) match(t *thread, request *modelapi.Request) (*cue, *miss) {
	if t.cues == nil {
		return nil, noAnswer(`no taped agent was given the task "%s"`, text.Line(request.Words(), 80))
	}
	if last := t.last; last != nil && endsTurn(last) && onlyNotices(request) && covers(last.Sent.Notices(), request.Notices()) {
		return last, nil
	}
	waiting := slices.DeleteFunc(slices.Clone(t.cues), func(c *cue) bool { return c.arrived })
	if len(waiting) == 0 {
		return nil, ranOut("%s asked for more than its %d taped answers", t, len(t.cues))
	}
	next := waiting[0]
	if !t.goesOn(request, next) {
		return nil, noAnswer("the conversation of %s does not go on from the answer to request %d", t, t.last.Number)
	}
	if request.Purpose == modelapi.Summary && next.Sent.Purpose != modelapi.Summary {
		return nil, noAnswer("the vendor wants the conversation of %s summed up, which it did not before request %d", t, next.Number)
	}
	// The vendor sums up by a count of tokens, which need not be reached at the same place.
	for request.Purpose == modelapi.Turn && next.Sent.Purpose == modelapi.Summary && t.after(next) != nil {
		next = p.skip(next)
	}
	// Background work that ended sooner than on the tape gets no turn of its own.
	for endsTurn(next) && t.after(next) != nil && onlyNotices(t.after(next).Sent) && covers(request.Notices(), t.after(next).Sent.Notices()) {
		next = p.skip(next)
	}
	return next, nil
}

func (p *Player) skip(c *cue) (next *cue) {
	next = c.thread.after(c)
	c.arrived, c.released = true, true
	next.says = slices.Concat(c.says, next.says)
	return next
}

// goesOn reports whether a request holds the calls that its thread was last given.
func (t *thread) goesOn(request *modelapi.Request, next *cue) bool {
	if t.last == nil || len(t.last.Said.Calls()) == 0 {
		return true
	}
	call := request.LastCall()
	return call == next.Sent.LastCall() || slices.Contains(t.last.Said.Calls(), call)
}

func (t *thread) String() string {
	if t.Agent == "" {
		return "the agent"
	}
	return "the subagent " + text.Line(t.Agent, 80)
}

func endsTurn(c *cue) bool {
	return c.Sent.Purpose == modelapi.Turn && c.Answered() && len(c.Said.Calls()) == 0
}

func onlyNotices(request *modelapi.Request) (found bool) {
	for _, item := range request.Fresh() {
		if item.Role == modelapi.User {
			return false
		}
		found = found || len(item.Noticed()) > 0
	}
	return found && request.Purpose == modelapi.Turn
}

func covers(have, want map[string]int) bool {
	for call, count := range want {
		if have[call] < count {
			return false
		}
	}
	return true
}

// learn finds the ids that the tools have made up this time.
func (p *Player) learn(request *modelapi.Request) {
	for _, now := range request.Fresh() {
		if taped, found := p.Tape.Results[now.CallID]; found && now.Kind == modelapi.Result {
			p.Translation.Learn(taped, now.Text)
		}
	}
}
