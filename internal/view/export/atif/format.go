package atif

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/internal/view/export/conversation"
	"github.com/metaharness/metaharness/protocol"
)

// The format's objects. Its readers refuse a key that they don't know, and some refuse a null,
// so all that is ours is under extra, and what is unknown is left out.

// version is the newest that every reader takes.
const version = "ATIF-v1.7"

// A Trajectory is one agent's part of a run.
type Trajectory struct {
	SchemaVersion string       `json:"schema_version"`
	SessionID     string       `json:"session_id,omitzero"`
	TrajectoryID  string       `json:"trajectory_id"`
	Agent         agent        `json:"agent"`
	Steps         []step       `json:"steps"`
	Notes         string       `json:"notes,omitzero"`
	FinalMetrics  finalMetrics `json:"final_metrics"`
	Extra         runExtra     `json:"extra"`

	// File is its name, beside the others of its run.
	File string `json:"-"`
}

type agent struct {
	Name      string           `json:"name"`
	Version   string           `json:"version"`
	ModelName string           `json:"model_name,omitzero"`
	Tools     []toolDefinition `json:"tool_definitions,omitzero"`
}

// A toolDefinition is in OpenAI's form.
type toolDefinition struct {
	Type     string   `json:"type"`
	Function function `json:"function"`
}

type function struct {
	Name        string         `json:"name"`
	Description string         `json:"description,omitzero"`
	Parameters  jsontext.Value `json:"parameters,omitzero"`
}

type runExtra struct {
	Run      string                 `json:"run"`
	AgentID  string                 `json:"agent_id,omitzero"`
	CutOff   bool                   `json:"cut_off,omitzero"`
	End      *protocol.StreamClosed `json:"end,omitzero"`
	Warnings []protocol.Warning     `json:"warnings,omitzero"`
}

type step struct {
	StepID           int                 `json:"step_id"`
	Timestamp        string              `json:"timestamp,omitzero"`
	Source           conversation.Source `json:"source"`
	ModelName        string              `json:"model_name,omitzero"`
	Message          string              `json:"message"`
	ReasoningContent string              `json:"reasoning_content,omitzero"`
	ToolCalls        []toolCall          `json:"tool_calls,omitzero"`
	Observation      observation         `json:"observation,omitzero"`
	Metrics          *metrics            `json:"metrics,omitzero"`
	LLMCallCount     int                 `json:"llm_call_count,omitzero"`
	Extra            stepExtra           `json:"extra,omitzero"`
}

type stepExtra struct {
	Origin            string            `json:"origin,omitzero"`
	Step              string            `json:"step,omitzero"`
	RequestID         string            `json:"request_id,omitzero"`
	TapeRequest       int               `json:"tape_request,omitzero"`
	ContextManagement contextManagement `json:"context_management,omitzero"`
}

type contextManagement struct {
	Type     string `json:"type"`
	Boundary string `json:"boundary"`
}

type toolCall struct {
	ToolCallID   string         `json:"tool_call_id"`
	FunctionName string         `json:"function_name"`
	Arguments    jsontext.Value `json:"arguments"`
	Extra        callExtra      `json:"extra,omitzero"`
}

type callExtra struct {
	Operations  []protocol.Op         `json:"operations,omitempty"`
	Decision    protocol.DecisionKind `json:"decision,omitzero"`
	DecidedBy   protocol.Decider      `json:"decided_by,omitzero"`
	By          string                `json:"by,omitzero"`
	Reason      string                `json:"reason,omitzero"`
	Replacement jsontext.Value        `json:"replacement,omitzero"`
	Findings    protocol.Findings     `json:"findings,omitempty"`
}

type observation struct {
	Results []result `json:"results"`
}

type result struct {
	SourceCallID string      `json:"source_call_id,omitzero"`
	Content      *string     `json:"content,omitzero"`
	Subagents    []reference `json:"subagent_trajectory_ref,omitzero"`
	Extra        resultExtra `json:"extra,omitzero"`
}

type resultExtra struct {
	IsError  bool     `json:"is_error,omitzero"`
	ExitCode *int     `json:"exit_code,omitzero"`
	Reports  []string `json:"reports,omitzero"`
}

type reference struct {
	TrajectoryID   string `json:"trajectory_id"`
	TrajectoryPath string `json:"trajectory_path"`
	SessionID      string `json:"session_id,omitzero"`
}

type metrics struct {
	PromptTokens     int64        `json:"prompt_tokens"`
	CompletionTokens *int64       `json:"completion_tokens,omitzero"`
	CachedTokens     int64        `json:"cached_tokens"`
	Extra            metricsExtra `json:"extra,omitzero"`
}

type metricsExtra struct {
	CacheWriteTokens int64 `json:"cache_write_tokens,omitzero"`
	ReasoningTokens  int64 `json:"reasoning_tokens,omitzero"`
	// Provisional stands in for a count of completion tokens that may be too low.
	Provisional int64 `json:"provisional_completion_tokens,omitzero"`
}

type finalMetrics struct {
	PromptTokens     *int64       `json:"total_prompt_tokens,omitzero"`
	CompletionTokens *int64       `json:"total_completion_tokens,omitzero"`
	CachedTokens     *int64       `json:"total_cached_tokens,omitzero"`
	CostUSD          *float64     `json:"total_cost_usd,omitzero"`
	Steps            int          `json:"total_steps"`
	Extra            metricsExtra `json:"extra,omitzero"`
}
