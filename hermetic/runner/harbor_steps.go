package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/optional"
	"github.com/metaharness/metaharness/internal/base/recent"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/store/record"
	"github.com/metaharness/metaharness/internal/world/harbor"
	"github.com/metaharness/metaharness/internal/world/hookline"
	"github.com/metaharness/metaharness/internal/world/scratch"
	"github.com/metaharness/metaharness/protocol"
)

// steps is what a Harbor task's steps have left so far. Each has a vendor's session of its own.
type steps struct {
	logs      map[string][]byte // by their names in the record
	rewards   []harbor.Reward
	notes     []string
	flags     []protocol.Flag
	cutShort  bool // so that the task is not done, whatever the score
	exitCode  *int // of the last verifier
	agentTime time.Duration
	// unfinished is how the first agent ended that did not finish.
	unfinished *adapter.Ending
}

func (s *steps) log(name, step string, printed []byte) {
	if s.logs == nil {
		s.logs = map[string][]byte{}
	}
	if step != "" && len(printed) > 0 {
		s.logs[name] = fmt.Appendf(s.logs[name], "metaharness: step %s\n", step)
	}
	s.logs[name] = append(s.logs[name], printed...)
}

func (s *steps) flag(code, detail string) {
	if flag := (protocol.Flag{Code: code, Detail: detail}); !slices.Contains(s.flags, flag) {
		s.flags = append(s.flags, flag)
	}
}

func (r *Run) noteOfStep(note string) {
	if name := r.req.harbor.step().Name; name != "" {
		note = "step " + name + ": " + note
	}
	r.steps.notes = append(r.steps.notes, note)
}

// prepareStep readies the container for an agent. Before the first, it also starts it up.
func (r *Run) prepareStep(ctx context.Context) error {
	req, task := r.req, r.req.harbor
	step := task.step()
	printed, err := r.onStage(r.agentsBox(), record.SetupLog, step.Agent.Hosts, func(s stage) error {
		if task.at == 0 {
			if err := r.startUp(ctx, s); err != nil {
				return err
			}
		}
		if err := s.upload(ctx, req.User, step.Upload, s.workdir); err != nil {
			return err
		}
		if step.HasSetup {
			setup := script{name: "step's setup.sh", text: harbor.SetupCommand, limit: req.SetupTimeout, lasting: true}
			if err := s.must(ctx, req.User, setup); err != nil {
				return err
			}
		}
		return s.awaitHealth(ctx, step.Health)
	})
	if failed, ok := errors.AsType[setupError](err); ok {
		return r.setupFailed(failed.Error(), printed)
	}
	if err == nil {
		err = r.agentsBox().become(req.User)
	}
	return cmp.Or(err, r.world.TakeBack(), r.pull(ctx))
}

func (r *Run) startUp(ctx context.Context, s stage) error {
	for _, dir := range []string{harbor.AgentLogs, harbor.VerifierLogs, harbor.ArtifactsDir} {
		if err := s.MakeFolder(dir, 0o777); err != nil {
			return err
		}
	}
	req := r.req
	if err := s.start(ctx, req.harbor.Environment, req.User); err != nil || req.Setup == "" {
		return err
	}
	return s.must(ctx, req.User, script{name: "setup", text: "set -e\n" + req.Setup, limit: req.SetupTimeout, lasting: true})
}

// solveStep lets the verifier judge a solution that failed too, as Harbor does.
func (r *Run) solveStep(ctx context.Context) (end scriptEnd, err error) {
	req, step := r.req, r.req.harbor.step()
	_, err = r.onStage(r.agentsBox(), record.SolutionLog, step.Agent.Hosts, func(s stage) error {
		if strings.Contains(req.Solution, harbor.SolutionDir) {
			if err := cmp.Or(s.Remove(harbor.SolutionDir), s.upload(ctx, req.User, step.Solution, harbor.SolutionDir)); err != nil {
				return err
			}
		}
		solution := script{name: "solution", text: req.Solution, limit: req.Timeout, env: req.harbor.SolutionEnv, lasting: true}
		end, err = s.run(ctx, req.User, solution)
		return err
	})
	if end.problem != "" {
		r.noteOfStep(end.problem)
	}
	end.problem = ""
	return end, err
}

// carryOutSteps runs and verifies each step. The verdict is the agents', and the grade is nil if that says nothing about them.
func (r *Run) carryOutSteps(ctx context.Context) (verdict func() *protocol.StreamClosed, grade *protocol.Grade) {
	var agents *protocol.StreamClosed
	var failure error
	for more := true; more && failure == nil; {
		began := time.Now()
		verdict = r.agentsPart(ctx)
		r.steps.agentTime += time.Since(began)
		r.locked(func() { agents = verdict() })
		if !isGradable(agents) {
			break
		}
		if agents.ExitCode == protocol.ExitUnfinished && r.steps.unfinished == nil {
			r.steps.unfinished = &adapter.Ending{Reason: agents.Reason, Cause: agents.Cause, Detail: optional.Value(agents.Detail)}
		}
		if failure = r.verifyStep(ctx); failure == nil {
			more, failure = r.goOn(ctx)
		}
	}
	gradable := isGradable(agents)
	r.locked(func() {
		r.endSessions()
		if gradable {
			r.stopped = cmp.Or(r.steps.unfinished, r.stopped)
		}
		agents = verdict()
	})
	err := r.keepStepsWork()
	r.endRerun()
	if gradable && err == nil {
		var work agentsWork
		work, err = r.noteWork(context.WithoutCancel(ctx), agents, r.steps.agentTime)
		grade = r.gradeOfSteps(ctx, failure)
		grade.Flags = slices.Concat(r.steps.flags, work.Flags)
	}
	r.locked(func() { r.refuse(err) })
	return verdict, grade
}

// keepStepsWork makes the patch of the files as the last agent left them.
func (r *Run) keepStepsWork() (err error) {
	for _, name := range slices.Sorted(maps.Keys(r.steps.logs)) {
		err = cmp.Or(err, r.keepFile(name, r.steps.logs[name]))
	}
	if r.mirrorIsWhole {
		err = cmp.Or(err, r.keepPatch())
	}
	return err
}

func (r *Run) gradeOfSteps(ctx context.Context, failure error) *protocol.Grade {
	grade := &protocol.Grade{Status: protocol.GradeError, CheckExitCode: r.steps.exitCode}
	switch {
	case failure != nil && ctx.Err() != nil:
		grade.Status = protocol.GradeInterrupted
		r.noteOfStep("the verifier was interrupted")
	case failure != nil:
		r.noteOfStep(failure.Error())
	default:
		total := r.req.harbor.Total(r.steps.rewards)
		grade.Status, grade.Score, grade.Scores = protocol.GradePassed, &total.Score, total.Named
		if passAt := cmp.Or(r.req.PassAt, 1); total.Score < passAt {
			grade.Status, grade.Detail = protocol.GradeFailed, fmt.Sprintf("the reward %v is under %v", total.Score, passAt)
		} else if r.steps.cutShort {
			grade.Status = protocol.GradeFailed
		}
	}
	grade.Detail = text.Clauses(append([]string{grade.Detail}, r.steps.notes...)...)
	return grade
}

// goOn starts the next step's agent, and reports whether it has. A step that the agent's
// own work or spending rules out scores zero, or it could take a failure out of the count.
func (r *Run) goOn(ctx context.Context) (bool, error) {
	req, task := r.req, r.req.harbor
	if task.at == len(task.Steps)-1 {
		return false, nil
	}
	if why := task.step().Shortfall(r.steps.rewards[task.at]); why != "" {
		r.noteOfStep(why + ", so the later steps were skipped")
		r.steps.cutShort = true
		return false, nil
	}
	if err := req.takeStep(task.at + 1); err != nil {
		return false, err
	}
	err := cmp.Or(r.carryOverLimits(), ctx.Err())
	if err == nil {
		err = r.prepareStep(ctx)
	}
	if _, ruledOut := errors.AsType[setupError](err); ruledOut && ctx.Err() == nil {
		r.noteOfStep(err.Error())
		r.steps.rewards = append(r.steps.rewards, harbor.Reward{})
		r.steps.cutShort = true
		return false, nil
	}
	if err != nil || req.agentless() {
		return err == nil, err
	}
	if err := r.startNextVendor(ctx); err != nil {
		return false, err
	}
	return true, nil
}

// carryOverLimits leaves the next session what the earlier ones have not spent.
func (r *Run) carryOverLimits() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	given := r.req.harbor.given
	if limit := given.MaxTokensTotal; limit > 0 && r.tokens >= int64(limit) {
		return setupError{errors.New("it was not begun, since --max-tokens-total is used up")}
	}
	if given.MaxBudgetUSD == 0 || r.req.agentless() {
		return nil
	}
	spent := optional.Value(r.sessions.ended).TotalCostUSD
	if spent == nil || *spent >= given.MaxBudgetUSD {
		return setupError{errors.New("it was not begun, since --max-budget-usd is spent, or what is left of it is not known")}
	}
	r.req.MaxBudgetUSD = given.MaxBudgetUSD - *spent
	return nil
}

// startNextVendor gives it a scratch home of its own, so that it knows nothing of the session before.
func (r *Run) startNextVendor(ctx context.Context) error {
	req := r.req
	r.folder = scratch.Layout(filepath.Join(r.sharedFolder(), fmt.Sprint("step-", req.harbor.at+1)))
	if err := cmp.Or(scratch.Remove(r.folder.Root), makeFolders(r.folder.Home, r.folder.Tmp)); err != nil {
		return err
	}
	req.fillSpec()
	r.surveyAgain(ctx)
	plan, err := r.planVendor()
	if err != nil {
		return err
	}
	var hooks *hookline.Listener
	if err = r.place(plan.Copies); err == nil && plan.HookLines {
		hooks, err = hookline.Listen(plan.Scratch.Root)
	}
	if err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	defer r.feed.wake()
	r.plan, r.hooks = plan, hooks
	if err := r.startVendor(ctx); err != nil {
		r.stopListening()
		return err
	}
	r.sessions.earlierTokens, r.sessions.earlierTurns = r.tokens, r.sessions.lastTurn
	r.begun, r.done, r.stopped = false, false, nil
	r.decided, r.turnEnded, r.backgroundTimer, r.activity = recent.Set{}, nil, nil, time.Now()
	r.killedVendor.Store(false)
	r.feed.calm()
	r.openSession()
	if ctx.Err() != nil {
		r.stop(killed("the run was cancelled"))
	}
	return nil
}
