package model

import (
	"bytes"
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

type responsesRequest struct {
	Input []struct {
		Type    string `json:"type"`
		Role    string `json:"role"`
		Content []struct {
			Text      string `json:"text"`
			Encrypted string `json:"encrypted_content"`
		} `json:"content"`
	} `json:"input"`
	Text struct {
		Format struct {
			Strict bool           `json:"strict"`
			Schema jsontext.Value `json:"schema"`
		} `json:"format"`
	} `json:"text"`
}

func readResponsesRequest(header http.Header, body []byte) exchange {
	thread := header.Get("Thread-Id")
	e := exchange{
		session: cmp.Or(header.Get("Session-Id"), thread), responses: true,
		probe:        strings.Contains(header.Get("X-Codex-Turn-Metadata"), `"request_kind":"compaction"`),
		collaborates: bytes.Contains(body, []byte(`"name":"collaboration"`)),
	}
	var request responsesRequest
	_ = json.Unmarshal(body, &request, lenient) // a request of another shape still gets its reply
	if header.Get("X-Codex-Parent-Thread-Id") != "" {
		e.agent, e.opening = thread, request.task()
	}
	if format := request.Text.Format; format.Strict {
		if fault := strictFault(format.Schema, true); fault != "" {
			e.invalid = &Error{http.StatusBadRequest, "Invalid schema for response_format: " + fault, "invalid_json_schema"}
		}
	}
	return e
}

// task is a subagent's last message. Those before it may be its parent's.
func (r responsesRequest) task() (words string) {
	for _, item := range r.Input {
		if item.Type != "agent_message" && item.Role != "user" {
			continue
		}
		words = ""
		for _, part := range item.Content {
			words += part.Text + part.Encrypted
		}
	}
	return words
}

// strictFault says why the API is documented to refuse a strict schema, if it is. It is
// written apart from the adapter's check, so that each checks the other.
func strictFault(data jsontext.Value, root bool) string {
	var schema struct {
		Type        jsontext.Value            `json:"type"`
		Properties  map[string]jsontext.Value `json:"properties"`
		Required    []string                  `json:"required"`
		Additional  jsontext.Value            `json:"additionalProperties"`
		Items       jsontext.Value            `json:"items"`
		AnyOf       []jsontext.Value          `json:"anyOf"`
		Defs        map[string]jsontext.Value `json:"$defs"`
		Definitions map[string]jsontext.Value `json:"definitions"`
		Others      map[string]jsontext.Value `json:",embed"`
	}
	switch {
	case json.Unmarshal(data, &schema, lenient) != nil:
		return "a schema must be an object"
	case root && (string(schema.Type) != `"object"` || schema.AnyOf != nil):
		return "the root must be of the type object"
	case bytes.Contains(schema.Type, []byte("object")) && string(schema.Additional) != "false":
		return "additionalProperties must be false in every object"
	}
	for keyword := range strings.FieldsSeq("allOf oneOf not if then else dependentRequired dependentSchemas") {
		if schema.Others[keyword] != nil {
			return keyword + " is not permitted"
		}
	}
	for _, name := range slices.Sorted(maps.Keys(schema.Properties)) {
		if !slices.Contains(schema.Required, name) {
			return "required must list every property, and lacks " + name
		}
	}
	parts := schema.AnyOf
	if schema.Items != nil {
		parts = append(parts, schema.Items)
	}
	for _, named := range []map[string]jsontext.Value{schema.Properties, schema.Defs, schema.Definitions} {
		parts = slices.AppendSeq(parts, maps.Values(named))
	}
	for _, part := range parts {
		if fault := strictFault(part, false); fault != "" {
			return fault
		}
	}
	return ""
}
