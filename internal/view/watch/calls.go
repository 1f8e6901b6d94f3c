package watch

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/hermetic/runner"
	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/view/calltext"
	"github.com/metaharness/metaharness/protocol"
)

// operationOf is the call's operation as --allow spells it, or else its tool.
func operationOf(call *protocol.ToolRequested) string {
	if len(call.Operations) == 0 {
		return call.Name
	}
	return strings.Join(append([]string{strings.ReplaceAll(text.List(call.Operations), " ", "")}, calltext.Subjects(call, "mcp")...), ":")
}

// gist is the part of a call's input that says the most about it.
func (s *screen) gist(call *protocol.ToolRequested) string {
	var input calltext.Input
	if slices.Contains(call.Operations, protocol.MCPCall) || json.Unmarshal(call.Input, &input) != nil {
		return string(call.Input)
	}
	if files := calltext.Subjects(call, "file"); input.Command != "" && len(files) > 0 { // a patch
		return strings.ReplaceAll(strings.Join(files, " "), s.cwd+"/", "")
	}
	words := []string{input.Lead()}
	if files := calltext.Subjects(call, "file"); len(files) > 0 && files[0] != s.cwd {
		words = append(words, strings.TrimPrefix(files[0], s.cwd+"/"))
	}
	return cmp.Or(strings.TrimSpace(strings.Join(words, " ")), string(call.Input))
}

func contentText(content []byte) string {
	var words string
	if json.Unmarshal(content, &words, jsontext.AllowInvalidUTF8(true)) != nil {
		return string(content)
	}
	return words
}

func whyDenied(decided *protocol.ToolDecided) string {
	switch {
	case decided.DecidedBy == protocol.ByPerson:
		return "by " + oneLine(cmp.Or(decided.By, "you"))
	case decided.DecidedBy == protocol.ByPolicy:
		return "by the policy"
	case decided.DecidedBy == protocol.ByDeadline:
		return "no answer in time"
	case decided.By == runner.RuleOperation:
		return "not admitted"
	case decided.By == runner.RulePath:
		return "outside the workspace"
	case decided.By == runner.RuleProtected:
		return "a protected path"
	}
	return oneLine(decided.Decision.Reason)
}

// refusals gathers what would admit the calls that the frame denied.
type refusals struct {
	operations []string
	paths      []string
}

func (r *refusals) note(call *protocol.ToolRequested, decided *protocol.ToolDecided) {
	if decided.DecidedBy != protocol.ByFrame {
		return
	}
	if decided.By == runner.RuleOperation {
		name := operationOf(call)
		if len(call.Operations) == 0 {
			name = "tool:" + name
		}
		r.operations = appendNew(r.operations, name)
	}
	for _, file := range calltext.Subjects(call, "file") {
		if real, err := filepath.EvalSymlinks(file); err == nil {
			file = real
		}
		if !realpath.IsFolder(file) {
			file = filepath.Dir(file)
		}
		r.paths = appendNew(r.paths, file)
	}
}

func appendNew(list []string, item string) []string {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}
