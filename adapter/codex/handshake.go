package codex

import (
	"cmp"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/adapter/internal/wire"
	"github.com/metaharness/metaharness/internal/base/optional"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/protocol"
)

// The handshake trusts our hook, starts the thread, and only then has the vendor
// show both seams: starting a thread can load settings that remove one.
type handshake struct {
	waiting int // for so many replies, before the next stage
	stages  []func()

	hook       listedHook
	skills     []skill
	thread     startedThread
	boundModel string              // that of --model
	tools      map[string][]string // by MCP server, as it names them
}

type listedHook struct {
	Key     string  `json:"key"`
	Event   string  `json:"eventName"`
	Command string  `json:"command"`
	Matcher *string `json:"matcher"`
	Source  string  `json:"sourcePath"`
	Enabled bool    `json:"enabled"`
	Hash    string  `json:"currentHash"`
	Trust   string  `json:"trustStatus"`
}

type startedThread struct {
	Thread struct {
		ID      *string `json:"id"`
		Version *string `json:"cliVersion"`
		Model   *string `json:"model"`
		Cwd     *string `json:"cwd"`
		File    string  `json:"path"`
	} `json:"thread"`
	Policy       jsontext.Value `json:"approvalPolicy"`
	Reviewer     string         `json:"approvalsReviewer"`
	Instructions []string       `json:"instructionSources"`
}

const askAboutAll = "untrusted"

func (s *session) Start() adapter.Step {
	s.stages = []func(){s.logIn, s.survey, s.trustHook, s.startThread, s.audit, s.conclude}
	ask(s, "initialize", jsontext.Value(`{"clientInfo":{"name":"metaharness","version":"1"},"capabilities":{"experimentalApi":true}}`), func(struct{}) {})
	return s.Take()
}

// ask is one request of a stage. A reply that is not usable ends the handshake.
func ask[R any](s *session, method string, params any, read func(R)) {
	s.waiting++
	s.call(method, params, func(data jsontext.Value, failure string) {
		var result R
		if failure == "" && decode(data, &result) {
			read(result)
		} else if s.stages = nil; s.Step.Refusal == nil {
			s.Step.Refusal = fmt.Errorf("refused before the prompt was sent, since Codex did not carry out %s (%s); `metaharness doctor codex` checks the binary", method, text.Line(cmp.Or(failure, "its reply is not usable"), 500))
		}
		s.arrived()
	})
}

// arrived starts the next stage once nothing more is waited for.
func (s *session) arrived() {
	s.waiting--
	if s.waiting == 0 && len(s.stages) > 0 && !s.Over {
		next := s.stages[0]
		s.stages = s.stages[1:]
		next()
	}
}

type inFolders struct {
	Folders []string `json:"cwds"`
}

// listHooks finds ours, and hands over the others that would run.
func (s *session) listHooks(other func(listedHook)) {
	var ours hookDefinition
	decode(s.plan.Hook, &ours)
	ask(s, "hooks/list", inFolders{[]string{s.plan.Workdir.Path}}, func(reply struct {
		Data []struct {
			Hooks []listedHook `json:"hooks"`
		} `json:"data"`
	},
	) {
		s.hook = listedHook{}
		for _, folder := range reply.Data {
			for _, hook := range folder.Hooks {
				if hook.Source == configFile(s.plan) && hook.Command == ours.Command && hook.Event == "preToolUse" && hook.Matcher == nil {
					s.hook = hook
				} else if hook.Enabled && hook.Trust != "untrusted" {
					other(hook)
				}
			}
		}
	})
}

// logIn is a stage of its own, since it fails the requests that are in flight.
func (s *session) logIn() {
	s.Write(message[any]{Method: "initialized"})
	ask(s, "account/login/start", loginOf(s.plan), func(struct{}) {})
}

func (s *session) survey() {
	s.listHooks(func(listedHook) {})
	ask(s, "skills/list", inFolders{[]string{s.plan.Workdir.Path}}, s.takeSkills)
	if readsAgentsFiles(s.plan) {
		s.askConfig(s.refuseTrustedWorkspace)
	}
}

// trustHook is needed because the vendor skips an untrusted hook in silence.
func (s *session) trustHook() {
	edit := fmt.Appendf(nil, `{"edits":[{"keyPath":"hooks.state","value":{%s:{"trusted_hash":%s}},"mergeStrategy":"upsert"}],"reloadUserConfig":true}`, encode(s.hook.Key), encode(s.hook.Hash))
	ask(s, "config/batchWrite", jsontext.Value(edit), func(struct{}) {})
}

// sawThread takes whichever account of the thread comes first in a recording.
func (s *session) sawThread(data jsontext.Value) bool {
	var started startedThread
	readable := decode(data, &started) && started.Thread.ID != nil
	if readable && s.Replaying && s.thread.Thread.ID == nil {
		s.thread = started
	}
	return readable
}

func (s *session) conclude() {
	e, thread := &s.Seen, s.thread.Thread
	e.Version, e.Cwd = optional.Value(thread.Version), optional.Value(thread.Cwd)
	if why := whyTooOld(e.Version); why != "" {
		s.Problem("%s", why)
	}
	if readsAgentsFiles(s.plan) && e.Cwd != s.plan.Workdir.Path {
		s.Problem("the thread is in %s, and not in the workspace", e.Cwd)
	}
	if !s.hook.Enabled || s.hook.Trust != "trusted" {
		s.Problem("our PreToolUse hook is not listed as enabled and trusted")
	}
	if string(s.thread.Policy) != `"`+askAboutAll+`"` || s.thread.Reviewer != "user" || thread.ID == nil {
		s.Problem("the thread does not put its approvals to us")
	}
	s.noteInputs()
	s.EndHandshake()
}

func (s *session) announce() {
	thread := s.thread.Thread
	started := &protocol.SessionStarted{
		Adapter: identity.ID, AdapterClass: identity.Class, HarnessVersion: thread.Version, SessionID: thread.ID,
		Model: thread.Model, Cwd: thread.Cwd, PermissionMode: wire.StringOf(s.thread.Policy), CredentialSource: s.CredentialSource,
	}
	for _, name := range s.Seen.MCPServers {
		started.MCPServers = append(started.MCPServers, protocol.MCPServer{Name: name})
	}
	if !s.Replaying && s.plan.Stock {
		for _, skill := range s.skills {
			started.Skills = append(started.Skills, skill.Name)
		}
	}
	s.Emit(started)
}
