package runner

import (
	"fmt"
	"slices"
	"time"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/protocol"
)

// A Condition is one that the operator can make a run fail on, with the exit code 5.
type Condition string

// OnDenial is met by a run in which a call was denied.
const OnDenial Condition = "denial"

// OnDivergence is met by a rerun in which a decision or an outcome differs from the tape's.
const OnDivergence Condition = "divergence"

// Conditions lists them all.
func Conditions() []Condition { return []Condition{OnDenial, OnDivergence} }

// metCondition says what happened that the run was to fail on, if anything did.
func (r *Run) metCondition() string {
	if slices.Contains(r.req.FailOn, OnDenial) && r.census.Denied > 0 {
		return fmt.Sprintf("--fail-on denial: calls were denied (%d)", r.census.Denied)
	}
	if first := r.taping.rerun.First; slices.Contains(r.req.FailOn, OnDivergence) && first != nil {
		return "--fail-on divergence: " + first.Detail
	}
	return ""
}

// checkTokens ends a run that has used its tokens up. It is called wherever more would
// be spent, so the reply that crosses the limit still counts if it is the last.
func (r *Run) checkTokens() {
	if limit := r.req.MaxTokensTotal; limit > 0 && r.tokens >= int64(limit) {
		r.stop(limited(protocol.CauseMaxTokens, "--max-tokens-total was reached: %d of %d tokens are used", r.tokens, limit))
	}
}

// countTokens follows the events of a step, and comes before its calls are held.
func (r *Run) countTokens(step adapter.Step) {
	if r.req.MaxTokensTotal == 0 {
		return
	}
	if slices.ContainsFunc(step.Events, beginsToSpend) {
		r.checkTokens() // by what was used before it
	}
	r.tokens = r.sessions.earlierTokens + r.session.Evidence().Tokens
	if len(step.Held) > 0 {
		r.checkTokens()
	}
}

func beginsToSpend(event protocol.Event) bool {
	switch event.Payload.(type) {
	case *protocol.Usage, *protocol.TurnStarted:
		return true
	}
	return false
}

// awaitBackground bounds the wait for commands that the agent left running. The
// next turn ends that wait.
func (r *Run) awaitBackground(commands []string) {
	r.background = commands
	if r.backgroundTimer != nil {
		return
	}
	limit := r.req.BackgroundTimeout
	var timer *time.Timer
	timer = time.AfterFunc(limit, func() {
		r.locked(func() {
			if r.backgroundTimer != timer {
				return
			}
			r.stop(limited(protocol.CauseBackground, "--background-timeout: %s after the last turn, this still ran in the background: %s",
				limit, text.Line(text.List(r.background), 300)))
		})
	})
	r.backgroundTimer, r.timers = timer, append(r.timers, timer)
}
