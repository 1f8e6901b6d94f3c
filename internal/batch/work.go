package batch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"

	"github.com/metaharness/metaharness/internal/base/optional"
	"github.com/metaharness/metaharness/internal/base/text"
)

// carryOut takes a run's step.
func (b *Batch) carryOut(ctx context.Context, i int) error {
	r := b.runs[i]
	attempts, err := readAttempts(b.options.Out, r.folder)
	if err != nil {
		return err
	}
	if err := b.readyImages(ctx, r); err != nil {
		result := resultOf(r, attempts)
		if ctx.Err() == nil {
			result.Status, result.Detail = Errored, text.Line(err.Error(), 1000)
		}
		return b.report(i, result)
	}
	regrades := r.step.Action == Regrade
	if !regrades {
		before := len(attempts)
		if attempts, err = b.runAgent(ctx, r, attempts); errors.Is(err, errSpent) {
			result := resultOf(r, attempts)
			result.Status, result.Detail = NotRun, err.Error()
			return b.report(i, result)
		} else if err != nil {
			return err
		}
		// The run may have died during its check.
		last := len(attempts) - 1
		regrades = last >= before && attempts[last].Verdict.Result.Status == NotRun && r.next(attempts[last], false).Action == Regrade
	}
	if regrades && ctx.Err() == nil {
		if err := b.regrade(ctx, r, attempts[len(attempts)-1]); err != nil {
			return err
		}
	}
	return b.report(i, resultOf(r, attempts))
}

var errSpent = errors.New("the batch's --max-budget-usd is spent")

// runAgent adds attempts at a run until one is not stopped by a rate limit.
func (b *Batch) runAgent(ctx context.Context, r *run, attempts []*attempt) ([]*attempt, error) {
	own, _ := strconv.ParseFloat(r.settings().text("max-budget-usd"), 64) // zero when there is none
	for retry := 0; ; retry++ {
		b.backoff.wait(ctx)
		g, affordable := b.budget.take(own)
		if !affordable {
			return attempts, errSpent
		}
		if ctx.Err() != nil {
			b.budget.giveBack(g, 0)
			return attempts, nil
		}
		a, err := beginAttempt(b.options.Out, r, len(attempts)+1, g)
		if err == nil {
			attempts = append(attempts, a)
			err = b.note(resultOf(r, attempts))
		}
		if err != nil {
			b.budget.giveBack(g, 0)
			return nil, err
		}
		o := b.attempt(ctx, r, a)
		b.budget.giveBack(g, a.Verdict.Charged)
		if err := a.save(); err != nil || a.Verdict.Result.Status != APIFailed || !o.rateLimited() || retry == b.options.Retries {
			return attempts, err
		}
		pause := b.backoff.extend(retry, o.resets)
		b.mu.Lock()
		b.watcher.Paused(resultOf(r, attempts), pause)
		b.mu.Unlock()
	}
}

func (b *Batch) attempt(ctx context.Context, r *run, a *attempt) outcome {
	failure := r.agentLaunch(b.emptyFolder(), a.Grant).into(ctx, b.options.Program, a.path(""))
	o := readOutcome(a.path(recordName))
	if ctx.Err() != nil {
		a.conclude(o, NotRun, "the batch was stopped")
	} else {
		a.conclude(o, Errored, cmp.Or(failure, errNoRecord).Error())
	}
	return o
}

var errNoRecord = errors.New("the run left no sealed record")

// regrade judges an attempt's work anew, from its record. If that is interrupted, its last verdict stands.
func (b *Batch) regrade(ctx context.Context, r *run, a *attempt) error {
	agent := readOutcome(a.path(recordName))
	if agent.closed == nil || !r.settings().has("check") {
		a.assignTo(r)
		a.judgeAgent(agent, Errored, "its record is lost, so it can't be graded again; the next start runs it")
		return a.save()
	}
	folder, err := a.beginRegrade()
	if err != nil {
		return err
	}
	failure := r.regradeLaunch(b.emptyFolder(), a.path(recordName)).into(ctx, b.options.Program, a.path(folder))
	check := readOutcome(a.path(filepath.Join(folder, recordName)))
	if ctx.Err() != nil && !check.isGraded() {
		return nil
	}
	a.assignTo(r)
	a.judgeAgent(agent, Errored, "")
	a.judgeWork(check.grade, filepath.Join(folder, recordName))
	if !check.isGraded() {
		why := cmp.Or(failure, errNoRecord).Error()
		if check.closed != nil {
			why = optional.Value(check.closed.Detail)
		}
		a.declare(Errored, fmt.Sprintf("it could not be graded again (remove %s to have its agent run anew): %s", r.folder, why))
	}
	return a.save()
}
