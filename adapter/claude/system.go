package claude

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/adapter/internal/wire"
	"github.com/metaharness/metaharness/internal/base/optional"
	"github.com/metaharness/metaharness/internal/vendors/claudefiles"
	"github.com/metaharness/metaharness/protocol"
)

func (s *session) system(line []byte) bool {
	var record struct {
		origin
		Subtype  string `json:"subtype"`
		Estimate *int64 `json:"estimated_tokens"`
		Delta    *int64 `json:"estimated_tokens_delta"`
	}
	if !decode(line, &record) {
		return false
	}
	switch record.Subtype {
	case "init":
		return s.init(line)
	case "api_retry":
		s.claimTurn()
		return s.apiRetry(line)
	case "thinking_tokens":
		s.emitFrom(record.origin, &protocol.ThinkingEstimate{Estimate: record.Estimate, Delta: record.Delta})
		return true
	case "background_tasks_changed":
		return s.taskList(line)
	case "task_started", "task_progress", "task_updated", "task_notification":
		return s.taskRecord(line)
	}
	return s.notice(record.Subtype, line)
}

type initRecord struct {
	origin
	Version        *string  `json:"claude_code_version"`
	SessionID      *string  `json:"session_id"`
	Model          *string  `json:"model"`
	PermissionMode *string  `json:"permissionMode"`
	APIKeySource   *string  `json:"apiKeySource"`
	OutputStyle    *string  `json:"output_style"`
	Cwd            *string  `json:"cwd"`
	Tools          []string `json:"tools"`
	SlashCommands  []string `json:"slash_commands"`
	Skills         []string `json:"skills"`
	Agents         []string `json:"agents"`
	Plugins        []struct {
		protocol.Plugin
		Path string `json:"path"`
	} `json:"plugins"`
	MCPServers []protocol.MCPServer `json:"mcp_servers"`
}

// init opens each turn, and the first one the session.
func (s *session) init(line []byte) bool {
	var record initRecord
	if !decode(line, &record) {
		return false
	}
	s.witness(record)
	if !s.started {
		s.started = true
		s.at.cwd = cmp.Or(s.at.cwd, optional.Value(record.Cwd))
		s.announceSession(record)
	}
	if s.Replaying || !s.plan.Stock || s.Opening != nil && (s.takenUp == s.Opening.ID || s.Turn == 0) {
		s.startTurn()
	} else {
		s.unclaimed = true
	}
	return true
}

func (s *session) announceSession(record initRecord) {
	s.CredentialSource = cmp.Or(s.CredentialSource, record.APIKeySource)
	started := &protocol.SessionStarted{
		Adapter: identity.ID, AdapterClass: identity.Class, HarnessVersion: record.Version, SessionID: record.SessionID,
		Model: record.Model, PermissionMode: record.PermissionMode, CredentialSource: s.CredentialSource,
		OutputStyle: record.OutputStyle, Cwd: record.Cwd, OfferedTools: record.Tools, SlashCommands: record.SlashCommands,
		Skills: record.Skills, Agents: record.Agents, MCPServers: record.MCPServers,
	}
	if record.Plugins != nil {
		started.Plugins = []protocol.Plugin{}
	}
	for _, plugin := range record.Plugins {
		started.Plugins = append(started.Plugins, plugin.Plugin)
	}
	s.emitFrom(record.origin, started)
	if s.Replaying {
		return
	}
	for _, warning := range s.startWarnings {
		s.Emit(&warning)
	}
	s.checkServers(record.MCPServers)
	if s.plan.OutputSchema != nil && record.Tools != nil && !slices.Contains(record.Tools, answerTool) {
		s.Step.Refusal = errors.New(`the vendor does not take the schema of the structured answer; keep to the keywords and types of JSON Schema draft-07, with none of your own such as "example" or "x-…"`)
	}
}

// witness adds an init record to the evidence. Lists only grow, so that a
// later turn can't undo what an earlier one had loaded.
func (s *session) witness(record initRecord) {
	e := &s.Seen
	e.Version = cmp.Or(e.Version, optional.Value(record.Version))
	e.Cwd = cmp.Or(e.Cwd, optional.Value(record.Cwd))
	s.sawOutputStyle(record.OutputStyle)
	if record.APIKeySource != nil {
		e.CredentialsFinal = e.Credentials != nil && (e.CredentialsFinal || !s.started)
		s.sawCredential(*record.APIKeySource)
	}
	if record.MCPServers != nil {
		e.MCPServers = including(e.MCPServers)
	}
	for _, server := range record.MCPServers {
		e.MCPServers = including(e.MCPServers, server.Name)
	}
	if record.Tools != nil {
		e.Tools = including(e.Tools)
	}
	for _, name := range record.Tools {
		if wire.MCPOperation(name, e.MCPServers).Op == "" {
			e.Tools = including(e.Tools, name)
		}
	}
	if record.Plugins != nil {
		e.Plugins = including(e.Plugins)
	}
	for _, plugin := range record.Plugins {
		if plugin.Path != "builtin" || !strings.HasSuffix(optional.Value(plugin.Source), "@builtin") {
			e.Plugins = including(e.Plugins, cmp.Or(plugin.Path, plugin.Name))
		}
	}
	if id := optional.Value(record.SessionID); !s.Replaying && id != "" && !strings.ContainsAny(id, `/*?[{\`) {
		dir := claudefiles.UserFolder(s.getenv)
		e.SessionFile = adapter.Lookup{Dir: dir, Pattern: "projects/*/" + id + ".jsonl"}
	}
}

// including returns a list that is not nil and has each name once.
func including(list []string, names ...string) []string {
	if list == nil {
		list = []string{}
	}
	for _, name := range names {
		if !slices.Contains(list, name) {
			list = append(list, name)
		}
	}
	return list
}

const authFailed = "authentication_failed"

func (s *session) apiRetry(line []byte) bool {
	var record struct {
		origin
		Attempt int    `json:"attempt"`
		Max     int    `json:"max_retries"`
		Status  int    `json:"error_status"`
		Error   string `json:"error"`
	}
	if !decode(line, &record) {
		return false
	}
	// A vendor that holds its own login may refresh it on the first 401.
	mayRefresh := !s.Replaying && s.plan.Credential.Kind == "" && record.Attempt < 2
	if record.Status == 401 && !mayRefresh && !s.AuthExpired {
		// Left alone, the vendor retries a 401 for three minutes (live: api/401).
		s.emitFrom(record.origin, s.ExpireAuth("401 "+record.Error))
		return true
	}
	cause := "the connection to the model's API failed"
	if record.Status != 0 {
		cause = fmt.Sprintf("the model's API answered %d", record.Status)
	}
	s.emitFrom(record.origin, &protocol.Warning{Code: "API_RETRY", Message: fmt.Sprintf("%s (%s); the vendor tries again, %d of %d", cause, record.Error, record.Attempt, record.Max)})
	return true
}

func (s *session) apiError(from origin, kind, words string) {
	if from.Parent == "" {
		s.failure = kind
	}
	if kind == authFailed && !s.AuthExpired {
		s.emitFrom(from, s.ExpireAuth(words))
		return
	}
	s.emitFrom(from, &protocol.Warning{Code: "API_ERROR", Message: "the vendor reports " + kind + ": " + words})
}

func (s *session) rateLimit(line []byte) bool {
	var record struct {
		origin
		Info *struct {
			Status       *string  `json:"status"`
			Window       *string  `json:"rateLimitType"`
			ResetsAt     *int64   `json:"resetsAt"`
			Utilization  *float64 `json:"utilization"`
			UsingOverage *bool    `json:"isUsingOverage"`
		} `json:"rate_limit_info"`
	}
	if !decode(line, &record) || record.Info == nil {
		return false
	}
	s.emitFrom(record.origin, &protocol.RateLimit{Info: protocol.RateLimitInfo(*record.Info)})
	return true
}
