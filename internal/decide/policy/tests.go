package policy

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/yamldoc"
	"github.com/metaharness/metaharness/internal/decide/gate"
	"github.com/metaharness/metaharness/internal/vendors/mcpname"
	"github.com/metaharness/metaharness/protocol"
)

const maxTests = 10_000

// A test is a call, and the verdict that its file's author expects. Nothing is run.
type test struct {
	Shell string          `json:"shell,omitempty"`
	SQL   string          `json:"sql,omitempty"`
	Read  string          `json:"read,omitempty" jsonschema_description:"A path."`
	Write string          `json:"write,omitempty" jsonschema_description:"A path."`
	Fetch string          `json:"fetch,omitempty" jsonschema_description:"A URL."`
	Tool  string          `json:"tool,omitempty" jsonschema_description:"mcp:SERVER/TOOL, or the name of another tool."`
	Input json.RawMessage `json:"input,omitempty" jsonschema_description:"That tool's arguments."`

	Resource string  `json:"resource,omitempty"`
	Verdict  verdict `json:"verdict"`
	Code     string  `json:"code,omitempty" jsonschema_description:"A reason code that must be among the findings."`

	line int
}

func (f *file) readTests(n yamldoc.Node) {
	count := 0
	f.Tests = yamldoc.List(n, func(item yamldoc.Node) test {
		if count++; count > maxTests {
			item.Fail("a policy may have %d tests; take some out", maxTests)
		}
		return readTest(item)
	})
}

func readTest(n yamldoc.Node) test {
	t := test{line: n.Line()}
	n.Read("a test", yamldoc.Fields{
		"shell": yamldoc.Into(&t.Shell), "sql": yamldoc.Into(&t.SQL), "read": yamldoc.Into(&t.Read), "write": yamldoc.Into(&t.Write),
		"fetch": yamldoc.Into(&t.Fetch), "tool": yamldoc.Into(&t.Tool), "resource": yamldoc.Into(&t.Resource), "code": yamldoc.Into(&t.Code),
		"input":   func(n yamldoc.Node) { t.Input = n.JSON() },
		"verdict": func(n yamldoc.Node) { t.Verdict = readVerdict(n) },
	})
	switch {
	case len(t.subjects()) != 1 || t.Verdict == "":
		n.Fail("a test needs a verdict, and one of shell, sql, read, write, fetch and tool")
	case t.Input != nil && t.Tool == "":
		n.Fail("input goes with tool")
	case slices.Contains(guardedTools, "tool:"+t.Tool) || "tool:"+t.Tool == fetchTool:
		n.Fail("test %s with shell, read, write or fetch, in the place of tool", t.Tool)
	}
	return t
}

func (t test) subjects() []string {
	return slices.DeleteFunc([]string{t.Shell, t.SQL, t.Read, t.Write, t.Fetch, t.Tool}, func(s string) bool { return s == "" })
}

func (t test) call(dir, home string) gate.Call {
	call := gate.Call{Call: adapter.Call{Dir: dir, Name: t.Tool, Input: t.Input}, Resource: t.Resource, SQL: t.SQL}
	reach := func(name string, op protocol.Op, path string) {
		if rest, fromHome := strings.CutPrefix(path, "~/"); fromHome {
			path = filepath.Join(home, rest)
		} else if !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		call.Name, call.Operation.Op, call.Paths = name, op, []adapter.PathUse{{Path: path, Write: op == protocol.FileWrite}}
		call.Input = inputOf("file_path", path)
	}
	switch names, isMCP := strings.CutPrefix(t.Tool, "mcp:"); {
	case t.Shell != "":
		call.Name, call.Operation.Op, call.Command, call.Input = "Bash", protocol.Shell, t.Shell, inputOf("command", t.Shell)
	case t.Read != "":
		reach("Read", protocol.FileRead, t.Read)
	case t.Write != "":
		reach("Write", protocol.FileWrite, t.Write)
	case t.Fetch != "":
		call.Name, call.Operation.Op, call.Input = "WebFetch", protocol.WebRead, inputOf("url", t.Fetch)
	case isMCP || mcpname.Is(t.Tool):
		server, tool, _ := strings.Cut(names, "/")
		if !isMCP {
			server, tool = mcpname.Split(t.Tool)
		}
		call.Name, call.Operation = mcpname.Join(server, tool), protocol.Operation{Op: protocol.MCPCall, Server: server, Tool: tool}
	}
	return call
}

func inputOf(name, value string) json.RawMessage {
	input, _ := json.Marshal(map[string]string{name: value}) // text always has a JSON form
	return input
}

// RunTests judges each file's tests as if in dir, or for a repository's file in its own folder.
func (p *Policy) RunTests(environ []string, dir string) (count int, failures []Problem) {
	var done []string
	for i, f := range p.all() {
		if f.path != "" && slices.Contains(done, f.path) {
			continue
		}
		done = append(done, f.path)
		judge, at := p.asOf(i), cmp.Or(f.base, dir)
		for _, t := range f.Tests {
			count++
			findings := judge.Examine(t.call(at, adapter.Host{Env: environ}.Getenv("HOME")), Here(environ, at))
			if why := t.whyFailed(findings); why != "" {
				failures = append(failures, Problem{f.name, t.line, why})
			}
		}
	}
	if p.also != nil {
		more, failed := p.also.RunTests(environ, dir)
		count, failures = count+more, appendNew(failures, failed)
	}
	return count, failures
}

// asOf is the policy that the author of its i-th file had in mind. It lacks what tightens that
// file, and for a repository's, the user's own, so that its tests give each teammate one result.
func (p *Policy) asOf(i int) *Policy {
	if i == 0 || p.repository[i-1].base == "" {
		return &Policy{user: p.user, repository: p.repository[:i]}
	}
	f := p.repository[i-1]
	if f.isIncluded {
		return &Policy{user: *f}
	}
	return &Policy{repository: slices.DeleteFunc(slices.Clone(p.repository), func(other *file) bool {
		return other.base == "" || len(other.base) > len(f.base)
	})}
}

func (t test) whyFailed(findings protocol.Findings) string {
	got := string(findings.Verdict())
	if len(findings) > 0 {
		got += " (" + findings.Codes() + ")"
	}
	hasCode := t.Code == "" || slices.ContainsFunc(findings, func(f protocol.Finding) bool { return matches(t.Code, f.Code) })
	if findings.Verdict() == protocol.PolicyVerdict(t.Verdict) && hasCode {
		return ""
	}
	return fmt.Sprintf("the test of %q wants %s, and gets %s", t.subjects()[0], strings.TrimSpace(string(t.Verdict)+" "+t.Code), got)
}
