package codex

import (
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/adapter/internal/wire"
	"github.com/metaharness/metaharness/internal/base/optional"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/protocol"
)

type turnError struct {
	Message string         `json:"message"`
	Details string         `json:"additionalDetails"`
	Info    jsontext.Value `json:"codexErrorInfo"`
}

func (e turnError) String() string { return text.Line(strings.TrimSpace(e.Message+" "+e.Details), 500) }

// kind is the vendor's name for the error, or empty if it has only a status.
func (e turnError) kind() string { return optional.Value(wire.StringOf(e.Info)) }

// status is the HTTP one, or zero.
func (e turnError) status() int {
	var kinds map[string]struct {
		Status int `json:"httpStatusCode"`
	}
	decode(e.Info, &kinds)
	status := map[string]int{"unauthorized": 401, "rateLimitExceeded": 429, "internalServerError": 500}[e.kind()]
	for _, kind := range kinds {
		status = max(status, kind.Status)
	}
	return status
}

// cause says whose doing the error was (live: codex/causes).
func (e turnError) cause() protocol.Cause {
	switch e.kind() {
	case "contextWindowExceeded":
		return protocol.CauseContextFull
	case "cyberPolicy", "bioPolicy", "misalignmentPolicyViolation":
		return protocol.CauseRefusal
	case "usageLimitExceeded", "serverOverloaded", "flexUnavailable", "policyCapacityUnavailable":
		return protocol.CauseRateLimit
	case "sessionBudgetExceeded", "tooManyDenials", "threadRollbackFailed", "sandboxError":
		return protocol.CauseError
	}
	const incomplete = "Incomplete response returned, reason: " // which has no kind of its own
	switch status := e.status(); {
	case status == 401:
		return protocol.CauseAuth
	case status == 429 || status == 503 || status == 529:
		return protocol.CauseRateLimit
	case strings.HasSuffix(e.Message, incomplete+"max_output_tokens"):
		return protocol.CauseOutputLimit
	case strings.HasSuffix(e.Message, incomplete+"content_filter"):
		return protocol.CauseRefusal
	}
	return protocol.CauseAPIError
}

func (s *session) apiError(params jsontext.Value) bool {
	var record struct {
		Error turnError `json:"error"`
		Retry bool      `json:"willRetry"`
	}
	switch readable := decode(params, &record); {
	case !readable:
		return false
	case record.Error.status() == 401 && !s.AuthExpired:
		s.Emit(s.ExpireAuth(record.Error.String()))
	case record.Retry:
		s.warn("API_RETRY", "the model's API failed, and the vendor tries again: "+record.Error.String())
	default:
		s.warn("API_ERROR", "the vendor reports: "+record.Error.String())
	}
	return true
}
