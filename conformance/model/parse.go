package model

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/base/yamldoc"
	"github.com/metaharness/metaharness/protocol"
)

// Parse reads a script in YAML or JSON.
func Parse(data []byte) (*Script, error) {
	root, err := yamldoc.Parse(data)
	if err != nil {
		return nil, err
	}
	script := &Script{Files: map[string]string{}}
	if root.IsMap() {
		root.Read("a script", yamldoc.Fields{
			"format": func(n yamldoc.Node) {
				if n.String() != Format {
					n.Fail("the format is %q, and this release reads %q", n.String(), Format)
				}
			},
			"turns": func(n yamldoc.Node) { script.Turns = yamldoc.List(n, readTurn) },
			"files": func(n yamldoc.Node) {
				n.Each(func(name, content yamldoc.Node) {
					if !filepath.IsLocal(name.String()) {
						name.Fail("a file's path must lie within the working folder")
					}
					script.Files[filepath.Clean(name.String())] = content.String()
				})
			},
		})
	} else if root.IsList() {
		script.Turns = yamldoc.List(root, readTurn)
	}
	if len(script.Turns) == 0 {
		root.Fail("the script has no turns; write a list such as `- text: hello`")
	}
	if err := root.Err(); err != nil {
		return nil, err
	}
	return script, nil
}

func readTurn(n yamldoc.Node) (t Turn) {
	if !n.IsMap() {
		n.Fail("a turn has keys, as in `- text: hello` or `- call: {op: shell, command: ls}`")
	}
	n.Read("a turn", yamldoc.Fields{
		"text":     yamldoc.Into(&t.Text),
		"thinking": yamldoc.Into(&t.Thinking),
		"call":     func(n yamldoc.Node) { t.Calls = append(t.Calls, readCall(n)) },
		"calls":    func(n yamldoc.Node) { t.Calls = append(t.Calls, yamldoc.List(n, readCall)...) },
		"error":    func(n yamldoc.Node) { t.Error = readError(n) },
		"stop": func(n yamldoc.Node) {
			if t.Stop = n.String(); t.Stop != "refusal" && t.Stop != "max_tokens" {
				n.Fail("unknown stop %q; use refusal or max_tokens", t.Stop)
			}
		},
		"cut":    func(n yamldoc.Node) { t.Cut = n.Bool() },
		"delay":  func(n yamldoc.Node) { t.Delay = n.Duration() },
		"repeat": func(n yamldoc.Node) { t.Repeat = n.Int(1, 1_000_000) },
	})
	switch replies := t.Text != "" || len(t.Calls) > 0 || t.Stop != ""; {
	case t.Error != nil && (replies || t.Cut || t.Thinking != ""):
		n.Fail("an error takes the place of a reply; give it a turn of its own")
	case t.Error == nil && !replies && !t.Cut:
		n.Fail("a turn needs a text, a call, calls, an error or cut")
	}
	return t
}

func readError(n yamldoc.Node) *Error {
	e := &Error{}
	status := func(n yamldoc.Node) { e.Status = n.Int(400, 599) }
	if !n.IsMap() {
		status(n)
		return e
	}
	n.Read("an error", yamldoc.Fields{"status": status, "message": yamldoc.Into(&e.Message), "code": yamldoc.Into(&e.Code)})
	if e.Status == 0 {
		n.Fail("an error needs a status, such as 529")
	}
	return e
}

// callKeys are the keys that each operation needs, and those that it may have.
var callKeys = map[protocol.Op]struct{ needs, may string }{
	protocol.FileRead:      {"path", ""},
	protocol.FileWrite:     {"path content", ""},
	protocol.FileEdit:      {"path old new", ""},
	protocol.DirList:       {"", "path pattern"},
	protocol.Search:        {"pattern", "path"},
	protocol.Shell:         {"command", ""},
	protocol.WebRead:       {"url", "prompt"},
	protocol.SkillLoad:     {"skill", ""},
	protocol.SubagentSpawn: {"prompt", "turns"},
	protocol.TaskTodo:      {"todos", ""},
	protocol.MCPCall:       {"server tool", ""},
	"":                     {"tool", "turns prompt"},
}

func readCall(n yamldoc.Node) (c Call) {
	n.Read("a call", yamldoc.Fields{
		"op":   func(n yamldoc.Node) { c.Op = protocol.Op(n.String()) },
		"path": yamldoc.Into(&c.Path), "content": yamldoc.Into(&c.Content),
		"old": yamldoc.Into(&c.Old), "new": yamldoc.Into(&c.New),
		"pattern": yamldoc.Into(&c.Pattern), "command": yamldoc.Into(&c.Command),
		"url": yamldoc.Into(&c.URL), "prompt": yamldoc.Into(&c.Prompt), "skill": yamldoc.Into(&c.Skill),
		"server": yamldoc.Into(&c.Server), "tool": yamldoc.Into(&c.Tool),
		"todos": func(n yamldoc.Node) { c.Todos = yamldoc.List(n, yamldoc.Node.String) },
		"turns": func(n yamldoc.Node) { c.Turns = yamldoc.List(n, readTurn) },
		"input": func(n yamldoc.Node) {
			if c.Input = n.JSON(); !n.IsMap() && c.Input[0] != '"' {
				n.Fail("a call's input has keys and values, or is the text for a tool such as apply_patch")
			}
		},
	})
	keys, known := callKeys[c.Op]
	if !known || c.Op == "" && c.Tool == "" {
		n.Fail("a call needs an op (%s), or the vendor's tool and its input", text.List(protocol.Ops()))
	}
	needs := strings.Fields(keys.needs)
	takes := slices.Concat(needs, strings.Fields(keys.may), []string{"op", "input"})
	n.Each(func(key, _ yamldoc.Node) {
		if !slices.Contains(takes, key.String()) {
			key.Fail("this call takes no %q; it takes %s", key.String(), text.List(takes))
		}
		needs = slices.DeleteFunc(needs, func(name string) bool { return name == key.String() })
	})
	if len(needs) > 0 {
		n.Fail("a %s call needs %s", c.Op, text.List(needs))
	}
	return c
}
