package hook

import (
	"context"
	"os/signal"
	"syscall"

	"github.com/metaharness/metaharness/internal/decide/approval"
	"github.com/metaharness/metaharness/internal/decide/gate"
	"github.com/metaharness/metaharness/internal/store/journal"
)

// askConsole holds the call until the team answers. The ruling still asks if the
// vendor's prompt is to stand in for the console.
func askConsole(g *gate.Gate, held gate.Ruling) gate.Ruling {
	held.AskApproval()
	if refusal := g.Request(held); refusal != "" {
		return g.Settle(held, approval.Answer{State: journal.Cancelled, Reason: "it could not be recorded"})
	}
	answer, answered := cannotWait, !g.Approvers.LocalFallback
	if g.ApprovalTimeout > 0 {
		ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
		defer stop()
		answer, answered = g.AskConsole(ctx, held, func(string) {}) // the vendor shows nothing of a hook that runs
	}
	if !answered {
		held.Detail = gate.AskedLocally(answer)
		return held
	}
	return g.Settle(held, answer)
}

// A line that was written without --approval-timeout ends its hook within seconds.
var cannotWait = approval.Answer{
	State:  journal.Cancelled,
	Reason: "this hook has no time to wait for the console; the user can run their `metaharness setup` command again, with `--approval-timeout 2m` added",
}
