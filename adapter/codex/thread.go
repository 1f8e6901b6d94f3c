package codex

import (
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
)

type threadParams struct {
	Cwd          string                   `json:"cwd,omitzero"`
	Sandbox      string                   `json:"sandbox"`
	Policy       string                   `json:"approvalPolicy"`
	Reviewer     string                   `json:"approvalsReviewer"`
	SystemPrompt string                   `json:"baseInstructions,omitzero"`
	Instructions string                   `json:"developerInstructions,omitzero"`
	RawEvents    bool                     `json:"experimentalRawEvents"`
	Tools        []dynamicTool            `json:"dynamicTools,omitzero"`
	Config       map[string][]skillSwitch `json:"config,omitzero"`
}

type skillSwitch struct {
	Path    string `json:"path"`
	Enabled bool   `json:"enabled"`
}

// startThread leaves the vendor's own sandbox off, so that an allowed call does the
// same under every vendor.
func (s *session) startThread() {
	params := threadParams{
		Cwd: s.plan.Workdir.Path, Sandbox: "danger-full-access", Policy: askAboutAll, Reviewer: "user",
		SystemPrompt: s.plan.SystemPrompt, Instructions: s.plan.Instructions, RawEvents: true, Tools: s.dynamicTools(),
	}
	if readsAgentsFiles(s.plan) {
		// Codex trusts an unmarked workspace that is named here, and not the folder
		// that it was started in, which is the same one (live: codex/stock-inputs).
		params.Cwd = ""
	}
	if !s.plan.Stock {
		var off []skillSwitch
		for _, skill := range s.skills {
			off = append(off, skillSwitch{Path: skill.Path})
		}
		params.Config = map[string][]skillSwitch{"skills.config": off}
	}
	ask(s, "thread/start", params, func(started startedThread) { s.thread = started })
}

func (s *session) restoreConversation() {
	params := fmt.Appendf(nil, `{"threadId":%s,"items":%s}`, encode(s.threadID()), s.plan.Conversation)
	ask(s, "thread/inject_items", jsontext.Value(params), func(struct{}) {})
}

type skill struct {
	Name  string `json:"name"`
	Path  string `json:"path"`
	Scope string `json:"scope"`
}

type skillList struct {
	Data []struct {
		Skills []skill `json:"skills"`
	} `json:"data"`
}

// takeSkills notes what a $name could load, which it does even in an untrusted workspace.
func (s *session) takeSkills(reply skillList) {
	s.skills = nil
	for _, folder := range reply.Data {
		s.skills = append(s.skills, folder.Skills...)
	}
}

// skillsChanged keeps up with a skill that the agent has written.
func (s *session) skillsChanged() bool {
	if s.Replaying || s.Over {
		return true
	}
	s.call("skills/list", inFolders{[]string{s.plan.Workdir.Path}}, func(data jsontext.Value, _ string) {
		var reply skillList
		if decode(data, &reply) {
			s.takeSkills(reply)
		}
	})
	return true
}
