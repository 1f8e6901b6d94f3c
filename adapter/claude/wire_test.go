package claude_test

import (
	"encoding/json"
	"fmt"
)

// These are the vendor's lines, cut down to what the adapter reads.
const (
	initializeReply = `{"type":"control_response","response":{"subtype":"success","request_id":"mh-initialize","response":{"hooks_applied":true,"output_style":"default","account":{"apiKeySource":"ANTHROPIC_API_KEY","tokenSource":"none","apiProvider":"firstParty"}}}}`
	settingsReply   = `{"type":"control_response","response":{"subtype":"success","request_id":"mh-settings","response":{"effective":{"permissions":{"ask":["*"]},"disableAllHooks":true},"sources":[{"source":"flagSettings","settings":{}}]}}}`
	initLine        = `{"type":"system","subtype":"init","cwd":"/scratch/work","session_id":"s1","claude_code_version":"2.1.240","apiKeySource":"ANTHROPIC_API_KEY","tools":["Bash","mcp__db__query"],"plugins":[],"mcp_servers":[{"name":"db","status":"connected"},{"name":"my.files","status":"connected"},{"name":"a","status":"connected"},{"name":"a__b","status":"connected"},{"name":"x__y","status":"connected"}]}`
	successLine     = `{"type":"result","subtype":"success","is_error":false,"terminal_reason":"completed","result":"Done."}`
	abortedLine     = `{"type":"result","subtype":"error_during_execution","is_error":true,"terminal_reason":"aborted_tools"}`

	ls    = `{"command":"ls"}`
	touch = `{"command":"touch marker"}`
)

func toolUse(id, name, input string) string {
	return fmt.Sprintf(`{"type":"assistant","message":{"id":"m1","content":[{"type":"tool_use","id":%q,"name":%q,"input":%s}]}}`, id, name, input)
}

func hook(id, name, input string) string {
	return fmt.Sprintf(`{"type":"control_request","request_id":"hook-%s","request":{"subtype":"hook_callback","input":{"cwd":"/scratch/work","tool_use_id":%[1]q,"tool_name":%q,"tool_input":%s}}}`, id, name, input)
}

func canUseTool(id, name, input string) string {
	return fmt.Sprintf(`{"type":"control_request","request_id":"ask-%s","request":{"subtype":"can_use_tool","tool_use_id":%[1]q,"tool_name":%q,"input":%s}}`, id, name, input)
}

func cancelHook(id string) string {
	return fmt.Sprintf(`{"type":"control_cancel_request","request_id":"hook-%s"}`, id)
}

func toolResult(id, content string, isError bool) string {
	return fmt.Sprintf(`{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":%q,"content":%q,"is_error":%t}]}}`, id, content, isError)
}

func notRun(id string) string {
	return fmt.Sprintf(`{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":%q,"content":"no","is_error":true}]},"tool_result_meta":[{"id":%[1]q,"non_execution_kind":"permission-rule"}]}`, id)
}

func lifecycle(uuid, state string) string {
	return fmt.Sprintf(`{"type":"command_lifecycle","command_uuid":%q,"state":%q}`, uuid, state)
}

// A sentLine is any line that the adapter writes to the vendor.
type sentLine struct {
	Type, UUID string
	Message    struct{ Content []struct{ Text string } }
	Request    struct {
		Subtype      string
		CancelQueued bool `json:"cancel_queued"`
	}
	Response struct {
		Subtype   string
		RequestID string `json:"request_id"`
		Response  struct {
			Behavior string
			Hook     struct {
				PermissionDecision, AdditionalContext string
				UpdatedInput                          json.RawMessage
			} `json:"hookSpecificOutput"`
		}
	}
}
