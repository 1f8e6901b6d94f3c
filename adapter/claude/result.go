package claude

import (
	"cmp"
	stdjson "encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/adapter/internal/wire"
	"github.com/metaharness/metaharness/internal/base/optional"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/protocol"
)

// totals becomes session.ended. A result's cost, model usage and API time are
// running totals, while the rest covers its turn alone (live: session/totals).
type totals struct {
	ended   *protocol.SessionEnded
	endedAt string
	failure string // the kind of the turn's last API error

	// counted are the tokens of each request since the last result, which has exact totals.
	counted map[string]int64
}

type resultRecord struct {
	origin
	Subtype        *string                     `json:"subtype"`
	IsError        *bool                       `json:"is_error"`
	Result         *string                     `json:"result"`
	Structured     stdjson.RawMessage          `json:"structured_output"`
	Errors         []string                    `json:"errors"`
	StopReason     *string                     `json:"stop_reason"`
	TerminalReason *string                     `json:"terminal_reason"`
	APIErrorStatus jsontext.Value              `json:"api_error_status"`
	NumTurns       *int64                      `json:"num_turns"`
	DurationMS     *int64                      `json:"duration_ms"`
	DurationAPIMS  *int64                      `json:"duration_api_ms"`
	TTFTMS         *int64                      `json:"ttft_ms"`
	Cost           *float64                    `json:"total_cost_usd"`
	Denials        []protocol.PermissionDenial `json:"permission_denials"`
	Usage          *apiUsage                   `json:"usage"`
	ModelUsage     map[string]struct {
		Input         *int64   `json:"inputTokens"`
		Output        *int64   `json:"outputTokens"`
		CacheRead     *int64   `json:"cacheReadInputTokens"`
		CacheCreation *int64   `json:"cacheCreationInputTokens"`
		Thinking      *int64   `json:"thinkingTokens"`
		Cost          *float64 `json:"costUSD"`
	} `json:"modelUsage"`
	Subagents struct {
		Spawned *int64 `json:"spawned"`
	} `json:"subagent_stats"`
}

func (s *session) result(line []byte) bool {
	var record resultRecord
	if !decode(line, &record) {
		return false
	}
	if string(record.Structured) == "null" {
		record.Structured = nil
	}
	if s.unclaimed && optional.Value(record.NumTurns) == 0 && !optional.Value(record.IsError) {
		s.unclaimed = false // no model was asked
		s.Advance()
		return true
	}
	s.claimTurn()
	// A turn that only takes note of background work leaves the answer standing.
	if s.unprompted && record.Structured == nil && s.ended != nil {
		record.Structured = optional.Value(s.ended.FinalAnswer).Structured
	}
	ended := record.sessionEnded()
	s.Seen.Tokens = max(s.Seen.Tokens, optional.Value(ended.Usage).Total())
	maps.DeleteFunc(s.counted, func(request string, _ int64) bool { return !strings.HasPrefix(request, "workflow ") })
	if s.ended != nil {
		addEarlierTurns(ended, s.ended)
	}
	s.ended, s.endedAt = ended, record.Timestamp
	s.Seen.Ending = s.ending(record)
	if ending := s.Seen.Ending; ending != nil && !s.Replaying && s.plan.Session && !s.Interrupted && !s.Over && ending.Reason != protocol.Completed {
		s.Warn("TURN_UNFINISHED", "%s", ending.Detail)
		// The budget is the session's, so no later turn could do anything.
		if optional.Value(record.Subtype) == "error_max_budget_usd" {
			s.Over, s.Step.Abort = true, ending
		}
	}
	s.endTurn(record.StopReason)
	return true
}

// count raises what is known of one request's tokens.
func (s *session) count(request string, tokens int64) {
	if !s.Replaying && s.plan.CountTokens && tokens > s.counted[request] {
		s.Seen.Tokens += tokens - s.counted[request]
		s.counted[request] = tokens
	}
}

func (r resultRecord) apiErrorStatus() *string {
	if r.APIErrorStatus.Kind() == '0' {
		return new(string(r.APIErrorStatus))
	}
	return wire.StringOf(r.APIErrorStatus)
}

func (r resultRecord) sessionEnded() *protocol.SessionEnded {
	ended := &protocol.SessionEnded{
		IsError: r.IsError, Subtype: r.Subtype, StopReason: r.StopReason, TerminalReason: r.TerminalReason,
		APIErrorStatus: r.apiErrorStatus(), NumTurns: r.NumTurns, DurationMS: r.DurationMS, DurationAPIMS: r.DurationAPIMS,
		TTFTMS: r.TTFTMS, TotalCostUSD: r.Cost, PermissionDenials: r.Denials, SubagentsSpawned: r.Subagents.Spawned,
	}
	// The text of a failed result is the vendor's error, not an answer.
	if (r.Result != nil || r.Structured != nil) && !optional.Value(r.IsError) {
		ended.FinalAnswer = &protocol.FinalAnswer{Text: r.Result, Structured: r.Structured}
	}
	if r.Usage != nil {
		ended.Usage = new(r.Usage.tokens())
	}
	if r.ModelUsage != nil {
		ended.ModelUsage = map[string]protocol.ModelUsage{}
	}
	// The result's own usage leaves out subagents and earlier turns.
	var sum protocol.Tokens
	for model, u := range r.ModelUsage {
		tokens := protocol.Tokens{
			InputTokens: u.Input, OutputTokens: u.Output, CacheReadInputTokens: u.CacheRead,
			CacheCreationInputTokens: u.CacheCreation, ThinkingTokens: u.Thinking,
		}
		ended.ModelUsage[model] = protocol.ModelUsage{Tokens: tokens, CostUSD: u.Cost}
		sum = wire.AddTokens(sum, tokens)
		sum.ServiceTier = optional.Value(r.Usage).ServiceTier
		ended.Usage = &sum
	}
	return ended
}

func addEarlierTurns(ended, earlier *protocol.SessionEnded) {
	ended.NumTurns = optional.SumReported(earlier.NumTurns, ended.NumTurns)
	ended.DurationMS = optional.SumReported(earlier.DurationMS, ended.DurationMS)
	ended.TTFTMS = cmp.Or(earlier.TTFTMS, ended.TTFTMS)
	if earlier.PermissionDenials == nil {
		return
	}
	listed := map[string]bool{}
	for _, denial := range earlier.PermissionDenials {
		listed[denial.ToolUseID] = true
	}
	denials := earlier.PermissionDenials
	for _, denial := range ended.PermissionDenials {
		if !listed[denial.ToolUseID] {
			denials = append(denials, denial)
		}
	}
	ended.PermissionDenials = denials
}

// ending reads how a turn really ended: the vendor calls an API error a
// success (live: api/*).
func (s *session) ending(r resultRecord) *adapter.Ending {
	subtype, terminal := optional.Value(r.Subtype), optional.Value(r.TerminalReason)
	words := text.Line(cmp.Or(strings.Join(r.Errors, "; "), optional.Value(r.Result)), 500)
	succeeded := subtype == "success" && r.IsError != nil && !*r.IsError && (terminal == "" || terminal == "completed")
	switch {
	case s.Interrupted:
		return &adapter.Ending{Reason: protocol.SteerHalt, Detail: "the last turn was interrupted"}
	case succeeded && !s.Replaying && s.plan.OutputSchema != nil && r.Structured == nil:
		return &adapter.Ending{Reason: protocol.Errored, Cause: protocol.CauseInvalidAnswer, Detail: "the agent ended without the structured answer that was asked for"}
	case succeeded:
		return &adapter.Ending{Reason: protocol.Completed}
	case subtype == "error_max_turns":
		return &adapter.Ending{Reason: protocol.Budget, Cause: protocol.CauseMaxTurns, Detail: "--max-turns was reached: " + words}
	case subtype == "error_max_budget_usd":
		return &adapter.Ending{Reason: protocol.Budget, Cause: protocol.CauseMaxBudget, Detail: "--max-budget-usd was reached: " + words}
	case subtype == "" || subtype == "success" && r.IsError == nil:
		return nil // a record that says neither way is no verdict
	}
	cause := cmp.Or(terminal, subtype)
	if terminal == "" && subtype == "success" {
		cause = "an error"
	}
	if status := r.apiErrorStatus(); status != nil {
		cause += " " + *status
	}
	return &adapter.Ending{Reason: protocol.Errored, Cause: s.causeOf(r), Detail: "the agent did not finish (" + cause + "): " + words}
}

// causeOf tells the model's own failures from an outage, whose shape they have (live: model/*).
func (s *session) causeOf(r resultRecord) protocol.Cause {
	terminal, status := optional.Value(r.TerminalReason), optional.Value(r.apiErrorStatus())
	switch {
	case optional.Value(r.StopReason) == "refusal":
		return protocol.CauseRefusal
	case s.failure == "max_output_tokens":
		return protocol.CauseOutputLimit
	case slices.Contains([]string{"prompt_too_long", "blocking_limit", "rapid_refill_breaker"}, terminal):
		return protocol.CauseContextFull
	case terminal == "structured_output_retry_exhausted", optional.Value(r.Subtype) == "error_max_structured_output_retries":
		return protocol.CauseInvalidAnswer
	case s.failure == authFailed, status == "401", status == "403":
		return protocol.CauseAuth
	case s.failure == "rate_limit", s.failure == "overloaded", slices.Contains([]string{"429", "503", "529"}, status):
		return protocol.CauseRateLimit
	case terminal == "api_error", status != "":
		return protocol.CauseAPIError
	}
	return protocol.CauseError
}
