package conversation

import (
	"github.com/metaharness/metaharness/protocol"

	"github.com/metaharness/metaharness/internal/base/optional"
)

// Tokens are counted as ATIF and OpenTelemetry both do: Input includes what
// was read from the cache or written to it, and Output includes Reasoning.
type Tokens struct {
	Input      int64 `json:"input_tokens,omitzero"`
	Output     int64 `json:"output_tokens,omitzero"`
	CacheRead  int64 `json:"cache_read_tokens,omitzero"`
	CacheWrite int64 `json:"cache_write_tokens,omitzero"`
	Reasoning  int64 `json:"reasoning_tokens,omitzero"`
}

// TokensOf takes the wire's counts, whose input is the uncached part alone.
func TokensOf(wire protocol.Tokens) Tokens {
	read, written := optional.Value(wire.CacheReadInputTokens), optional.Value(wire.CacheCreationInputTokens)
	return Tokens{
		Input: optional.Value(wire.InputTokens) + read + written, CacheRead: read, CacheWrite: written,
		Output: optional.Value(wire.OutputTokens), Reasoning: optional.Value(wire.ThinkingTokens),
	}
}

// Plus adds each count.
func (t Tokens) Plus(other Tokens) Tokens {
	return t.combine(other, func(a, b int64) int64 { return a + b })
}

func (t Tokens) beyond(other Tokens) Tokens {
	return t.combine(other, func(a, b int64) int64 { return max(0, a-b) })
}

func (t Tokens) combine(other Tokens, by func(a, b int64) int64) Tokens {
	return Tokens{
		Input: by(t.Input, other.Input), Output: by(t.Output, other.Output),
		CacheRead: by(t.CacheRead, other.CacheRead), CacheWrite: by(t.CacheWrite, other.CacheWrite),
		Reasoning: by(t.Reasoning, other.Reasoning),
	}
}
