package calltext

import (
	"strings"

	"github.com/metaharness/metaharness/internal/base/loosejson"
	"github.com/metaharness/metaharness/internal/base/shell"
	"github.com/metaharness/metaharness/internal/store/journal"
)

// A Member is one of an input's: a string as it reads, anything else as JSON.
type Member struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Members keeps an input's order and its repeated names. What is no modest object stays JSON.
func Members(input []byte) (members []Member) {
	const mostMembers, longestName = 32, 64
	decoder := loosejson.NewDecoder(input)
	open, err := decoder.ReadToken()
	plain := err == nil && open.Kind() == '{'
	for plain && decoder.PeekKind() != '}' {
		token, nameErr := decoder.ReadToken()
		name := token.String()
		value, valueErr := decoder.ReadValue()
		plain = nameErr == nil && valueErr == nil && len(name) <= longestName && len(members) < mostMembers
		members = append(members, Member{name, Readable(value)})
	}
	if !plain {
		return []Member{{"input", Indented(input)}}
	}
	return members
}

// MembersOf gives a call of any surface as members, whole.
func MembersOf(asked journal.Asked) []Member {
	switch {
	case asked.Input != nil:
		return Members(asked.Input)
	case asked.Command != "":
		return []Member{{"command", asked.Command}}
	case len(asked.Argv) > 0:
		return []Member{{"command", shell.Join(asked.Argv)}}
	case len(asked.Paths) > 0:
		return []Member{{"paths", strings.Join(asked.Paths, "\n")}}
	}
	return nil
}
