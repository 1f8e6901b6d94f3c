package adapter

import (
	"encoding/json"
	"io/fs"

	"github.com/metaharness/metaharness/protocol"
)

// A Session is the state of one conversation with the vendor. It is fed each
// line, decision and command, and answers with what follows from it. Its
// methods are not safe for concurrent use.
type Session interface {
	// Start opens the handshake, which ends in a step that is Ready.
	Start() Step

	// Begin sends the prompt, once the runner has accepted the handshake.
	Begin() Step

	// Line takes one line of the vendor's output, without its newline. The
	// session does not keep the slice.
	Line(line []byte) Step

	// Describe returns a held call as it would execute with another input.
	Describe(callID string, input json.RawMessage) Call

	// Decide answers a held call with an allow, a denial or a replacement.
	Decide(callID string, decision protocol.Decision) Step

	// Command carries out a steering command that the capabilities honour,
	// other than a decision or a halt. Its result is among the events of this
	// step or a later one.
	Command(protocol.Command) Step

	// Finish says that no more messages will come.
	Finish() Step

	// Stop ends the conversation now: no call passes from here on.
	Stop() Step

	// Close says that the vendor's output has ended.
	Close() Step

	// Busy reports whether the vendor owes an answer.
	Busy() bool

	// Evidence is what the vendor has shown so far.
	Evidence() Evidence
}

// A HookSession also takes the lines of a hook command, each on a connection of its own.
type HookSession interface {
	Session
	HookLine(connection int, line []byte) Step
	// HookClosed says that the hook has ended, with its reply or without.
	HookClosed(connection int) Step
}

// A ToolSession offers the model [LaunchPlan.Tools], and describes their calls as
// those of the MCP server [protocol.EmbedderServer].
type ToolSession interface {
	Session
	// Answer gives an allowed call its result.
	Answer(protocol.ToolAnswer) Step
}

// A CuriousSession asks for files during the run, in [Step.Wanted].
type CuriousSession interface {
	Session
	// Found has them by path, and may ask for more. One that a link puts outside
	// the workspace and its repository has nil for its content.
	Found(files map[string][]byte) []Lookup
}

// A HookReply ends a hook command: with Failure on stderr and the exit code 2, or
// else with Output on stdout.
type HookReply struct {
	Connection int    `json:"-"`
	Output     string `json:"output"`
	Failure    string `json:"failure"`
}

// A Step is what follows from one input. Released comes first, and then the rest
// in the order of its fields.
type Step struct {
	Events      []protocol.Event // without seq and run
	Writes      [][]byte         // lines for the vendor's stdin, without newlines
	HookReplies []HookReply
	Wanted      []Lookup
	Held        []Call   // wait for a decision
	Released    []string // held calls that the vendor no longer waits for

	// Awaits are the background commands that alone keep the conversation from ending.
	// The runner bounds that wait, until the next turn starts.
	Awaits []string

	Ready   bool    // the handshake is over, and its evidence can be judged
	Refusal error   // an input has turned out to be bad: the run must be stopped, as refused
	Abort   *Ending // the run must be stopped
	Done    bool    // the conversation is over: close the vendor's stdin
}

// A Call is a tool call in neutral terms.
type Call struct {
	ID           string
	ParentCallID string
	AgentID      string
	Name         string
	Input        json.RawMessage
	Subjects     []string

	// Operation is the zero value for a tool that has none.
	Operation protocol.Operation
	// Also are the further operations of a call that does several things. Each must be admitted.
	Also []protocol.Op
	// Answer marks the tool that hands in a structured answer, which every
	// frame admits.
	Answer bool
	// Command is the script of a shell call.
	Command string
	// Dir is the folder in which the call would run, or empty if it is not known.
	Dir string
	// Root, if it is set, is the git worktree that the call's agent has moved to. It
	// takes the workspace's place when the call's paths are judged.
	Root string
	// Paths are the files and folders that a file tool would reach.
	Paths []PathUse
	// OutputDir is where the vendor keeps this run's long tool output.
	OutputDir string
	// Objection says why the call would get around the decision. It is denied in
	// every mode, with this as the reason.
	Objection string
}

// A Site is where calls run, as a policy needs to know it.
type Site struct {
	Workspace   string
	Original    string   // the folder that Workspace is a copy of, if it is one
	Folders     []string // further ones that the work may change
	Ours        []string // files and folders of the controls, such as the record
	Env         []string // that of the agent's shell
	OperatorEnv []string
	// Visible are the folders of a sandboxed agent, and nil without a sandbox. A
	// finding reaches the model, so a policy must quote no file from elsewhere.
	Visible []string
	// Files are those of a confined agent as it sees them, rooted at /. With nil,
	// it sees this machine's.
	Files fs.ReadLinkFS
}

// A PathUse is an absolute path, neither cleaned nor resolved.
type PathUse struct {
	Path  string
	Write bool
}

// Resources are the names under which a policy can bind the call, from the narrowest.
func (c Call) Resources() []string {
	if o := c.Operation; o.Op == protocol.MCPCall {
		return []string{"mcp:" + o.Server + "/" + o.Tool, "mcp:" + o.Server, "tool:" + c.Name}
	}
	return []string{"tool:" + c.Name}
}

// Requested returns the call's tool.requested event.
func (c Call) Requested(seam protocol.Seam) (protocol.Event, *protocol.ToolRequested) {
	request := &protocol.ToolRequested{
		CallID: c.ID, Name: c.Name, Input: c.Input, Seam: seam,
		Operations: []protocol.Op{}, Subjects: append([]string{}, c.Subjects...),
	}
	if c.Operation.Op != "" {
		request.Operations = append(append(request.Operations, c.Operation.Op), c.Also...)
	}
	return c.Event(request), request
}

// Event attributes a payload to the agent that made the call.
func (c Call) Event(payload protocol.EventPayload) protocol.Event {
	return protocol.Event{ParentCallID: c.ParentCallID, AgentID: c.AgentID, Payload: payload}
}

// An Ending is how a conversation came to an end, and why.
type Ending struct {
	Reason protocol.CloseReason
	Detail string
	Cause  protocol.Cause // if it is empty, Reason says all that is known
}

// Why is the cause, or else what the reason implies. It is empty for no ending.
func (e *Ending) Why() protocol.Cause {
	switch {
	case e == nil:
		return ""
	case e.Cause != "":
		return e.Cause
	case e.Reason == protocol.Completed:
		return protocol.CauseCompleted
	case e.Reason == protocol.SteerHalt || e.Reason == protocol.Killed:
		return protocol.CauseStopped
	}
	return protocol.CauseError
}

// Evidence is what the vendor reported. Whatever it did not report is nil or
// empty, and an empty list that it did report is not nil.
type Evidence struct {
	Version       string
	Cwd           string
	DefaultStyle  *bool
	OutputStyle   string
	Tools         []string // less those of MCP servers
	Plugins       []string // folders, less the vendor's built-in plugins
	MCPServers    []string
	OtherSettings []string // the sources in effect beside ours

	Instructions []string // the instruction files that were loaded, under Stock

	// Tokens are those used so far, as [protocol.Tokens.Total] counts them, by subagents too.
	Tokens int64

	// Credentials are the forms that the vendor says it has. They are final
	// when every report that could name one has come.
	Credentials      []CredentialKind
	CredentialsFinal bool

	// Gates is OK when both are registered and no call got past them.
	Gates       protocol.Verdict
	GatesDetail string

	// Ending is how the last turn ended, or nil without a terminal record.
	Ending *Ending

	// Probes are the runner's to fill in.
	Probes Probes

	// SessionFile is where the vendor keeps the conversation.
	SessionFile Lookup
}
