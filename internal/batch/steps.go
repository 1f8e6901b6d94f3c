package batch

import (
	"context"
	"fmt"
	"strings"

	"github.com/metaharness/metaharness/hermetic/runner"
	"github.com/metaharness/metaharness/internal/base/optional"
)

// An Action is what a start does about a run.
type Action string

// Only the first starts an agent.
const (
	RunAgent Action = "run"
	Regrade  Action = "regrade"
	Keep     Action = "keep"
	Skip     Action = "skip" // its task is malformed, or needs what we lack
)

func (a Action) isPending() bool { return a == RunAgent || a == Regrade }

// A Step is a run's action, with the reason.
type Step struct {
	Key
	Action Action `json:"action"`
	Why    string `json:"why"`
	// paysAgain says that an agent has done this very work, which can't be graded any more.
	paysAgain bool
	// staysGraded says that --regrade can't be honoured.
	staysGraded bool
}

// A trace is what one folder of an earlier start has of a run.
type trace struct {
	folder   string
	attempts []*attempt
}

func (t trace) last() *attempt { return t.attempts[len(t.attempts)-1] }

// A surveyor finds what earlier starts have done about some runs.
type surveyor struct {
	Options
	// writes ends the attempts that a kill cut off. Without it nothing is changed, and no lock is needed.
	writes bool
	spent  float64 // by every attempt, those at tasks that have since changed included
}

// survey gives each run its folder and its step, and returns its result so far.
func (s *surveyor) survey(ctx context.Context, runs []*run) ([]Result, error) {
	folders, err := runFolders(s.Out)
	if err != nil {
		return nil, err
	}
	byStem := map[string][]string{}
	for _, folder := range folders {
		stem := folder[:strings.LastIndex(folder, "-")+1]
		byStem[stem] = append(byStem[stem], folder)
	}
	results, taken := make([]Result, len(runs)), map[string]bool{}
	for i, r := range runs {
		if blocked := r.task.obstacle; blocked != nil {
			r.step = Step{Key: r.key(), Action: Skip, Why: blocked.detail}
			results[i] = r.labelled(Result{Status: blocked.status, Detail: blocked.detail})
			continue
		}
		var traces []trace
		for _, folder := range byStem[r.key().folderStem()] {
			attempts, err := readAttempts(s.Out, folder)
			if err != nil {
				return nil, err
			}
			if t := (trace{folder, attempts}); len(attempts) > 0 && t.adoptFor(r) && !taken[folder] {
				taken[folder], traces = true, append(traces, t)
				err = s.takeUp(ctx, attempts)
			}
			if err != nil {
				return nil, err
			}
		}
		results[i] = resultOf(r, s.place(r, traces))
	}
	for _, folder := range folders {
		if taken[folder] {
			continue
		}
		attempts, err := readAttempts(s.Out, folder)
		if err == nil {
			err = s.takeUp(ctx, attempts)
		}
		if err != nil {
			return nil, err
		}
	}
	return results, nil
}

func (s *surveyor) takeUp(ctx context.Context, attempts []*attempt) error {
	for _, a := range attempts {
		if s.writes && a.Verdict == nil {
			log, err := lockRunLog(ctx, a.path(""))
			if err != nil {
				return err
			}
			_ = log.Close() // it was only waited for
		}
		isOpen := a.Verdict == nil
		if isOpen {
			a.conclude(readOutcome(a.path(recordName)), NotRun, "the batch was killed")
		}
		s.spent += a.Verdict.Charged
		if !s.writes {
			continue
		}
		a.dropScratch()
		// Only its own task says whether an earlier release's attempt still has a check to come.
		if a.adopted || isOpen && a.AgentDigest != "" {
			if err := a.save(); err != nil {
				return err
			}
		}
	}
	return nil
}

// place returns the attempts that count for a run. All others at it are superseded.
func (s *surveyor) place(r *run, traces []trace) (attempts []*attempt) {
	r.folder, r.supersededUSD = r.ownFolder(), 0
	r.step = Step{Key: r.key(), Action: RunAgent, Why: "not begun"}
	best := 0
	for _, t := range traces {
		if fit := r.fit(t); fit > best {
			best, r.folder, attempts = fit, t.folder, t.attempts
		}
	}
	for _, t := range traces {
		if t.folder == r.folder {
			continue
		}
		r.supersededUSD += optional.Value(costOf(t.attempts))
		if last := t.last(); last.AgentDigest == r.agentDigest && last.Verdict.Gradable {
			r.step.Why, r.step.paysAgain = "its grading has changed, and "+r.whyNoRegrade(last), true
		} else if !r.step.paysAgain {
			r.step.Why = "its task has changed"
		}
	}
	if attempts != nil {
		r.step = r.next(attempts[len(attempts)-1], s.Regrade)
	}
	return attempts
}

// fit ranks a folder for a run. Zero is of no use.
func (r *run) fit(t trace) int {
	last := t.last()
	isOwn := t.folder == r.ownFolder()
	switch {
	case last.AgentDigest != r.agentDigest:
		return 0
	case last.Digest == r.digest && last.Verdict.Result.Status.final():
		return 4
	case last.Verdict.Gradable && r.whyNoRegrade(last) == "":
		return 3
	case isOwn:
		return 2
	case !last.Verdict.Gradable:
		return 1
	}
	return 0
}

// next takes the run's last attempt, which has its verdict.
func (r *run) next(last *attempt, regradeAll bool) Step {
	status, isCurrent := last.Verdict.Result.Status, last.Digest == r.digest
	step := Step{Key: r.key(), Action: Regrade, Why: "its grading has changed"}
	switch {
	case status.final() && !last.Verdict.Gradable, isCurrent && status.final() && (!regradeAll || !last.Checks):
		step.Action, step.Why = Keep, string(status)
		return step
	case !last.Verdict.Gradable:
		step.Action, step.Why = RunAgent, fmt.Sprintf("its last attempt is %s", status)
		return step
	case isCurrent && status.final():
		step.Why = "--regrade"
	case isCurrent && status == NotRun:
		step.Why = "its check is still to come"
	case isCurrent:
		step.Why = "its check could not judge it"
	}
	switch obstacle := r.whyNoRegrade(last); {
	case obstacle == "":
	case isCurrent && status.final():
		step.Action, step.Why, step.staysGraded = Keep, fmt.Sprintf("%s, and %s", status, obstacle), true
	case isCurrent && status == Errored && !regradeAll: // new tries for these alone would raise the rate
		step.Action, step.Why = Keep, step.Why+", and "+obstacle+"; --regrade runs its agent again"
	default:
		step.Action, step.Why, step.paysAgain = RunAgent, step.Why+", and "+obstacle, true
	}
	return step
}

// whyNoRegrade is empty if an attempt's record has all that the run's check needs.
func (r *run) whyNoRegrade(last *attempt) string {
	switch s := r.settings(); {
	case s.text("grade") == string(runner.GradeWorld) || s.has("harbor"):
		return "it is graded in the agent's own world, which is gone"
	case s.has(checkedKey) && !s.has("check"):
		return "its check is the taped run's"
	case s.has("cwd") && s.has("check") && last.Verdict.Result.Status.Judged():
		return "it worked in place, so its record has no patch"
	}
	return ""
}
