package protocol

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/invopop/jsonschema"
)

// Schema returns the JSON Schema of "event", "command" or "frame", generated
// from this package's types.
func Schema(name string) ([]byte, error) {
	var schema *jsonschema.Schema
	switch name {
	case "event":
		schema = unionSchema(EventFormat, "event", eventEnvelope{}, eventPayloads, EventPayload.EventName)
	case "command":
		schema = unionSchema(CommandFormat, "command", commandEnvelope{}, commandPayloads, CommandPayload.CommandName)
	case "frame":
		schema = reflectSchema(Frame{})
		schema.Title = FrameFormat
	default:
		return nil, fmt.Errorf("unknown schema %q; use event, command or frame", name)
	}
	schema.Version = jsonschema.Version
	return json.MarshalIndent(schema, "", "  ")
}

// unionSchema describes flat lines: an envelope whose key names the payload.
func unionSchema[P any](format, key string, envelope any, payloads []P, nameOf func(P) string) *jsonschema.Schema {
	union := &jsonschema.Schema{Title: format}
	for _, payload := range payloads {
		line, body := reflectSchema(envelope), reflectSchema(payload)
		line.Title = nameOf(payload)
		line.Properties.Value("format").Const = format
		line.Properties.Value(key).Const = line.Title
		for name, property := range body.Properties.FromOldest() {
			line.Properties.Set(name, property)
		}
		line.Required = append(line.Required, body.Required...)
		union.OneOf = append(union.OneOf, line)
	}
	return union
}

func reflectSchema(v any) *jsonschema.Schema {
	reflector := jsonschema.Reflector{Anonymous: true, DoNotReference: true, AllowAdditionalProperties: true, Mapper: enumSchema}
	schema := reflector.Reflect(v)
	schema.Version = ""
	refine(schema, reflect.TypeOf(v), false)
	return schema
}

func enumSchema(t reflect.Type) *jsonschema.Schema {
	for _, values := range []any{
		Ops(),
		PolicyVerdicts(),
		[]DecisionKind{Allowed, Denied, Replaced, Abstained},
		[]DecisionMode{DecideByFrame, DecideByAsking, DecideByObserve},
		[]Decider{ByFrame, ByEmbedder, ByDeadline, ByAdapter, ByObserve, ByPolicy, ByPerson},
		[]Seam{SeamHook, SeamControlRequest, SeamNone},
		[]HermeticMode{HermeticOff, HermeticOn, HermeticStrict},
		[]Verdict{OK, Gap, Unknown},
		[]CloseReason{Completed, Budget, Killed, Errored, SteerHalt},
		[]Landing{ThisTurn, NextTurn},
		[]RefusalCode{Malformed, UnsupportedControl, UnknownCall, TooLate, Shadowed},
	} {
		if list := reflect.ValueOf(values); list.Type().Elem() == t {
			schema := &jsonschema.Schema{Type: "string", Title: t.Name()}
			for _, value := range list.Seq2() {
				schema.Enum = append(schema.Enum, value.Interface())
			}
			return schema
		}
	}
	return nil
}

// refine adds what the reflector leaves out: whatever can be nil can be null, unless its
// tag says never, and a frame has no unknown keys but may leave out its optional ones.
func refine(schema *jsonschema.Schema, t reflect.Type, inFrame bool) {
	switch t.Kind() {
	case reflect.Pointer:
		refine(schema, t.Elem(), inFrame)
	case reflect.Slice:
		if schema.Items != nil {
			refine(schema.Items, t.Elem(), inFrame)
		}
	case reflect.Map:
		if schema.AdditionalProperties != nil {
			refine(schema.AdditionalProperties, t.Elem(), inFrame)
		}
	case reflect.Struct:
		schema.Title = t.Name() // the clients' types are named by it
		if t == reflect.TypeFor[Frame]() {
			inFrame = true
			schema.Properties.Value("format").Const = FrameFormat
		}
		if inFrame {
			schema.AdditionalProperties = jsonschema.FalseSchema
		}
		for _, field := range reflect.VisibleFields(t) {
			if !field.Anonymous {
				refineField(schema, field, inFrame)
			}
		}
	}
}

func refineField(object *jsonschema.Schema, field reflect.StructField, inFrame bool) {
	name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
	property := object.Properties.Value(name)
	refine(property, field.Type, inFrame)
	nilable := slices.Contains([]reflect.Kind{reflect.Pointer, reflect.Slice, reflect.Map}, field.Type.Kind())
	if options != "" || inFrame && (nilable || field.Type == reflect.TypeFor[Handoff]()) {
		object.Required = slices.DeleteFunc(object.Required, func(key string) bool { return key == name })
	}
	if (nilable || options != "") && property.Type != "" && field.Tag.Get("null") != "never" {
		object.Properties.Set(name, &jsonschema.Schema{AnyOf: []*jsonschema.Schema{property, {Type: "null"}}})
	}
}
