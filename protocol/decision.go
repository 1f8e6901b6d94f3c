package protocol

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// A Decision answers one call.
type Decision struct {
	Kind   DecisionKind    `json:"decision"`
	Reason string          `json:"reason,omitempty"` // of a denial; the model reads it
	Input  json.RawMessage `json:"input,omitzero"`   // of a replacement
}

// A DecisionKind is one of the four answers.
type DecisionKind string

// The answers to a call.
const (
	Allowed   DecisionKind = "allow"
	Denied    DecisionKind = "deny"
	Replaced  DecisionKind = "replace"
	Abstained DecisionKind = "abstain"
)

// Allow lets a call run as it is.
func Allow() Decision { return Decision{Kind: Allowed} }

// Deny refuses a call. Write the reason for the model: what was refused, and
// what it can do instead.
func Deny(reason string) Decision { return Decision{Kind: Denied, Reason: reason} }

// Replace runs the same tool with another input, which the frame judges anew.
func Replace(input json.RawMessage) Decision { return Decision{Kind: Replaced, Input: input} }

// Abstain leaves a call to the frame, or to the default one.
func Abstain() Decision { return Decision{Kind: Abstained} }

func (d Decision) validate() error {
	switch d.Kind {
	case Allowed, Abstained:
		if d.Input != nil && string(d.Input) != "null" {
			return fmt.Errorf(`%s takes no "input"; to change a call, use replace`, d.Kind)
		}
	case Denied:
		if strings.TrimSpace(d.Reason) == "" {
			return errors.New(`deny needs a "reason", which the model reads`)
		}
	case Replaced:
		if input := jsontext.Value(d.Input); input.Kind() != '{' || !input.IsValid() {
			return errors.New(`replace needs an "input" object`)
		}
	default:
		return fmt.Errorf(`unknown decision %q; use {"decision":"allow"}, deny, replace or abstain`, d.Kind)
	}
	return nil
}

// A DecisionMode says who answers calls.
type DecisionMode string

// The decision modes.
const (
	DecideByFrame   DecisionMode = "frame"   // what the frame admits is allowed
	DecideByAsking  DecisionMode = "ask"     // the embedder answers; silence denies
	DecideByObserve DecisionMode = "observe" // every call is allowed and recorded
)

// A Decider is who made a decision.
type Decider string

// The deciders.
const (
	ByFrame    Decider = "frame"
	ByEmbedder Decider = "embedder"
	ByDeadline Decider = "deadline"
	ByAdapter  Decider = "adapter"
	ByObserve  Decider = "observe"
	ByPolicy   Decider = "policy"
	ByPerson   Decider = "person"
)

// A Seam is the place at which a call was held.
type Seam string

// The seams.
const (
	SeamHook           Seam = "hook"
	SeamControlRequest Seam = "control_request"
	SeamNone           Seam = "none"
)
