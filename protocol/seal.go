package protocol

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/internal/base/text"
)

// plainFrame is a Frame without its methods.
type plainFrame Frame

// A frameError is already written for the frame's author.
type frameError struct{ error }

// LoadFrame reads a sealed frame. It checks the tag, the shape and then the
// digest, and never reseals.
func LoadFrame(data []byte) (*Frame, error) {
	frame, err := decodeFrame(data)
	if err != nil {
		return nil, err
	}
	if err := frame.Verify(); err != nil {
		return nil, err
	}
	return frame, nil
}

// SealFrame reads a frame, sealed or not, and returns it sealed.
func SealFrame(data []byte) (*Frame, error) {
	frame, err := decodeFrame(data)
	if err != nil {
		return nil, err
	}
	if err := frame.Seal(); err != nil {
		return nil, err
	}
	return frame, nil
}

// Seal checks the frame's shape, puts it in normal form and sets its digest.
func (f *Frame) Seal() (err error) {
	f.Format = cmp.Or(f.Format, FrameFormat)
	*f = Frame(f.normal())
	if err := cmp.Or(f.checkShape(), f.CheckItems()); err != nil {
		return err
	}
	f.Digest, err = f.digest()
	return err
}

// CheckItems names the items that would tell the model nothing. [Frame.Seal] refuses
// them. [Frame.Verify] does not, since an earlier release sealed such frames.
func (f *Frame) CheckItems() error {
	demand := func(d Demand) string { return d.Text }
	blank := slices.Concat(
		blankItems("prior.%d.text", f.Prior, func(p Prior) string { return p.Text }),
		blankItems("obligations.%d.text", f.Obligations, demand),
		blankItems("reaching.%d.text", f.Reaching, demand),
		blankItems("next.%d.id", f.Next, func(n Node) string { return n.ID }),
	)
	if f.Entities != nil {
		member := func(name string) string { return name }
		blank = append(blank, blankItems("entities.members.%d", f.Entities.Members, member)...)
	}
	if len(blank) == 0 {
		return nil
	}
	return fmt.Errorf("the frame has no text in %s; fill it in or remove the item", text.Line(text.List(blank), 500))
}

func blankItems[T any](key string, items []T, words func(T) string) (keys []string) {
	for i, item := range items {
		if strings.TrimSpace(words(item)) == "" {
			keys = append(keys, strconv.Quote(fmt.Sprintf(key, i)))
		}
	}
	return keys
}

// Verify checks the frame's tag, shape and digest.
func (f *Frame) Verify() error {
	normal := Frame(f.normal())
	if err := normal.checkShape(); err != nil {
		return err
	}
	if f.Digest == "" {
		return errors.New("the frame has no digest; seal it with `metaharness frame seal FILE`")
	}
	digest, err := f.digest()
	if err == nil && digest != f.Digest {
		err = errors.New("the frame's digest does not match: it was edited after it was sealed; if the edit is meant, seal it again with `metaharness frame seal FILE`")
	}
	return err
}

// MarshalJSON writes the frame in normal form, with its keys sorted.
func (f Frame) MarshalJSON() ([]byte, error) { return sortedJSON(f.normal()) }

// UnmarshalJSON refuses unknown keys, which may be restrictions that would go
// unenforced. It leaves the digest to [Frame.Verify].
func (f *Frame) UnmarshalJSON(data []byte) error {
	frame, err := decodeFrame(data)
	if err != nil {
		return frameError{err}
	}
	*f = *frame
	return nil
}

func decodeFrame(data []byte) (*Frame, error) {
	data, err := text.Decode(data)
	if err != nil {
		return nil, err
	}
	var tag struct {
		Format string `json:"format"`
	}
	if err := json.Unmarshal(data, &tag); err != nil {
		return nil, text.ExplainJSON(data, err)
	}
	if tag.Format != "" && tag.Format != FrameFormat {
		return nil, wrongFormat(tag.Format)
	}
	var frame plainFrame
	if err := json.Unmarshal(data, &frame, json.RejectUnknownMembers(true)); err != nil {
		return nil, fmt.Errorf("%w; `metaharness schema frame` shows the shape", text.ExplainJSON(data, err))
	}
	return (*Frame)(&frame), nil
}

func wrongFormat(format string) error {
	return fmt.Errorf(`the frame's "format" is %q; this release reads %q, which `+"`metaharness frame seal FILE`"+` writes`, text.Line(format, 80), FrameFormat)
}

func (f *Frame) normal() plainFrame {
	normal := plainFrame(*f)
	normal.Operations = sortedOperations(f.Operations)
	normal.Handoff.Handoff = cmp.Or(f.Handoff.Handoff, "none")
	if string(f.Handoff.Schema) == "null" {
		normal.Handoff.Schema = nil
	}
	return normal
}

func (f *Frame) checkShape() error {
	if f.Format != FrameFormat {
		return wrongFormat(f.Format)
	}
	problems := []error{
		required("workflow.id", f.Workflow.ID), required("workflow.version", f.Workflow.Version),
		required("node.id", f.Node.ID), required("step.workflow", f.Step.Workflow), required("step.state", f.Step.State),
		f.Handoff.checkShape(),
	}
	if f.Step.Index < 0 || f.Step.Attempt < 0 {
		problems = append(problems, errors.New(`"step.index" and "step.attempt" can't be negative`))
	}
	for _, operation := range f.Operations {
		problems = append(problems, operation.Validate())
	}
	if err := cmp.Or(problems...); err != nil {
		return fmt.Errorf("%w; `metaharness schema frame` shows the shape", err)
	}
	return nil
}

func (h Handoff) checkShape() error {
	named, typed := h.Name+h.Kind != "", h.Schema != nil
	switch h.Handoff {
	case "none":
		if named || typed {
			return errors.New(`the handoff "none" takes no other key`)
		}
	case "artifact":
		if h.Name == "" || typed {
			return errors.New(`the handoff "artifact" takes a "name" and a "kind"`)
		}
	case "structured_answer":
		if named || jsontext.Value(h.Schema).Kind() != '{' {
			return errors.New(`the handoff "structured_answer" takes a "schema" object`)
		}
	default:
		return fmt.Errorf("unknown handoff %q; use none, artifact or structured_answer", h.Handoff)
	}
	return nil
}

func (f *Frame) digest() (string, error) {
	// The outer fields hide the two that the digest leaves out.
	body, err := sortedJSON(struct {
		plainFrame
		Format *string `json:"format,omitzero"`
		Digest *string `json:"digest,omitzero"`
	}{plainFrame: f.normal()})
	sum := sha256.Sum256(body)
	return hex.EncodeToString(sum[:]), err
}

// sortedJSON is compact, with empty lists as [] and only the escapes that JSON
// requires.
func sortedJSON(v any) ([]byte, error) {
	data, err := json.Marshal(v)
	if err != nil {
		return nil, err
	}
	value := jsontext.Value(data)
	err = value.Format(jsontext.ReorderRawObjects(true))
	return value, err
}
