package codex

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/adapter"
)

type effectiveConfig struct {
	Config struct {
		Model     string                    `json:"model"`
		WebSearch string                    `json:"web_search"`
		Features  map[string]jsontext.Value `json:"features"`
		Servers   map[string]jsontext.Value `json:"mcp_servers"`
	} `json:"config"`
	Layers []struct {
		Name struct {
			Type string `json:"type"`
			File string `json:"file"`
		} `json:"name"`
		Config   map[string]jsontext.Value `json:"config"`
		Disabled *string                   `json:"disabledReason"`
	} `json:"layers"`
}

func (s *session) audit() {
	e := &s.Seen
	s.listHooks(func(hook listedHook) {
		s.Problem("the hook in %s runs too, and could answer in our place", hook.Source)
	})
	s.askConfig(s.readConfig)
	if s.plan.Conversation != nil {
		s.restoreConversation()
	}
	for _, server := range s.plan.Declared.MCPServers {
		s.listTools(server)
	}
	ask(s, "account/read", jsontext.Value("{}"), func(reply struct {
		Account *struct {
			Type string `json:"type"`
		} `json:"account"`
	},
	) {
		e.Credentials, e.CredentialsFinal = []adapter.CredentialKind{}, true
		if reply.Account != nil {
			s.CredentialSource = &reply.Account.Type
			form := map[string]adapter.CredentialKind{"apiKey": adapter.APIKey, "chatgpt": adapter.OAuthToken}[reply.Account.Type]
			e.Credentials = append(e.Credentials, cmp.Or(form, adapter.CredentialKind(reply.Account.Type)))
		}
	})
}

func (s *session) listTools(server string) {
	params := fmt.Appendf(nil, `{"detail":"toolsAndAuthOnly","threadId":%s,"serverName":%s}`, encode(s.threadID()), encode(server))
	ask(s, "mcpServerStatus/list", jsontext.Value(params), func(reply struct {
		Data []struct {
			Name  string `json:"name"`
			Tools map[string]struct {
				Name string `json:"name"`
			} `json:"tools"`
		} `json:"data"`
	},
	) {
		for _, listed := range reply.Data {
			for _, key := range slices.Sorted(maps.Keys(listed.Tools)) {
				s.tools[listed.Name] = append(s.tools[listed.Name], listed.Tools[key].Name)
			}
		}
	})
}

func (s *session) readConfig(reply effectiveConfig) {
	e, config := &s.Seen, reply.Config
	s.boundModel = config.Model
	isOff := func(feature string) bool { return string(config.Features[feature]) == "false" }
	searchIsSeen := s.plan.Stock && string(config.Features["standalone_web_search"]) == "true"
	if config.WebSearch != "disabled" && !searchIsSeen || !isOff("unified_exec_tty") {
		s.Problem("other settings switch on web search or terminals, which no hook sees")
	}
	if isOff("plugins") {
		e.Plugins = []string{}
	}
	e.DefaultStyle, e.MCPServers = new(true), append([]string{}, slices.Sorted(maps.Keys(config.Servers))...)
	if reply.Layers != nil {
		e.OtherSettings = []string{}
	}
	if !readsAgentsFiles(s.plan) {
		e.OtherSettings = append(e.OtherSettings, s.thread.Instructions...)
	}
	s.refuseTrustedWorkspace(reply)
	for _, layer := range reply.Layers {
		ours := layer.Name.File == configFile(s.plan) || layer.Name.Type == "sessionFlags" || layer.Name.Type == "packagedDefaults"
		if !ours && len(layer.Config) > 0 && layer.Disabled == nil {
			e.OtherSettings = append(e.OtherSettings, strings.TrimSpace(layer.Name.Type+" "+layer.Name.File))
		}
	}
}

func (s *session) askConfig(read func(effectiveConfig)) {
	params := fmt.Appendf(nil, `{"includeLayers":true,"cwd":%s}`, encode(s.plan.Workdir.Path))
	ask(s, "config/read", jsontext.Value(params), read)
}

// refuseTrustedWorkspace comes before the thread, whose start would run the workspace's servers.
func (s *session) refuseTrustedWorkspace(reply effectiveConfig) {
	for _, layer := range reply.Layers {
		if layer.Name.Type == "project" && layer.Disabled == nil && len(layer.Config) > 0 {
			s.stages = nil
			s.Step.Refusal = fmt.Errorf("refused before the prompt was sent, since Codex trusts the workspace, whose "+
				"own settings would run with no decision; remove that trust from %s", systemDir)
		}
	}
}

// noteInputs tells the floor what instructs the model, and the runner where the conversation is kept.
func (s *session) noteInputs() {
	e := &s.Seen
	if file := s.thread.Thread.File; file != "" {
		e.SessionFile = adapter.Lookup{Dir: path.Dir(file), Pattern: path.Base(file)}
	}
	if !s.plan.Stock {
		return
	}
	e.Instructions = slices.Clone(s.thread.Instructions)
	for _, skill := range s.skills {
		if skill.Scope != "system" { // those come with Codex
			e.Instructions = append(e.Instructions, skill.Path)
		}
	}
}
