// Package model is a scripted model on loopback. It speaks Anthropic's
// Messages API and OpenAI's Responses API, so a real vendor binary can be driven with no network, no
// credential and no cost. It shows what the vendor does with a reply, and
// nothing about what a real model would reply.
package model

import (
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/metaharness/metaharness/internal/base/textfile"
	"github.com/metaharness/metaharness/protocol"
)

// Format tags a script. A bare list of turns is one of this version.
const Format = "metaharness.script/1"

// A Script is what the model replies, in order.
type Script struct {
	Turns []Turn
	// Files are for the working folder of a run that was given none.
	Files map[string]string
}

// A Turn is the reply to one request. Past the last turn the model says that
// the script has ended, unless that turn is a failure, which then goes on.
type Turn struct {
	Thinking string
	Text     string
	Calls    []Call // several are made in parallel

	// Stop is why the reply ends, if not by itself: "refusal" or "max_tokens".
	Stop string

	Error *Error        // in place of a reply
	Cut   bool          // the connection drops inside the first block
	Delay time.Duration // before the reply
	// Repeat gives this reply to so many requests in a row, with {n} in a
	// call's input counting them from 1.
	Repeat int
}

// A Call is a tool call, as a neutral operation or in the vendor's own terms.
type Call struct {
	Op protocol.Op

	Path     string // file.read, file.write, file.edit, dir.list, search
	Content  string // file.write
	Old, New string // file.edit
	Pattern  string // dir.list, search
	Command  string // shell
	URL      string // web.read
	Prompt   string // web.read, subagent.spawn
	Skill    string // skill.load
	Todos    []string
	Server   string // mcp.call

	// Tool is the vendor's tool when there is no Op, and the server's for an
	// mcp.call. Input is its input, or more fields for an operation's.
	Tool  string
	Input json.RawMessage

	// Turns are the replies to the subagent that this call starts.
	Turns []Turn
}

// An Error is an HTTP error of the API.
type Error struct {
	Status  int
	Message string
	Code    string // the Responses API's, such as "context_length_exceeded"
}

//go:embed demo.yaml
var demo []byte

// Load reads a script file. The name "demo" is the built-in script, which reads
// a file and then asks for a shell.
func Load(name string) (*Script, error) {
	if name == "demo" {
		return Parse(demo)
	}
	data, err := textfile.Read(name)
	if err != nil {
		return nil, errors.New(err.Error() + `, or use the built-in "demo"`)
	}
	script, err := Parse(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return script, nil
}
