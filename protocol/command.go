package protocol

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/internal/base/text"
)

// A Command steers a run. Each gets exactly one [CommandResult] with its ID.
type Command struct {
	ID      string
	Payload CommandPayload
}

// A CommandPayload is a pointer to one of this package's command types.
type CommandPayload interface {
	CommandName() string
	validate() error
}

var commandPayloads = []CommandPayload{
	&ToolDecide{}, &Interrupt{}, &Halt{}, &MessageInject{}, &Steer{}, &FrameSet{}, &PermissionSet{},
	&ToolAnswer{}, &Finish{},
}

// ToolDecide answers a held call.
type ToolDecide struct {
	CallID   string   `json:"call_id"`
	Decision Decision `json:"decision"`
	By       string   `json:"by,omitempty"` // the rule or approver, for the record
}

// Interrupt denies every held call and stops the turn.
type Interrupt struct {
	Reason string `json:"reason,omitempty"`
}

// Halt denies every held call and ends the run.
type Halt struct {
	Reason string `json:"reason,omitempty"`
}

// MessageInject starts the next turn of a session.
type MessageInject struct {
	Text string `json:"text"`
	// Images is a pointer so that the command stays comparable.
	Images *[]Image `json:"images,omitempty"`
}

// Steer joins the running turn at its next tool result, or else starts the
// next turn.
type Steer struct {
	Text   string   `json:"text"`
	Images *[]Image `json:"images,omitempty"`
}

// Finish ends a session after its queued turns, as the end of the input does, and leaves
// the input open for their decisions and answers.
type Finish struct{}

// FrameSet puts a sealed frame in force from the next turn of a session.
type FrameSet struct {
	Frame *Frame `json:"frame"`
}

// PermissionSet asks for one of the vendor's own permission modes.
type PermissionSet struct {
	Posture string `json:"posture"`
}

func (*ToolDecide) CommandName() string    { return "tool.decide" }
func (*Interrupt) CommandName() string     { return "interrupt" }
func (*Halt) CommandName() string          { return "halt" }
func (*MessageInject) CommandName() string { return "message.inject" }
func (*Steer) CommandName() string         { return "steer" }
func (*Finish) CommandName() string        { return "finish" }
func (*FrameSet) CommandName() string      { return "frame.set" }
func (*PermissionSet) CommandName() string { return "permission.set" }

func (c *ToolDecide) validate() error {
	if err := required("call_id", c.CallID); err != nil {
		return err
	}
	return c.Decision.validate()
}
func (*Interrupt) validate() error       { return nil }
func (*Finish) validate() error          { return nil }
func (*Halt) validate() error            { return nil }
func (c *PermissionSet) validate() error { return required("posture", c.Posture) }
func (c *MessageInject) validate() error {
	return cmp.Or(required("text", c.Text), validateImages(c.Images))
}

func (c *Steer) validate() error {
	return cmp.Or(required("text", c.Text), validateImages(c.Images))
}

func (c *FrameSet) validate() error {
	if c.Frame == nil {
		return required("frame", "")
	}
	return c.Frame.Verify()
}

func required(key, value string) error {
	if strings.TrimSpace(value) == "" {
		return fmt.Errorf("%q is missing or blank", key)
	}
	return nil
}

// Validate reports what makes the command malformed.
func (c Command) Validate() error {
	if c.Payload == nil {
		return errors.New("the command has no payload")
	}
	if err := required("id", c.ID); err != nil {
		return err
	}
	if err := c.Payload.validate(); err != nil {
		return fmt.Errorf("%s: %w", c.Payload.CommandName(), err)
	}
	return nil
}

type commandEnvelope struct {
	Format  string `json:"format"`
	ID      string `json:"id"`
	Command string `json:"command"`
}

// ParseCommand reads one line strictly: a repeated key is an error, since two
// readers could disagree about it. On an error the Command still carries the
// line's id if that was readable.
func ParseCommand(line []byte) (Command, error) {
	line = text.TrimBOM(line)
	var head commandEnvelope
	if err := json.Unmarshal(line, &head); err != nil {
		return Command{ID: salvageID(line)}, text.ExplainJSON(line, err)
	}
	cmd := Command{ID: head.ID}
	if head.Format != CommandFormat {
		return cmd, fmt.Errorf(`"format" is %q; want %q`, text.Line(head.Format, 80), CommandFormat)
	}
	payload, ok := newPayload(commandPayloads, CommandPayload.CommandName, head.Command)
	if !ok {
		var names []string
		for _, known := range commandPayloads {
			names = append(names, known.CommandName())
		}
		return cmd, fmt.Errorf("unknown command %q; use one of %s", text.Line(head.Command, 80), text.List(names))
	}
	if err := json.Unmarshal(line, payload); err != nil {
		if frame, ok := errors.AsType[frameError](err); ok {
			return cmd, fmt.Errorf("%s: %w", head.Command, frame)
		}
		return cmd, fmt.Errorf("%s: %w", head.Command, text.ExplainJSON(line, err))
	}
	cmd.Payload = payload
	return cmd, cmd.Validate()
}

// salvageID finds the id of a line that is broken further on.
func salvageID(line []byte) string {
	decoder := jsontext.NewDecoder(strings.NewReader(string(line)), wireOptions)
	for {
		token, err := decoder.ReadToken()
		if err != nil {
			return ""
		}
		if _, index := decoder.StackIndex(decoder.StackDepth()); index%2 == 0 && token.Kind() == '"' &&
			decoder.StackDepth() == 1 && decoder.StackPointer() == "/id" {
			return token.String()
		}
	}
}

// MarshalJSON returns the command's line.
func (c Command) MarshalJSON() ([]byte, error) {
	if c.Payload == nil {
		return nil, errors.New("the command has no payload")
	}
	line := []byte(`{"format":"` + CommandFormat + `"`)
	line = appendMember(appendMember(line, "id", c.ID), "command", c.Payload.CommandName())
	return appendFlat(line, c.Payload)
}

// UnmarshalJSON is [ParseCommand].
func (c *Command) UnmarshalJSON(line []byte) (err error) {
	*c, err = ParseCommand(line)
	return err
}
