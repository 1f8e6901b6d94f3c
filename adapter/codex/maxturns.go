package codex

// replyCount holds the main agent to --max-turns replies for each message. Codex has no
// such limit, so its turn is interrupted (live: codex/limits).
type replyCount struct {
	replies      int
	unanswered   map[string]bool // the calls of the last reply whose results the model has yet to get
	compacting   bool            // so the next reply is a summary, and no step of the agent's
	outOfReplies bool
}

func (s *session) countReply() {
	if !s.compacting {
		s.limitReplies() // a steer can bring on a reply with no call before it
		s.replies++
	}
}

// countCall takes a call that the main agent's model made, or its result.
func (s *session) countCall(id string, answered bool) {
	switch {
	case !answered:
		s.limitReplies()
		s.unanswered[id] = true
	case s.unanswered[id]:
		delete(s.unanswered, id)
		if len(s.unanswered) == 0 {
			s.limitReplies()
		}
	}
}

// limitReplies is called wherever the model would go on.
func (s *session) limitReplies() {
	if s.Replaying || s.plan.MaxTurns == 0 || s.replies < s.plan.MaxTurns || !s.InTurn || s.Interrupted || s.Over {
		return
	}
	s.outOfReplies, s.Interrupted = true, true
	s.interrupt()
}
