package protocol

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/base/text"
)

// An Op is what a tool call does, whatever the vendor calls the tool.
type Op string

// The neutral operations.
const (
	FileRead      Op = "file.read"
	FileWrite     Op = "file.write"
	FileEdit      Op = "file.edit"
	DirList       Op = "dir.list"
	Search        Op = "search"
	Shell         Op = "shell"
	WebRead       Op = "web.read"
	SkillLoad     Op = "skill.load"
	SubagentSpawn Op = "subagent.spawn"
	TaskTodo      Op = "task.todo"
	MCPCall       Op = "mcp.call"
)

// Ops lists every operation.
func Ops() []Op {
	return []Op{FileRead, FileWrite, FileEdit, DirList, Search, Shell, WebRead, SkillLoad, SubagentSpawn, TaskTodo, MCPCall}
}

// An Operation is an Op as a frame admits it. Only [MCPCall] has a server and
// a tool; an empty tool stands for all of the server's.
type Operation struct {
	Op     Op     `json:"op"`
	Server string `json:"server,omitempty"`
	Tool   string `json:"tool,omitempty"`
}

// DefaultOperations is what a run admits when it is given no frame.
func DefaultOperations() []Operation {
	return []Operation{{Op: DirList}, {Op: FileRead}, {Op: Search}, {Op: TaskTodo}}
}

// ParseOperation reads the form of --allow: "shell", "mcp.call:db" or
// "mcp.call:db/query".
func ParseOperation(s string) (Operation, error) {
	op, target, _ := strings.Cut(strings.TrimSpace(s), ":")
	server, tool, hasTool := strings.Cut(target, "/")
	if hasTool && tool == "" {
		return Operation{}, fmt.Errorf("%q names no tool; name one, or drop the slash to admit the whole server", s)
	}
	operation := Operation{Op(op), server, tool}
	return operation, operation.Validate()
}

// String returns the form that [ParseOperation] reads.
func (o Operation) String() string {
	switch {
	case o.Tool != "":
		return string(o.Op) + ":" + o.Server + "/" + o.Tool
	case o.Server != "":
		return string(o.Op) + ":" + o.Server
	}
	return string(o.Op)
}

// Admits reports whether o covers the operation of a call.
func (o Operation) Admits(call Operation) bool {
	return o.Op == call.Op && o.Server == call.Server && (o.Tool == "" || o.Tool == call.Tool)
}

// Validate reports what keeps a frame from admitting o.
func (o Operation) Validate() error {
	switch {
	case !slices.Contains(Ops(), o.Op):
		return fmt.Errorf("unknown operation %q; use one of %s", o.Op, text.List(Ops()))
	case o.Op == MCPCall && o.Server == "":
		return errors.New("mcp.call is admitted per server or tool; name one, as in mcp.call:db or mcp.call:db/query")
	case o.Op != MCPCall && o.Server+o.Tool != "":
		return fmt.Errorf("%s takes no server or tool; only mcp.call does", o.Op)
	}
	return nil
}

// MarshalJSON spells out the null tool of an mcp.call, as the digest needs.
func (o Operation) MarshalJSON() ([]byte, error) {
	if o.Op == MCPCall && o.Tool == "" {
		return append(appendMember([]byte(`{"op":"mcp.call"`), "server", o.Server), `,"tool":null}`...), nil
	}
	type plain Operation
	return marshal(plain(o))
}

func sortedOperations(operations []Operation) []Operation {
	return slices.Compact(slices.SortedFunc(slices.Values(operations), func(a, b Operation) int {
		return cmp.Or(cmp.Compare(a.Op, b.Op), cmp.Compare(a.Server, b.Server), cmp.Compare(a.Tool, b.Tool))
	}))
}
