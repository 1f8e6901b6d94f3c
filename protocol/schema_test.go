package protocol

import (
	"bytes"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// validator is another implementation than the one that writes the schemas.
func validator(t *testing.T, name string) func([]byte) error {
	t.Helper()
	parse := func(data []byte) any {
		value, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
		if err != nil {
			t.Fatalf("%s: %v", data, err)
		}
		return value
	}
	document, err := Schema(name)
	if err != nil {
		t.Fatal(err)
	}
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource(name+".json", parse(document)); err != nil {
		t.Fatal(err)
	}
	schema, err := compiler.Compile(name + ".json")
	if err != nil {
		t.Fatal(err)
	}
	return func(data []byte) error { return schema.Validate(parse(data)) }
}

func TestSchemasAcceptWhatIsValid(t *testing.T) {
	valid := map[string][][]byte{
		"event":   sampleLines(t, "events-1.jsonl"),
		"command": sampleLines(t, "commands-1.jsonl"),
	}
	for _, name := range sampleFrames {
		valid["frame"] = append(valid["frame"], sample(t, name))
	}
	// These have nothing reported, and an unknown field.
	for _, payload := range []EventPayload{&SessionStarted{}, &SessionEnded{}, &ToolResult{}, &Usage{}, &RateLimit{}, &Opaque{}} {
		valid["event"] = append(valid["event"], edit(t, []byte(eventLine(t, Event{Seq: 1, Payload: payload})), `"run"`, `"later":1,"run"`))
	}
	for name, documents := range valid {
		validate := validator(t, name)
		for _, document := range documents {
			if err := validate(document); err != nil {
				t.Errorf("%s: %v", document, err)
			}
		}
	}
}

func TestSchemasRejectWhatIsNot(t *testing.T) {
	samples := map[string][][]byte{
		"event":   sampleLines(t, "events-1.jsonl"),
		"command": sampleLines(t, "commands-1.jsonl"),
		"frame":   {sample(t, "frame-1-artifact.json")},
	}
	for name, edits := range map[string][][2]string{
		"event": {
			{`event/1`, `event/2`},
			{`"seq":1,`, ``},
			{`"seq":1,`, `"seq":"1",`},
			{`"event":"warning"`, `"event":"forecast"`},
			{`"call_id":"t1","name"`, `"name"`},
			{`"operations":["shell"]`, `"operations":["sudo"]`},
			{`"decided_by":"embedder"`, `"decided_by":"luck"`},
			{`"decision_required":true`, `"decision_required":null`},
			{`"api_error_status":"401"`, `"api_error_status":401`},
			{`"code":"MALFORMED"`, `"code":"OOPS"`},
			{`"verdict":"ok"`, `"verdict":"fine"`},
		},
		"command": {
			{`command/1`, `event/1`},
			{`"id":"c1",`, ``},
			{`"command":"halt"`, `"command":"stop"`},
			{`{"decision":"allow"}`, `"allow"`},
			{`"decision":"abstain"`, `"decision":"maybe"`},
			{`,"text":"now the tests"`, ``},
			{`"node":`, `"deny":[],"node":`},
		},
		"frame": {
			{`frame/1`, `frame/2`},
			{`"node":`, `"deny": [], "node":`},
			{`"op": "search"`, `"op": "search", "path": "src"`},
			{`"op": "search"`, `"op": "sudo"`},
			{`"handoff": "artifact"`, `"handoff": "gift"`},
			{`"index": 2`, `"index": "2"`},
			{`"state": "audit",`, ``},
		},
	} {
		validate := validator(t, name)
		for _, change := range edits {
			document := samples[name][0]
			for _, other := range samples[name] {
				if bytes.Contains(other, []byte(change[0])) {
					document = other
				}
			}
			if validate(edit(t, document, change[0], change[1])) == nil {
				t.Errorf("the %s schema accepts %q in place of %q", name, change[1], change[0])
			}
		}
	}
}

func TestAnUnknownSchema(t *testing.T) {
	_, err := Schema("plan")
	wantError(t, err, "use event, command or frame")
}
