// Package calltext picks out what a person is shown of a call.
package calltext

import (
	"cmp"
	"strings"

	"github.com/metaharness/metaharness/protocol"
)

// Subjects are the names of a call's subjects of one kind, such as "file".
func Subjects(call *protocol.ToolRequested, kind string) (names []string) {
	for _, subject := range call.Subjects {
		if name, ok := strings.CutPrefix(subject, kind+":"); ok {
			names = append(names, name)
		}
	}
	return names
}

// Input is the members of a call's input that can stand for it.
type Input struct {
	Command string `json:"command"`
	Pattern string `json:"pattern"`
	URL     string `json:"url"`
	Skill   string `json:"skill"`
	Prompt  string `json:"prompt"`
}

// Lead is the one that says the most.
func (i Input) Lead() string { return cmp.Or(i.Command, i.Pattern, i.URL, i.Skill, i.Prompt) }
