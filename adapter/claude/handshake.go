package claude

import (
	"fmt"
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

// The handshake asks the vendor to show both seams before anything is spent.
type handshake struct {
	initialized, surveyed bool
	startWarnings         []protocol.Warning
}

const (
	initializeID = "mh-initialize"
	settingsID   = "mh-settings"
	interruptID  = "mh-interrupt"
)

type controlRequest[T any] struct {
	Type      string `json:"type"`
	RequestID string `json:"request_id"`
	Request   T      `json:"request"`
}

type ourRequest struct {
	Subtype             string                   `json:"subtype"`
	Hooks               jsontext.Value           `json:"hooks,omitzero"`
	SystemPrompt        []string                 `json:"systemPrompt,omitzero"`
	Agents              map[string]adapter.Agent `json:"agents,omitzero"`
	MCPServers          []string                 `json:"sdkMcpServers,omitzero"`
	AppendSystemPrompt  string                   `json:"appendSystemPrompt,omitzero"`
	JSONSchema          jsontext.Value           `json:"jsonSchema,omitzero"`
	ForwardSubagentText bool                     `json:"forwardSubagentText,omitzero"`
	// Snapshot, left on, would give a resumed run the earlier run's context.
	Snapshot     *bool `json:"systemPromptSnapshot,omitzero"`
	CancelQueued bool  `json:"cancel_queued,omitzero"`
}

func (s *session) request(id string, request ourRequest) {
	s.Write(controlRequest[ourRequest]{"control_request", id, request})
}

func (s *session) Start() adapter.Step {
	var systemPrompt []string
	if s.plan.SystemPrompt != "" {
		systemPrompt = []string{s.plan.SystemPrompt}
	}
	s.request(initializeID, ourRequest{
		SystemPrompt: systemPrompt, Agents: s.plan.Agents, MCPServers: s.embedderServers(),
		Subtype: "initialize", Hooks: jsontext.Value(s.plan.Hook), AppendSystemPrompt: s.plan.Instructions,
		JSONSchema: withoutDialect(s.plan.OutputSchema), ForwardSubagentText: true, Snapshot: new(false),
	})
	s.request(settingsID, ourRequest{Subtype: "get_settings"})
	return s.Take()
}

func (s *session) controlResponse(line []byte) bool {
	var record struct {
		Response struct {
			Subtype   string         `json:"subtype"`
			RequestID string         `json:"request_id"`
			Error     string         `json:"error"`
			Response  jsontext.Value `json:"response"`
		} `json:"response"`
	}
	if !decode(line, &record) {
		return false
	}
	reply := record.Response
	var read func(jsontext.Value) bool
	switch {
	case reply.RequestID == initializeID && !s.initialized:
		s.initialized, read = true, s.readInitialize
	case reply.RequestID == settingsID && !s.surveyed:
		s.surveyed, read = true, s.readSettings
	default:
		return s.Replaying || strings.HasPrefix(reply.RequestID, interruptID)
	}
	if reply.Subtype != "success" || !read(reply.Response) {
		s.Problem("the vendor's reply to %s is not usable: %s", strings.TrimPrefix(reply.RequestID, "mh-"), text.Line(reply.Error+string(reply.Response), 200))
	}
	if s.initialized && s.surveyed && !s.Replaying {
		s.wantStartInstructions()
		s.EndHandshake()
	}
	return true
}

func (s *session) readInitialize(data jsontext.Value) bool {
	var reply struct {
		HooksApplied bool    `json:"hooks_applied"`
		OutputStyle  *string `json:"output_style"`
		Agents       []struct {
			Name string `json:"name"`
		} `json:"agents"`
		Account *struct {
			TokenSource  string `json:"tokenSource"`
			APIKeySource string `json:"apiKeySource"`
			APIProvider  string `json:"apiProvider"`
			Subscription string `json:"subscriptionType"`
		} `json:"account"`
	}
	if !decode(data, &reply) {
		return false
	}
	if !reply.HooksApplied {
		s.Problem("the vendor did not register the PreToolUse hook")
	}
	s.sawOutputStyle(reply.OutputStyle)
	if !s.Replaying {
		missing := maps.Clone(s.plan.Agents)
		for _, agent := range reply.Agents {
			delete(missing, agent.Name)
		}
		if len(missing) > 0 {
			s.Step.Refusal = fmt.Errorf("--agents: the vendor did not take %s; check the types of the values", text.List(slices.Sorted(maps.Keys(missing))))
		}
	}
	// init's apiKeySource is "none" for every kind but an API key, so the
	// account is what tells the others apart (live: credentials/*).
	if account := reply.Account; account != nil {
		s.Seen.Credentials = []adapter.CredentialKind{}
		for _, source := range []string{account.APIKeySource, account.TokenSource, account.APIProvider} {
			s.sawCredential(source)
		}
		if len(s.Seen.Credentials) == 0 && account.Subscription != "" {
			s.sawCredential(string(adapter.OperatorLogin))
		}
	}
	return true
}

func (s *session) sawCredential(source string) {
	form := adapter.CredentialKind(source)
	switch source {
	case "", "none", "firstParty":
		return
	case "ANTHROPIC_API_KEY":
		form = adapter.APIKey
	case "ANTHROPIC_AUTH_TOKEN":
		form = adapter.AuthToken
	case "CLAUDE_CODE_OAUTH_TOKEN", tokenDescriptor:
		form = adapter.OAuthToken
	}
	if s.CredentialSource == nil {
		s.CredentialSource = &source
	}
	if !slices.Contains(s.Seen.Credentials, form) {
		s.Seen.Credentials = append(s.Seen.Credentials, form)
	}
}

// sawOutputStyle never lets a later report undo a style that was in effect.
func (s *session) sawOutputStyle(style *string) {
	if style != nil && (s.Seen.DefaultStyle == nil || *s.Seen.DefaultStyle) {
		s.Seen.OutputStyle, s.Seen.DefaultStyle = *style, new(*style == "default")
	}
}

// vendorSettings is the part of a settings source that bears on the seams.
type vendorSettings struct {
	Permissions struct {
		Ask []string `json:"ask"`
	} `json:"permissions"`
	DisableAllHooks  bool                      `json:"disableAllHooks"`
	ManagedRulesOnly bool                      `json:"allowManagedPermissionRulesOnly"`
	PeerMessages     jsontext.Value            `json:"crossSessionInbound"`
	Hooks            map[string]jsontext.Value `json:"hooks"`
	Env              map[string]jsontext.Value `json:"env"`
}

const (
	ourSource     = "flagSettings"
	managedSource = "policySettings"
)

func (s *session) readSettings(data jsontext.Value) bool {
	var reply struct {
		Effective vendorSettings `json:"effective"`
		Sources   []struct {
			Source   string         `json:"source"`
			Settings vendorSettings `json:"settings"`
		} `json:"sources"`
		Errors []jsontext.Value `json:"errors"`
	}
	if !decode(data, &reply) {
		return false
	}
	if s.Replaying {
		return true
	}
	for _, fault := range reply.Errors {
		s.Problem("the vendor rejected a settings file, which needs mending: %s", text.Line(string(fault), 300))
	}
	effective := reply.Effective
	if !slices.Contains(effective.Permissions.Ask, "*") {
		s.Problem("our ask rule is not in the vendor's effective settings")
	} else if !effective.DisableAllHooks {
		s.Problem("managed settings turn other hooks back on, and one could outrace the permission prompt")
	}
	if effective.ManagedRulesOnly {
		s.Problem("managed settings (allowManagedPermissionRulesOnly) switch off our ask rule")
	}
	if optional.Value(wire.StringOf(effective.PeerMessages)) == "accept" {
		s.startWarnings = append(s.startWarnings, protocol.Warning{
			Code: "PEER_MESSAGES", Message: "managed settings (crossSessionInbound) accept other sessions' messages, which reach the model with no event",
		})
	}
	var ours settings
	decode(s.plan.Settings, &ours)
	for _, name := range slices.Concat([]string{"CLAUDE_CODE_SIMPLE"}, endpointVariables, credentialSelectors) {
		if want, set := ours.Env[name]; set && effective.Env[name] != nil && string(effective.Env[name]) != string(encode(want)) {
			s.Problem("managed settings override %s, on which the run's controls rest", name)
		}
	}
	if reply.Sources != nil {
		s.Seen.OtherSettings = []string{}
	}
	for _, source := range reply.Sources {
		if source.Source != ourSource {
			s.Seen.OtherSettings = append(s.Seen.OtherSettings, source.Source)
			s.readOtherHooks(source.Source, source.Settings)
		}
	}
	return true
}

func (s *session) readOtherHooks(source string, other vendorSettings) {
	// On 2.1.240 this one reaches our callback too (live: gates/managed-disarm).
	if source == managedSource && other.DisableAllHooks {
		s.Problem("managed settings (disableAllHooks) switch off the hook")
	}
	if len(other.Hooks) == 0 {
		return
	}
	events := text.List(slices.Sorted(maps.Keys(other.Hooks)))
	warning := protocol.Warning{Code: "HOOKS_DISABLED", Message: fmt.Sprintf("the hooks in %s (%s) are off for this run, since one could answer before ours", source, events)}
	// Our disableAllHooks doesn't reach managed hooks (live: gates/managed-hooks).
	if source == managedSource {
		warning = protocol.Warning{Code: "MANAGED_HOOKS", Message: fmt.Sprintf("the machine's managed hooks (%s) run, and no flag turns them off", events)}
		if _, ok := other.Hooks["PermissionRequest"]; ok {
			s.Problem("a managed PermissionRequest hook could answer in the permission prompt's place")
		}
	}
	s.startWarnings = append(s.startWarnings, warning)
}

// withoutDialect leaves out "$schema", since the vendor drops a schema that
// names any dialect but draft-07 (live: output/structured).
func withoutDialect(schema []byte) jsontext.Value {
	var members struct {
		Dialect jsontext.Value `json:"$schema"`
		Rest    jsontext.Value `json:",embed"`
	}
	if !decode(schema, &members) || members.Rest == nil {
		return schema
	}
	return members.Rest
}
