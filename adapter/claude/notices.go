package claude

import (
	"cmp"
	"fmt"

	"github.com/metaharness/metaharness/protocol"
)

// notice maps what the vendor says of its own doings.
func (s *session) notice(subtype string, line []byte) bool {
	var record struct {
		origin
		Content   string `json:"content"`
		Failure   string `json:"compact_error"`
		From      string `json:"original_model"`
		To        string `json:"fallback_model"`
		Trigger   string `json:"trigger"`
		Compacted struct {
			Tokens int64 `json:"pre_tokens"`
		} `json:"compact_metadata"`
	}
	if !decode(line, &record) {
		return false
	}
	warn := func(code, format string, args ...any) {
		s.emitFrom(record.origin, &protocol.Warning{Code: code, Message: fmt.Sprintf(format, args...)})
	}
	switch subtype {
	case "compact_boundary":
		warn("CONTEXT_COMPACTED", "the vendor replaced %d tokens of the conversation with a summary", record.Compacted.Tokens)
	case "status":
		if record.Failure != "" {
			warn("CONTEXT_COMPACTED", "the vendor could not sum the conversation up: %s", record.Failure)
		}
	case "model_refusal_fallback", "model_fallback", "model_consent_fallback":
		warn("MODEL_SWAPPED", "%s answers in the place of %s (%s)", record.To, record.From, cmp.Or(record.Trigger, subtype))
	case "model_refusal_no_fallback":
		warn("MODEL_REFUSED", "%s refused to answer", record.From)
	case "informational":
		warn("VENDOR_NOTICE", "%s", record.Content)
	case "ui_invalidate": // it is for a screen
	default:
		return false
	}
	return true
}
