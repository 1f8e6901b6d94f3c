package claude

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/adapter/internal/wire"
	"github.com/metaharness/metaharness/protocol"
)

// background follows the work that outlives the call which started it, and the
// turns that the vendor begins when some of it ends (live: stock/background).
type background struct {
	tasks  map[string]task
	listed []string // the tasks that the vendor last said are in the background
	// notified says that a task has ended since the last barrier was sent.
	notified bool
	barrier  string // the id of the one that is on its way
	// unclaimed says that the vendor has begun a turn by itself, which may yet prove empty.
	unclaimed bool
}

type task struct {
	description  string
	kind         string
	inBackground bool
}

func (t task) isWorkflow() bool { return strings.Contains(t.kind, "workflow") }
func (t task) hasModel() bool   { return t.isWorkflow() || strings.Contains(t.kind, "agent") }

type taskRecord struct {
	origin
	Subtype     string `json:"subtype"`
	ID          string `json:"task_id"`
	Call        string `json:"tool_use_id"`
	Type        string `json:"task_type"`
	Description string `json:"description"`
	Summary     string `json:"summary"`
	Status      string `json:"status"`
	Patch       struct {
		Status string `json:"status"`
	} `json:"patch"`
	Usage struct {
		Tokens int64 `json:"total_tokens"`
	} `json:"usage"`
	Workflow []struct {
		Agent string `json:"agentId"`
	} `json:"workflow_progress"`
}

func (s *session) taskRecord(line []byte) bool {
	var record taskRecord
	if !decode(line, &record) || record.ID == "" {
		return false
	}
	record.Parent = cmp.Or(record.Call, s.parents[record.ID])
	switch record.Subtype {
	case "task_started":
		s.taskStarted(record)
		s.taskNote(record, "started: "+record.Description)
	case "task_progress":
		// The only record that joins a workflow's agents to the call that started it.
		for _, step := range record.Workflow {
			if step.Agent != "" {
				s.parents[step.Agent] = record.Parent
			}
		}
		if record.Workflow != nil {
			s.count("workflow "+record.ID, record.Usage.Tokens) // its requests are not shown
		}
		s.taskNote(record, record.Description)
	case "task_updated":
		s.taskNote(record, cmp.Or(record.Patch.Status, "updated"))
	case "task_notification":
		s.taskNote(record, record.Status+": "+record.Summary)
		s.taskEnded(record)
	}
	return true
}

func (s *session) taskList(line []byte) bool {
	var record struct {
		Tasks []struct {
			ID string `json:"task_id"`
		} `json:"tasks"`
	}
	readable := decode(line, &record)
	s.listed = s.listed[:0]
	for _, listed := range record.Tasks {
		s.listed = append(s.listed, listed.ID)
	}
	return readable
}

// endForeground forgets the tasks that end with their call.
func (s *session) endForeground(callID string) {
	maps.DeleteFunc(s.tasks, func(id string, t task) bool {
		return s.parents[id] == callID && !t.inBackground && !slices.Contains(s.listed, id)
	})
	s.forgetAgents(callID)
}

// parentOf is the call that started an agent. A workflow's agent may call before any
// record has named it, which is no riddle while only one workflow runs.
func (s *session) parentOf(agent, agentType string) string {
	if parent, known := s.parents[agent]; known || agentType != "workflow-subagent" {
		return parent
	}
	var workflows []string
	for id, t := range s.tasks {
		if t.isWorkflow() {
			workflows = append(workflows, s.parents[id])
		}
	}
	if len(workflows) != 1 {
		return ""
	}
	return workflows[0]
}

func (s *session) taskNote(record taskRecord, words string) {
	s.emitFrom(record.origin, &protocol.Injection{Text: words, Origin: "task"})
}

func (s *session) taskStarted(record taskRecord) {
	s.tasks[record.ID] = task{record.Description, record.Type, slices.Contains(s.listed, record.ID)}
	if record.Call == "" {
		return
	}
	// The only record that joins a subagent's hooks to the call that started it.
	s.parents[record.ID] = record.Call
	if strings.Contains(record.Type, "agent") || record.Type == "" {
		s.agents[record.Call] = record.ID
	}
}

func (s *session) taskEnded(record taskRecord) {
	ended := s.tasks[record.ID]
	delete(s.tasks, record.ID)
	if ended.isWorkflow() { // its agents never show their results
		maps.DeleteFunc(s.calls, func(_ string, c *call) bool { return c.ParentCallID == record.Parent && c.state != wire.Held })
	}
	if s.calls[record.Parent] == nil {
		s.forgetAgents(record.Parent)
	}
	s.notified = s.notified || ended.inBackground || s.calls[record.Parent] == nil
	if !s.Replaying {
		s.Advance()
	}
}

// forgetAgents drops what is known of a call's agents, once they and the call have all ended.
func (s *session) forgetAgents(callID string) {
	for id := range s.tasks {
		if s.parents[id] == callID {
			return
		}
	}
	maps.DeleteFunc(s.parents, func(_, parent string) bool { return parent == callID })
	delete(s.agents, callID)
	delete(s.streaming, callID)
}

func (s *session) agentsAtWork() bool {
	for _, t := range s.tasks {
		if t.hasModel() {
			return true
		}
	}
	return false
}

// Busy counts the work of background agents too, so that their silence is noticed.
func (s *session) Busy() bool {
	return s.Turns.Busy() || s.unclaimed || s.barrier != "" || s.agentsAtWork()
}

// lingers keeps an idle conversation open for its background work.
func (s *session) lingers() bool {
	cause := s.Seen.Ending.Why()
	switch {
	case !s.plan.Stock || cause != protocol.CauseCompleted && cause != protocol.CauseInvalidAnswer:
		return false
	case s.unclaimed || s.barrier != "" || s.agentsAtWork():
	case len(s.tasks) > 0:
		for _, id := range slices.Sorted(maps.Keys(s.tasks)) {
			s.Step.Awaits = append(s.Step.Awaits, s.tasks[id].description)
		}
	case s.notified:
		s.sendBarrier()
	default:
		return false
	}
	return true
}

// sendBarrier finds out whether a turn is still to come, which no record says. The
// vendor takes this empty message up after all that is queued, and asks no model.
func (s *session) sendBarrier() {
	s.notified, s.barrier = false, s.newMessageID()
	s.Write(userMessage{Type: "user", UUID: s.barrier, Priority: afterAllElse, ShouldQuery: new(false), Message: messageBody{"user", []contentBlock{}}})
}

// claimTurn starts the turn that the vendor began, now that there is something in it.
func (s *session) claimTurn() {
	if !s.unclaimed {
		return
	}
	opening := s.Opening // it is still in the vendor's queue
	s.unclaimed, s.Opening = false, nil
	s.startTurn()
	s.Opening = opening
}

// closeBackground keeps a result from passing for the end of work that was cut off.
func (s *session) closeBackground() {
	if s.Replaying || !s.plan.Stock {
		return
	}
	if s.unclaimed || !s.Over && s.Seen.Ending.Why() == protocol.CauseCompleted && (len(s.tasks) > 0 || s.notified || s.barrier != "") {
		s.Seen.Ending = nil
	}
	if s.scheduled {
		s.Warn("SCHEDULE_DROPPED", "the agent scheduled a later prompt, and a run does not wait for one; --session stays open for it")
	}
}
