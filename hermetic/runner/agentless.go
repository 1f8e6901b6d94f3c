package runner

import (
	"context"
	"errors"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/protocol"
)

// noSession is that of a run which starts no vendor. Such a run refuses every
// command as too late, so nothing else of a session is ever asked for.
type noSession struct{ adapter.Session }

func (noSession) Finish() adapter.Step       { return adapter.Step{} }
func (noSession) Evidence() adapter.Evidence { return adapter.Evidence{} }

// standIn does the agent's part with the solution, if there is one.
func (r *Run) standIn(ctx context.Context) (verdict func() *protocol.StreamClosed) {
	ending, process := &adapter.Ending{Reason: protocol.Completed}, protocol.Process{Kind: "unknown"}
	if r.req.Solution != "" && r.setupFailure == nil {
		end, err := r.solve(ctx)
		switch {
		case ctx.Err() != nil:
			ending, err = new(killed("the run was cancelled")), nil
		case err == nil && end.problem != "":
			ending = &adapter.Ending{Reason: protocol.Errored, Detail: end.problem}
		}
		if end.code != nil {
			process = protocol.Process{Kind: "exited", Code: end.code}
		}
		err = errors.Join(err, r.retainChanges())
		r.locked(func() { r.refuse(err) })
	}
	return func() *protocol.StreamClosed {
		closed := conclude(r.refusal, ending, nil, "")
		closed.Events, closed.RunID, closed.Process = r.seq, r.plan.Run, process
		return closed
	}
}

func (r *Run) solve(ctx context.Context) (scriptEnd, error) {
	req := r.req
	if req.harbor != nil {
		return r.solveStep(ctx)
	}
	return r.runScript(ctx, script{name: "solution", text: req.Solution, limit: req.Timeout, lasting: req.Grade == GradeWorld})
}
