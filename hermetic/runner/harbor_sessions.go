package runner

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"

	"github.com/metaharness/metaharness/internal/base/optional"
	"github.com/metaharness/metaharness/protocol"
)

// sessions makes one stream of those of a task's steps: it starts once, its turns count on, and it ends once, with their sums.
type sessions struct {
	started                bool
	ended                  *protocol.SessionEnded
	lastTurn, earlierTurns int
	earlierTokens          int64
}

func (req *request) hasSteps() bool { return req.harbor != nil && req.harbor.HasSteps() }

// join reports whether an event is passed on now.
func (s *sessions) join(payload protocol.EventPayload) bool {
	switch p := payload.(type) {
	case *protocol.SessionStarted:
		isFirst := !s.started
		s.started = true
		return isFirst
	case *protocol.TurnStarted:
		p.Turn += s.earlierTurns
		s.lastTurn = p.Turn
	case *protocol.TurnEnded:
		p.Turn += s.earlierTurns
	case *protocol.SessionEnded:
		s.ended = bothSessions(s.ended, p)
		return false
	}
	return true
}

// enterTaskStep marks a step's first turn, unless a frame has.
func (r *Run) enterTaskStep() {
	if task := r.req.harbor; r.req.hasSteps() && r.inStep == nil {
		r.inStep = &protocol.Frame{Step: protocol.Step{Workflow: filepath.Base(task.Dir), State: task.step().Name, Index: task.at, Attempt: 1}}
		r.say(&protocol.StepEntered{Step: r.inStep.Step})
	}
}

// tellStepsPrompt puts a later step's instruction on record, since the plan has only the first's.
func (r *Run) tellStepsPrompt(turn *protocol.TurnStarted) {
	if earlier := r.sessions.earlierTurns; earlier > 0 && turn.Turn == earlier+1 {
		r.say(&protocol.Injection{Text: r.req.Prompt, Origin: "embedder"})
	}
}

func (r *Run) endSessions() {
	if ended := r.sessions.ended; ended != nil {
		ended.Census = &r.census
		r.say(ended)
	}
}

// bothSessions has the later one's ending. A sum is unknown if a part of it is.
func bothSessions(earlier, later *protocol.SessionEnded) *protocol.SessionEnded {
	if earlier == nil {
		return later
	}
	both := *later
	both.NumTurns = optional.Sum(earlier.NumTurns, later.NumTurns)
	both.DurationMS = optional.Sum(earlier.DurationMS, later.DurationMS)
	both.DurationAPIMS = optional.Sum(earlier.DurationAPIMS, later.DurationAPIMS)
	both.TotalCostUSD = optional.Sum(earlier.TotalCostUSD, later.TotalCostUSD)
	both.SubagentsSpawned = optional.Sum(earlier.SubagentsSpawned, later.SubagentsSpawned)
	both.TTFTMS, both.Usage = earlier.TTFTMS, nil
	both.PermissionDenials = append(slices.Clip(earlier.PermissionDenials), later.PermissionDenials...)
	if earlier.Usage != nil && later.Usage != nil {
		both.Usage = new(bothTokens(*earlier.Usage, *later.Usage))
	}
	if both.ModelUsage = maps.Clone(later.ModelUsage); both.ModelUsage == nil {
		return &both
	}
	for model, usage := range earlier.ModelUsage {
		if more, has := later.ModelUsage[model]; has {
			usage.Tokens, usage.CostUSD = bothTokens(usage.Tokens, more.Tokens), optional.Sum(usage.CostUSD, more.CostUSD)
		}
		both.ModelUsage[model] = usage
	}
	return &both
}

func bothTokens(a, b protocol.Tokens) protocol.Tokens {
	return protocol.Tokens{
		InputTokens:              optional.Sum(a.InputTokens, b.InputTokens),
		OutputTokens:             optional.Sum(a.OutputTokens, b.OutputTokens),
		CacheReadInputTokens:     optional.Sum(a.CacheReadInputTokens, b.CacheReadInputTokens),
		CacheCreationInputTokens: optional.Sum(a.CacheCreationInputTokens, b.CacheCreationInputTokens),
		ThinkingTokens:           optional.Sum(a.ThinkingTokens, b.ThinkingTokens),
		ServiceTier:              cmp.Or(b.ServiceTier, a.ServiceTier),
	}
}
