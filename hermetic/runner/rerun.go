package runner

import (
	"fmt"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/store/drift"
	"github.com/metaharness/metaharness/internal/world/deck"
	"github.com/metaharness/metaharness/protocol"
)

func (r *Run) startPlayer() {
	t, was, is := r.req.taped, r.req.taped.plan, r.plan
	translation := drift.NewTranslation(map[string]string{
		was.Workdir.Path: is.Workdir.Path, was.Scratch.Root: is.Scratch.Root, was.Scratch.Home: is.Scratch.Home, was.Scratch.Tmp: is.Scratch.Tmp,
	})
	o := deck.PlayOptions{
		Tape: t.tape, Translation: translation, Fork: t.exchange, ForkMessages: t.messages(),
		Forked: func() { r.locked(r.takeFork) },
		Stuck: func(cause protocol.Cause, detail string) {
			r.locked(func() { r.stop(adapter.Ending{Reason: protocol.Errored, Cause: cause, Detail: detail}) })
		},
		Told: func(words string) { r.locked(func() { r.say(&protocol.Injection{Text: words, Origin: "fork"}) }) },
	}
	for _, message := range t.messagesToRepeat() {
		if !message.Opens && (t.sendsMessages || !r.req.Session) {
			o.Joined = append(o.Joined, message)
		}
	}
	player := deck.NewPlayer(o)
	r.taping.deck.Player, r.taping.rerun = player, protocol.Rerun{Of: was.Run, ForkAt: t.forkCall}
	r.taping.watcher = drift.NewWatcher(&t.course, translation, t.tape.Names)
	if tokens := player.CountedTokens(); tokens > 0 {
		r.plan.Warnings = append(r.plan.Warnings, protocol.Warning{Code: "FORK_COUNTS_TAPED", Message: fmt.Sprintf(
			"the totals will include %d tokens that came from the tape and cost nothing: the vendor needs them to sum up where it did", tokens)})
	}
}

// sendTapedMessages queues a session's later messages, which each start a turn.
func (r *Run) sendTapedMessages() {
	t := r.req.taped
	if t == nil || !t.sendsMessages {
		return
	}
	for _, message := range t.messagesToRepeat() {
		if message.Opens {
			step := r.session.Command(protocol.Command{Payload: &protocol.MessageInject{Text: message.Text}})
			step.Events = nil // before the handshake that is only the command's result, which nobody waits for
			r.apply(step)
		}
	}
	r.apply(r.session.Finish())
}

// markRerun names the parent, and takes out the vendor's figures for answers that nobody paid for.
// A fork needs none of that, since its tape's answers come with no tokens.
func (r *Run) markRerun(payload protocol.EventPayload) {
	if r.req.taped == nil {
		return
	}
	if started, ok := payload.(*protocol.SessionStarted); ok {
		started.RerunOf = r.req.taped.plan.Run
	}
	if r.req.ForkAt != "" || r.taping.bypassed {
		return
	}
	none := protocol.Tokens{InputTokens: new(int64(0)), OutputTokens: new(int64(0))}
	switch e := payload.(type) {
	case *protocol.Usage:
		e.Usage = none
	case *protocol.TurnEnded:
		e.Usage, e.CostUSD = &none, new(0.0)
	case *protocol.SessionEnded:
		e.Usage, e.TotalCostUSD, e.ModelUsage = &none, new(0.0), map[string]protocol.ModelUsage{}
	}
}

func (r *Run) compareWithTape(event protocol.Event) {
	player := r.taping.deck.Player
	if id, _ := drift.LateEnd(event); id != "" {
		player.Ended(id)
	}
	if decided, ok := event.Payload.(*protocol.ToolDecided); ok && decided.Decision.Kind == protocol.Denied {
		player.Ended(decided.CallID)
	}
	if r.stopped == nil { // calls are then denied and cut short as a matter of course
		r.diverge(r.taping.watcher.See(event))
	}
}

func (r *Run) diverge(found *protocol.Divergence) {
	if found == nil {
		return
	}
	rerun := &r.taping.rerun
	if rerun.Divergences++; rerun.First == nil {
		found.Seq, rerun.First = r.seq+1, found
		r.taping.deck.Player.Diverged()
	}
	r.say(&protocol.Warning{Code: "DIVERGED", Message: found.Detail})
}

// endRerun compares what only the whole run shows.
func (r *Run) endRerun() {
	t := r.req.taped
	if t == nil {
		return
	}
	patch := r.ownPatch()
	r.locked(func() {
		watcher := r.taping.watcher
		switch {
		case watcher == nil || watcher.Forked() || !r.begun || r.stopped != nil && r.stopped.Reason == protocol.Killed:
		case t.exchange != nil:
			r.diverge(&protocol.Divergence{Kind: protocol.DivergedCalls, CallID: t.forkCall, Detail: "the rerun ended before the fork, so no model was asked"})
		default:
			r.diverge(watcher.Unmade())
			if t.patch != nil && patch != nil {
				r.diverge(watcher.SeePatch(t.patch, patch))
			}
		}
	})
}

func (r *Run) withRerun(closed *protocol.StreamClosed) *protocol.StreamClosed {
	if t := &r.taping; t.watcher != nil {
		closed.Rerun = new(t.rerun)
		closed.Rerun.Played, closed.Rerun.Live = t.deck.Player.Counts()
		closed.Rerun.Noise = t.watcher.Noise
	}
	return closed
}
