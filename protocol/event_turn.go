package protocol

import "encoding/json"

// Text is a block of the model's answer. A partial one is a piece of a block
// that is still being written; the whole block follows.
type Text struct {
	Text      string  `json:"text"`
	RequestID *string `json:"request_id"`
	Partial   bool    `json:"partial,omitzero,omitempty"`
	// Redacted marks reasoning that the API has encrypted. It has no text.
	Redacted bool `json:"redacted,omitzero,omitempty"`
}

// Thinking is a block of the model's reasoning, in the same form as [Text].
type Thinking Text

// ThinkingEstimate is the vendor's running guess at reasoning tokens.
type ThinkingEstimate struct {
	Estimate *int64 `json:"estimate"`
	Delta    *int64 `json:"delta"`
}

// Injection is text that was put into the conversation after the prompt. With the
// origin "task", it is the vendor's report on a subagent or on background work.
type Injection struct {
	Text   string `json:"text"`
	Origin string `json:"origin"` // "harness", "embedder", "frame", "task" or "fork"
}

// ToolRequested is a call with the input as it would execute. When
// DecisionRequired is set, the call is held for a [ToolDecide] command.
type ToolRequested struct {
	CallID           string          `json:"call_id"`
	Name             string          `json:"name"`
	Input            json.RawMessage `json:"input"`
	Operations       []Op            `json:"operations" null:"never"`
	Subjects         []string        `json:"subjects" null:"never"` // file:PATH, proc:PROGRAM, mcp:SERVER/TOOL
	DecisionRequired bool            `json:"decision_required"`
	DeadlineMS       *int64          `json:"deadline_ms"` // from now
	Seam             Seam            `json:"seam"`
	// Findings are the policy's, whether it is enforced or not.
	Findings Findings `json:"findings,omitempty"`
	// ApprovalID is what `metaharness approve` takes, when the policy holds the call.
	ApprovalID string `json:"approval_id,omitempty"`
}

// ToolDecided is the decision that took effect. It is in the record before the
// call is released.
type ToolDecided struct {
	CallID    string   `json:"call_id"`
	Decision  Decision `json:"decision"`
	DecidedBy Decider  `json:"decided_by"`
	Seam      Seam     `json:"seam"`
	LatencyMS int64    `json:"latency_ms"`
	By        string   `json:"by,omitempty"` // the rule or the approver
	// Invoke is set when the call was allowed and the tool is the embedder's own.
	Invoke *Invocation `json:"invoke,omitempty"`
}

// ToolResult is what the model was told about a call.
type ToolResult struct {
	CallID        string          `json:"call_id"`
	IsError       *bool           `json:"is_error"`
	Content       json.RawMessage `json:"content"`
	Bytes         *int64          `json:"bytes"` // of the content's text, or of its JSON when it is not a string
	ExitCode      *int            `json:"exit_code"`
	ToolUseResult json.RawMessage `json:"tool_use_result"`
}

// Usage comes once per model request. Its output tokens are provisional, so
// take totals from [SessionEnded] instead of adding these up.
type Usage struct {
	RequestID *string `json:"request_id"`
	Model     *string `json:"model"`
	Usage     Tokens  `json:"usage"`
}

// RateLimit is the vendor's word on the account's limits.
type RateLimit struct {
	Info RateLimitInfo `json:"info"`
}

// RateLimitInfo describes one limit's window.
type RateLimitInfo struct {
	Status       *string  `json:"status"`
	Window       *string  `json:"window"`
	ResetsAt     *int64   `json:"resets_at"`
	Utilization  *float64 `json:"utilization"`
	UsingOverage *bool    `json:"using_overage"`
}

// Warning is metaharness speaking.
type Warning struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

// Opaque stands for a vendor's line that has no neutral form.
type Opaque struct {
	VendorType    *string `json:"vendor_type"`
	VendorSubtype *string `json:"vendor_subtype"`
	Digest        string  `json:"digest"`      // SHA-256 of the line without its newline
	SourceLine    int64   `json:"source_line"` // in the transcript, from 1
}

// AuthExpired says that the model's API refused the credential.
type AuthExpired struct {
	CredentialSource *string `json:"credential_source"`
	Detail           string  `json:"detail"` // the vendor's words
	SourceLine       int64   `json:"source_line"`
}

func (*Text) EventName() string             { return "text" }
func (*Thinking) EventName() string         { return "thinking" }
func (*ThinkingEstimate) EventName() string { return "thinking.estimate" }
func (*Injection) EventName() string        { return "injection" }
func (*ToolRequested) EventName() string    { return "tool.requested" }
func (*ToolDecided) EventName() string      { return "tool.decided" }
func (*ToolResult) EventName() string       { return "tool.result" }
func (*Usage) EventName() string            { return "usage" }
func (*RateLimit) EventName() string        { return "rate_limit" }
func (*Warning) EventName() string          { return "warning" }
func (*Opaque) EventName() string           { return "opaque" }
func (*AuthExpired) EventName() string      { return "auth.expired" }
