package codex

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/adapter/internal/wire"
	"github.com/metaharness/metaharness/internal/base/optional"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/protocol"
)

// totals becomes session.ended. Codex reports no cost.
type totals struct {
	ended    *protocol.SessionEnded
	answer   *string // the turn's last message
	requests int64   // of the main agent
	duration int64

	byModel   map[string]protocol.Tokens // the sum of every agent's requests
	standIns  map[*subagent]*string      // the model that answers an agent's turn in the place of its own
	mainTotal *protocol.Tokens           // all that a recording without the requests has
}

type tokenCounts struct {
	Input     *int64 `json:"inputTokens"`
	Cached    *int64 `json:"cachedInputTokens"`
	Written   *int64 `json:"cacheWriteInputTokens"`
	Output    *int64 `json:"outputTokens"`
	Reasoning *int64 `json:"reasoningOutputTokens"`
}

// neutral takes the cached tokens out of the input, in which the vendor counts them.
func (t tokenCounts) neutral() protocol.Tokens {
	tokens := protocol.Tokens{
		OutputTokens: t.Output, ThinkingTokens: t.Reasoning,
		CacheReadInputTokens: t.Cached, CacheCreationInputTokens: t.Written,
	}
	if t.Input != nil {
		tokens.InputTokens = new(max(0, *t.Input-optional.Value(t.Cached)-optional.Value(t.Written)))
	}
	return tokens
}

func (s *session) usage(params jsontext.Value) bool {
	var record struct {
		ID    *string     `json:"responseId"`
		Usage tokenCounts `json:"usage"`
	}
	if !decode(params, &record) {
		return false
	}
	model := s.thread.Thread.Model
	if s.speaker != nil {
		model = s.speaker.model
	}
	model = cmp.Or(s.standIns[s.speaker], model)
	tokens := record.Usage.neutral()
	s.byModel[optional.Value(model)] = wire.AddTokens(s.byModel[optional.Value(model)], tokens)
	s.Seen.Tokens += tokens.Total()
	s.say(&protocol.Usage{RequestID: record.ID, Model: model, Usage: tokens})
	if s.speaker == nil {
		s.requests++
		s.countReply()
	}
	return true
}

func (s *session) runningTotal(params jsontext.Value) bool {
	var record struct {
		Usage struct {
			Total tokenCounts `json:"total"`
		} `json:"tokenUsage"`
	}
	readable := decode(params, &record)
	if readable && s.speaker == nil && s.Replaying {
		s.mainTotal = new(record.Usage.Total.neutral())
	}
	return readable
}

// tally brings the figures of session.ended up to date.
func (s *session) tally() {
	ended, byModel := s.ended, s.byModel
	if len(byModel) == 0 && s.mainTotal != nil {
		byModel = map[string]protocol.Tokens{optional.Value(s.thread.Thread.Model): *s.mainTotal}
	}
	if s.requests > 0 {
		ended.NumTurns = new(s.requests)
	}
	if len(s.subagents) > 0 {
		ended.SubagentsSpawned = new(int64(len(s.subagents)))
	}
	if len(byModel) == 0 {
		return
	}
	ended.Usage, ended.ModelUsage = &protocol.Tokens{}, map[string]protocol.ModelUsage{}
	for model, tokens := range byModel {
		*ended.Usage = wire.AddTokens(*ended.Usage, tokens)
		if model != "" {
			ended.ModelUsage[model] = protocol.ModelUsage{Tokens: tokens}
		}
	}
}

// sum adds a turn to the totals, and says how it ended.
func (s *session) sum(record turnRecord) *adapter.Ending {
	turn, status := record.Turn, optional.Value(record.Turn.Status)
	s.duration += optional.Value(turn.Duration)
	finished := status == "completed" && !s.outOfReplies
	s.ended = &protocol.SessionEnded{IsError: new(!finished), Subtype: turn.Status, DurationMS: new(s.duration)}
	s.tally()
	if finished && s.answer != nil {
		s.ended.FinalAnswer = &protocol.FinalAnswer{Text: s.answer}
	}
	switch {
	case s.outOfReplies:
		detail := fmt.Sprintf("--max-turns was reached: the model had not finished after reply %d", s.plan.MaxTurns)
		return &adapter.Ending{Reason: protocol.Budget, Cause: protocol.CauseMaxTurns, Detail: detail}
	case status == "interrupted" || s.Interrupted:
		return &adapter.Ending{Reason: protocol.SteerHalt, Detail: "the last turn was interrupted"}
	case status == "failed":
		return s.failed(optional.Value(turn.Error))
	case !finished:
		return nil // a record that says neither way is no verdict
	case !s.Replaying && s.plan.OutputSchema != nil:
		return s.checkAnswer()
	}
	return &adapter.Ending{Reason: protocol.Completed}
}

func (s *session) failed(failure turnError) *adapter.Ending {
	cause := failure.cause()
	label := string(cause)
	if code := failure.status(); code != 0 {
		label, s.ended.APIErrorStatus = "api_error "+strconv.Itoa(code), new(strconv.Itoa(code))
	}
	s.ended.TerminalReason = new("api_error")
	detail := "the agent did not finish (" + label + "): " + failure.String()
	return &adapter.Ending{Reason: protocol.Errored, Cause: cause, Detail: detail}
}

func (s *session) checkAnswer() *adapter.Ending {
	answer, err := structured(s.plan.OutputSchema, optional.Value(s.answer))
	if err != nil {
		detail := "the agent ended without the structured answer that was asked for: " + text.Line(err.Error(), 500)
		return &adapter.Ending{Reason: protocol.Errored, Cause: protocol.CauseInvalidAnswer, Detail: detail}
	}
	s.ended.FinalAnswer.Structured = answer
	return &adapter.Ending{Reason: protocol.Completed}
}
