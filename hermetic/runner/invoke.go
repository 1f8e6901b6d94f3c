package runner

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/protocol"
)

// An invocation is an allowed call of an embedder's tool that waits for its answer.
type invocation struct {
	overWire bool   // no Func answers it
	withdraw func() // ends the wait
}

// What the model reads in place of an answer.
const (
	noAnswerInTime = "The tool did not answer in time. It may have done some or all of its work."
	nobodyToAnswer = "The program that runs this tool takes no more calls. Finish without it."
	noLongerWaited = "The turn ended before the tool answered. It may have done some or all of its work."
)

// invocationOf is nil unless the call is the embedder's to run.
func (r *Run) invocationOf(call adapter.Call, verdict ruling) *protocol.Invocation {
	if verdict.denies() || !r.req.callsOwnTool(call) {
		return nil
	}
	return &protocol.Invocation{
		Tool: call.Operation.Tool, Input: call.Input, DeadlineMS: r.req.ToolTimeout.Milliseconds(),
	}
}

// invoke waits for the answer to a call whose decision is on record.
func (r *Run) invoke(callID string, asked protocol.Invocation) {
	tool := r.req.ownTools[asked.Tool]
	ctx, cancel := context.WithCancel(context.Background())
	deadline := time.AfterFunc(r.req.ToolTimeout, func() {
		r.locked(func() { r.failInvocation(callID, noAnswerInTime) })
	})
	r.invoked[callID] = invocation{tool.Func == nil, func() { deadline.Stop(); cancel() }}
	switch {
	case tool.Func != nil:
		go r.runTool(ctx, callID, tool, asked)
	case r.inputClosed:
		r.failInvocation(callID, nobodyToAnswer)
	}
}

func (r *Run) runTool(ctx context.Context, callID string, tool ownTool, asked protocol.Invocation) {
	answer := protocol.ToolAnswer{CallID: callID, Text: "The tool ended with no answer.", IsError: true}
	defer func() {
		if cause := recover(); cause != nil {
			answer.Text = fmt.Sprint("The tool panicked: ", cause)
		}
		if ctx.Err() == nil {
			_ = r.Send(protocol.Command{Payload: &answer}) // a refusal is an event too
		}
	}()
	words, err := tool.Func(ctx, slices.Clone(asked.Input))
	if err != nil {
		words = err.Error()
	}
	answer.Text, answer.IsError = strings.ToValidUTF8(words, "\uFFFD"), err != nil
}

// answerTool carries out a tool.answer command.
func (r *Run) answerTool(answer protocol.ToolAnswer) *protocol.Refusal {
	switch awaited := r.forgetInvocation(answer.CallID); {
	case !awaited && r.decided.Has(answer.CallID):
		return refusal(protocol.TooLate, "the call %s waits for no answer; send one, in time, for a tool.decided "+
			"event that has invoke", answer.CallID)
	case !awaited:
		return refusal(protocol.UnknownCall, "no call with that id has been allowed; take call_id from a "+
			"tool.decided event that has invoke")
	}
	r.apply(r.session.(adapter.ToolSession).Answer(answer))
	return nil
}

func (r *Run) failInvocation(callID, why string) {
	_ = r.answerTool(protocol.ToolAnswer{CallID: callID, Text: why, IsError: true}) // it may have its answer
}

// failInvocations leaves no call waiting for the embedder, or with wireOnly, for its input.
func (r *Run) failInvocations(why string, wireOnly bool) {
	for _, callID := range slices.Sorted(maps.Keys(r.invoked)) {
		if !wireOnly || r.invoked[callID].overWire {
			r.failInvocation(callID, why)
		}
	}
}

func (r *Run) forgetInvocation(callID string) (awaited bool) {
	waiting, awaited := r.invoked[callID]
	if awaited {
		delete(r.invoked, callID)
		waiting.withdraw()
	}
	return awaited
}
