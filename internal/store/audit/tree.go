package audit

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/store/journal"
	"github.com/metaharness/metaharness/protocol"
)

// A Tree has each session's calls, with a subagent's under the call that started it.
type Tree struct {
	Sessions []*Session `json:"sessions"`

	sessions map[[2]string]*Session
}

// A Session is a run, or a session of the user's own.
type Session struct {
	Surface journal.Surface `json:"surface"`
	Run     string          `json:"run"`
	At      time.Time       `json:"at"`
	Calls   []*Node         `json:"calls"`
	// Unlinked are subagents whose call is not known, or was filtered out.
	Unlinked []*Agent `json:"unlinked,omitempty"`

	calls  map[string]*Node
	agents []*Agent
}

// A Node is one call.
type Node struct {
	Call     string                 `json:"call"`
	What     string                 `json:"what"`
	Decision journal.Decision       `json:"decision"`
	Verdict  protocol.PolicyVerdict `json:"verdict"`
	Outcome  string                 `json:"outcome"`
	Codes    string                 `json:"codes,omitempty"` // of the call, and of what it returned
	Started  *Agent                 `json:"started,omitempty"`

	owner *Agent
}

// An Agent is a subagent. One that was interrupted never says that it stopped.
type Agent struct {
	ID      string  `json:"id"`
	Type    string  `json:"type,omitempty"`
	Stopped bool    `json:"stopped"`
	Calls   []*Node `json:"calls"`

	parent string
}

const (
	noResult = "no result"
	notRun   = "not run"
)

// Add takes the entries in order.
func (t *Tree) Add(e journal.Entry) {
	key := [2]string{string(e.Surface), e.Run}
	s := t.sessions[key]
	if s == nil {
		if s = (&Session{Surface: e.Surface, Run: e.Run, At: e.At, calls: map[string]*Node{}}); t.sessions == nil {
			t.sessions = map[[2]string]*Session{}
		}
		t.sessions[key], t.Sessions = s, append(t.Sessions, s)
	}
	agent := s.agent(e.Agent, e.Parent)
	if agent != nil {
		agent.Type, agent.Stopped = cmp.Or(agent.Type, e.AgentType), e.Event == "SubagentStop"
	}
	switch node := s.calls[e.Call]; {
	case e.Kind == journal.Decided:
		s.add(e, agent)
	case e.Kind == journal.Returned && node != nil:
		if node.Outcome = outcomeOf(e); e.Detail == journal.InBackground || e.Detail == "interrupted" {
			node.Outcome = e.Detail
		}
		node.Codes = strings.Trim(node.Codes+","+e.Findings.Codes(), ",")
		s.agent(e.Started, e.Call)
	}
	for _, id := range e.Calls {
		if node := s.calls[id]; node != nil && node.Outcome == noResult {
			node.Outcome = notRun
		}
	}
}

func (s *Session) add(e journal.Entry, owner *Agent) {
	node := &Node{Call: e.Call, What: text.Line(Call(e.Asked), 120), Decision: e.Decision, Verdict: e.Verdict, Outcome: noResult, Codes: e.Findings.Codes(), owner: owner}
	if e.Decision == journal.Deny {
		node.Outcome = notRun
	}
	if s.calls[e.Call] = node; owner != nil {
		owner.Calls = append(owner.Calls, node)
	} else {
		s.Calls = append(s.Calls, node)
	}
}

// agent keeps the first parent: a later call may resume an agent, and did not start it.
func (s *Session) agent(id, parent string) *Agent {
	if id == "" {
		return nil
	}
	i := slices.IndexFunc(s.agents, func(a *Agent) bool { return a.ID == id })
	if i < 0 {
		i, s.agents = len(s.agents), append(s.agents, &Agent{ID: id})
	}
	s.agents[i].parent = cmp.Or(s.agents[i].parent, parent)
	return s.agents[i]
}

// Link hangs each subagent under its call, once all entries are in.
func (t *Tree) Link() {
	for _, s := range t.Sessions {
		for i, agent := range s.agents {
			// An agent's call comes before it, which also rules out a cycle.
			if node := s.calls[agent.parent]; agent.parent != "" && node != nil && node.Started == nil && slices.Index(s.agents, node.owner) < i {
				node.Started = agent
				agent.Stopped = agent.Stopped || node.Outcome == "done"
			} else {
				s.Unlinked = append(s.Unlinked, agent)
			}
		}
	}
	t.Sessions = slices.DeleteFunc(t.Sessions, func(s *Session) bool { return len(s.calls) == 0 })
}

// Print draws the tree.
func (t *Tree) Print(out io.Writer) {
	for _, s := range t.Sessions {
		fmt.Fprintln(out, text.Line(fmt.Sprintf("%s  %s %s", s.At.Local().Format(time.DateTime), s.Surface, s.Run), 200))
		printCalls(out, s.Calls, "  ")
		for _, agent := range s.Unlinked {
			printAgent(out, agent, "  ", "its call is not known")
		}
	}
}

func printCalls(out io.Writer, calls []*Node, indent string) {
	for _, node := range calls {
		fmt.Fprintln(out, indent+text.Line(fmt.Sprintf("%-5s %s%s", node.Decision, node.What, notes(node.Outcome, node.Codes)), 400))
		if node.Started != nil {
			printAgent(out, node.Started, indent+"  ", "")
		}
	}
}

func printAgent(out io.Writer, agent *Agent, indent, note string) {
	state := map[bool]string{false: "interrupted, or still at work"}[agent.Stopped]
	fmt.Fprintln(out, indent+text.Line(fmt.Sprintf("↳ %s %s%s", cmp.Or(agent.Type, "agent"), agent.ID, notes(state, note)), 400))
	printCalls(out, agent.Calls, indent+"  ")
}
