package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/metaharness/metaharness/protocol"
)

const callbackFailed = "The program that decides calls failed on this one, so it was not run."

// askCallback has [Options.Decide] answer a held call, for as long as it is held.
func (r *Run) askCallback(held *heldCall, request protocol.ToolRequested) {
	ctx, cancel := context.WithCancel(context.Background())
	withdraw := held.withdraw
	held.withdraw = func() { withdraw(); cancel() }
	request.Input = slices.Clone(request.Input)
	go func() {
		decision := protocol.Deny(callbackFailed)
		defer func() {
			if cause := recover(); cause != nil {
				message := fmt.Sprintf("Options.Decide panicked on the call %s, which is denied: %v", request.CallID, cause)
				r.locked(func() { r.say(&protocol.Warning{Code: "CALLBACK_PANICKED", Message: message}) })
			}
			if ctx.Err() == nil {
				r.decideOrDeny(request.CallID, decision)
			}
		}()
		decision = r.req.Decide(ctx, request)
	}()
}

// decideOrDeny spares a call whose decision is malformed the wait for its deadline.
func (r *Run) decideOrDeny(callID string, decision protocol.Decision) {
	refused, _ := errors.AsType[*protocol.Refusal](r.Decide(callID, decision))
	if refused != nil && refused.Code == protocol.Malformed {
		_ = r.Decide(callID, protocol.Deny(callbackFailed)) // a refusal is an event too
	}
}
