package codex

import (
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/adapter/internal/wire"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/protocol"
)

// totals becomes session.ended. Codex reports no cost.
type totals struct {
	ended    *protocol.SessionEnded
	answer   *string // the turn's last message
	requests int64
	duration int64
	tokens   *protocol.Tokens

	credentialSource *string
	authExpired      bool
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
	tokens := protocol.Tokens{OutputTokens: t.Output, CacheReadInputTokens: t.Cached, CacheCreationInputTokens: t.Written, ThinkingTokens: t.Reasoning}
	if t.Input != nil {
		tokens.InputTokens = new(max(0, *t.Input-wire.Value(t.Cached)-wire.Value(t.Written)))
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
	s.requests++
	s.Emit(&protocol.Usage{RequestID: record.ID, Model: s.thread.Thread.Model, Usage: record.Usage.neutral()})
	return true
}

func (s *session) runningTotal(params jsontext.Value) bool {
	var record struct {
		Usage struct {
			Total tokenCounts `json:"total"`
		} `json:"tokenUsage"`
	}
	if !decode(params, &record) {
		return false
	}
	s.tokens = new(record.Usage.Total.neutral())
	return true
}

type turnError struct {
	Message string         `json:"message"`
	Details string         `json:"additionalDetails"`
	Info    jsontext.Value `json:"codexErrorInfo"`
}

// status is the HTTP one, or zero.
func (e turnError) status() int {
	var kinds map[string]struct {
		Status int `json:"httpStatusCode"`
	}
	decode(e.Info, &kinds)
	status := map[string]int{`"unauthorized"`: 401, `"rateLimitExceeded"`: 429, `"internalServerError"`: 500}[string(e.Info)]
	for _, kind := range kinds {
		status = max(status, kind.Status)
	}
	return status
}

func (e turnError) String() string { return text.Line(strings.TrimSpace(e.Message+" "+e.Details), 500) }

func (s *session) apiError(params jsontext.Value) bool {
	var record struct {
		Error turnError `json:"error"`
		Retry bool      `json:"willRetry"`
	}
	switch readable := decode(params, &record); {
	case !readable:
		return false
	case record.Error.status() == 401 && !s.authExpired:
		s.expireAuth(record.Error.String())
	case record.Retry:
		s.Warn("API_RETRY", "the model's API failed, and the vendor tries again: %s", record.Error)
	default:
		s.Warn("API_ERROR", "the vendor reports: %s", record.Error)
	}
	return true
}

func (s *session) expireAuth(words string) {
	s.authExpired = true
	s.Emit(&protocol.AuthExpired{CredentialSource: s.credentialSource, Detail: words, SourceLine: s.LineNumber})
	s.Abort(protocol.Errored, protocol.CauseAuth, "the model's API refused the credential ("+words+"); renew it, or pick another with --credentials")
}

// sum adds a turn to the totals, and says how it ended.
func (s *session) sum(record turnRecord) *adapter.Ending {
	turn, status := record.Turn, wire.Value(record.Turn.Status)
	s.duration += wire.Value(turn.Duration)
	ended := &protocol.SessionEnded{IsError: new(status != "completed"), Subtype: turn.Status, DurationMS: new(s.duration), Usage: s.tokens}
	if s.ended = ended; s.requests > 0 {
		ended.NumTurns = new(s.requests)
	}
	if model := s.thread.Thread.Model; model != nil && s.tokens != nil {
		ended.ModelUsage = map[string]protocol.ModelUsage{*model: {Tokens: *s.tokens}}
	}
	wantsStructure := !s.Replaying && s.plan.OutputSchema != nil
	if status == "completed" && s.answer != nil {
		if ended.FinalAnswer = (&protocol.FinalAnswer{Text: s.answer}); wantsStructure && jsontext.Value(*s.answer).IsValid() {
			ended.FinalAnswer.Structured = encode(jsontext.Value(*s.answer))
		}
	}
	switch failure := wire.Value(turn.Error); {
	case status == "interrupted" || s.Interrupted:
		return &adapter.Ending{Reason: protocol.SteerHalt, Detail: "the last turn was interrupted"}
	case status == "failed":
		cause := "an error"
		if code := failure.status(); code != 0 {
			cause, ended.APIErrorStatus = "api_error "+strconv.Itoa(code), new(strconv.Itoa(code))
		}
		ended.TerminalReason = new("api_error")
		return &adapter.Ending{Reason: protocol.Errored, Detail: "the agent did not finish (" + cause + "): " + failure.String()}
	case status != "completed":
		return nil // a record that says neither way is no verdict
	case wantsStructure && wire.Value(ended.FinalAnswer).Structured == nil:
		return &adapter.Ending{Reason: protocol.Errored, Detail: "the agent ended without the structured answer that was asked for"}
	}
	return &adapter.Ending{Reason: protocol.Completed}
}
