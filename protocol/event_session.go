package protocol

import "encoding/json"

// SessionStarted is the vendor's account of the session that it opened.
type SessionStarted struct {
	Adapter          string          `json:"adapter"`
	AdapterClass     string          `json:"adapter_class"`
	HarnessVersion   *string         `json:"harness_version"`
	SessionID        *string         `json:"session_id"`
	Model            *string         `json:"model"`
	PermissionMode   *string         `json:"permission_mode"`
	CredentialSource *string         `json:"credential_source"`
	OutputStyle      *string         `json:"output_style"`
	Cwd              *string         `json:"cwd"`
	OfferedTools     []string        `json:"offered_tools"`
	SlashCommands    []string        `json:"slash_commands"`
	Skills           []string        `json:"skills"`
	Agents           []string        `json:"agents"`
	Plugins          []Plugin        `json:"plugins"`
	MCPServers       []MCPServer     `json:"mcp_servers"`
	InputsDigest     *string         `json:"inputs_digest"`
	Transcript       *Transcript     `json:"transcript"`
	Hermetic         *HermeticLaunch `json:"hermetic"`
	ResumedFrom      *string         `json:"resumed_from"`
	ImageID          string          `json:"image_id,omitempty"` // the digest of the image that the agent runs in
	RerunOf          string          `json:"rerun_of,omitempty"` // the run whose tape answers in the model's place
}

// A Plugin is one that the vendor loaded.
type Plugin struct {
	Name    string  `json:"name"`
	Source  *string `json:"source"`
	Version *string `json:"version"`
}

// An MCPServer is one that the vendor started or tried to.
type MCPServer struct {
	Name   string  `json:"name"`
	Status *string `json:"status"`
}

// Transcript says where the vendor's own output is retained.
type Transcript struct {
	Path string `json:"path"`
}

// SessionEnded is the vendor's last result, with totals for this run only.
type SessionEnded struct {
	FinalAnswer       *FinalAnswer          `json:"final_answer"`
	IsError           *bool                 `json:"is_error"`
	Subtype           *string               `json:"subtype"`
	StopReason        *string               `json:"stop_reason"`
	TerminalReason    *string               `json:"terminal_reason"`
	APIErrorStatus    *string               `json:"api_error_status"`
	NumTurns          *int64                `json:"num_turns"`
	DurationMS        *int64                `json:"duration_ms"`
	DurationAPIMS     *int64                `json:"duration_api_ms"`
	TTFTMS            *int64                `json:"ttft_ms"`
	TotalCostUSD      *float64              `json:"total_cost_usd"`
	PermissionDenials []PermissionDenial    `json:"permission_denials"`
	SubagentsSpawned  *int64                `json:"subagents_spawned"`
	Usage             *Tokens               `json:"usage"`
	ModelUsage        map[string]ModelUsage `json:"model_usage"`
	Census            *Census               `json:"census"`
	Cause             Cause                 `json:"cause,omitempty"`
}

// FinalAnswer is what the agent ended with.
type FinalAnswer struct {
	Text       *string         `json:"text"`
	Structured json.RawMessage `json:"structured"`
}

// A PermissionDenial is an entry of the vendor's own list, never added to.
type PermissionDenial struct {
	ToolName  string          `json:"tool_name"`
	ToolUseID string          `json:"tool_use_id"`
	ToolInput json.RawMessage `json:"tool_input"`
}

// Tokens counts what one request or a whole run used.
type Tokens struct {
	InputTokens              *int64  `json:"input_tokens"`
	OutputTokens             *int64  `json:"output_tokens"`
	CacheReadInputTokens     *int64  `json:"cache_read_input_tokens"`
	CacheCreationInputTokens *int64  `json:"cache_creation_input_tokens"`
	ThinkingTokens           *int64  `json:"thinking_tokens"`
	ServiceTier              *string `json:"service_tier"`
}

// Total counts every token that was read or written, cached or not.
func (t Tokens) Total() (total int64) {
	for _, count := range []*int64{t.InputTokens, t.OutputTokens, t.CacheReadInputTokens, t.CacheCreationInputTokens} {
		if count != nil {
			total += *count
		}
	}
	return total
}

// ModelUsage is one model's share of a run, subagents included.
type ModelUsage struct {
	Tokens
	CostUSD *float64 `json:"cost_usd"`
}

// Census counts the decisions of a run. An abstention also counts as the
// allow or deny that the frame made of it.
type Census struct {
	Allowed   int             `json:"allowed"`
	Denied    int             `json:"denied"`
	Replaced  int             `json:"replaced"`
	Abstained int             `json:"abstained"`
	BySeam    map[Seam]int    `json:"by_seam"`
	ByDecider map[Decider]int `json:"by_decider"`
}

// StepEntered says that a sealed frame came into force.
type StepEntered struct {
	Step        Step   `json:"step"`
	FrameDigest string `json:"frame_digest"`
}

// StepLeft says that a sealed frame is no longer in force.
type StepLeft struct {
	Step    Step        `json:"step"`
	Outcome StepOutcome `json:"outcome"`
}

// StepOutcome says how a step ended, and why unless it completed.
type StepOutcome struct {
	Outcome string `json:"outcome" jsonschema:"enum=completed,enum=failed,enum=no_verdict"`
	Reason  string `json:"reason,omitempty"`
}

// TurnStarted opens a turn: one message, and all that the agent does about it.
type TurnStarted struct {
	Turn        int     `json:"turn"`
	FrameDigest *string `json:"frame_digest"`
	// Unprompted says that the vendor began the turn itself, as when background work has ended.
	Unprompted bool `json:"unprompted,omitzero,omitempty"`
}

// TurnEnded closes a turn. Its usage and cost are what was spent since the turn
// before it ended, by subagents too.
type TurnEnded struct {
	Turn        int          `json:"turn"`
	StopReason  *string      `json:"stop_reason"`
	Cause       Cause        `json:"cause,omitempty"`
	FinalAnswer *FinalAnswer `json:"final_answer,omitempty"`
	Usage       *Tokens      `json:"usage,omitempty"`
	CostUSD     *float64     `json:"cost_usd,omitempty"`
}

// StreamClosed is always the last event, and carries the verdict.
type StreamClosed struct {
	Events   int64       `json:"events"` // how many came before it
	RunID    string      `json:"run_id"`
	Reason   CloseReason `json:"reason"`
	Process  Process     `json:"process"`
	ExitCode int         `json:"exit_code"`
	Detail   *string     `json:"detail"`
	Floor    *Floor      `json:"floor"`
	Cause    Cause       `json:"cause,omitempty"` // also when the vendor left no result
	Grade    *Grade      `json:"grade,omitempty"` // if a check was due
	Rerun    *Rerun      `json:"rerun,omitempty"` // if a tape was played
}

// A CloseReason says how a run ended.
type CloseReason string

// The ways in which a run ends.
const (
	Completed CloseReason = "completed"
	Budget    CloseReason = "budget" // a limit or a time-out
	Killed    CloseReason = "killed" // a signal, or a reader that went away
	Errored   CloseReason = "error"
	SteerHalt CloseReason = "steer-halt"
)

// The exit codes of a run. The first that applies is given.
const (
	ExitRefused    = 2 // refused, or metaharness itself failed
	ExitGap        = 1 // an isolation check failed; the summary names it
	ExitUnfinished = 4 // the run was ended, or the agent did not finish
	ExitUnknown    = 3 // the agent left no result, or a check could not be made
	ExitCondition  = 5 // the agent finished, but a condition that the operator set did not hold
	ExitOK         = 0 // the controls held and the agent finished
)

// Process says how the vendor's process ended.
type Process struct {
	Kind   string `json:"kind" jsonschema:"enum=exited,enum=signaled,enum=unknown"`
	Code   *int   `json:"code,omitempty"`
	Signal *int   `json:"signal,omitempty"`
}

func (*SessionStarted) EventName() string { return "session.started" }
func (*SessionEnded) EventName() string   { return "session.ended" }
func (*StepEntered) EventName() string    { return "step.entered" }
func (*StepLeft) EventName() string       { return "step.left" }
func (*TurnStarted) EventName() string    { return "turn.started" }
func (*TurnEnded) EventName() string      { return "turn.ended" }
func (*StreamClosed) EventName() string   { return "stream.closed" }
