package codex

import "testing"

func TestOnlyClosedAndFullyRequiredSchemasAreSentAsStrict(t *testing.T) {
	holding := func(property string) string {
		return `{"type":"object","properties":{"a":` + property + `},"required":["a"],"additionalProperties":false}`
	}
	for schema, want := range map[string]bool{
		holding(`{"type":"string","enum":["x"]}`):                                             true,
		holding(`{"type":"array","items":` + holding(`{"type":"number"}`) + `}`):              true,
		holding(`{"anyOf":[{"$ref":"#"},{"type":"null"}]}`):                                   true,
		holding(`{"type":"array","items":{"type":"object"}}`):                                 false,
		holding(`{"type":["object","null"],"properties":{}}`):                                 false,
		holding(`{"oneOf":[{"type":"string"}]}`):                                              false,
		holding(`{}`):                                                                         false,
		holding(`true`):                                                                       false,
		`{"type":"object","properties":{"a":{"type":"string"}},"additionalProperties":false}`: false,
		`{"type":"array","items":{"type":"string"}}`:                                          false,
	} {
		if isStrict([]byte(schema)) != want {
			t.Errorf("%s: want %t", schema, want)
		}
	}
}

func TestAnswersAreHeldToTheSchema(t *testing.T) {
	const schema = `{"$schema":"http://json-schema.org/draft-07/schema#","required":["n"],"properties":{"n":{"type":"integer"}}}`
	for answer, want := range map[string]string{
		`{"n": 9007199254740993}`: `{"n":9007199254740993}`, "```json\n{\"n\":1}\n```\n": `{"n":1}`,
		`{"other":1}`: "", `{"n":1.5}`: "", `{"n":"a","n":1}`: "", `Here: {"n":1}`: "", "": "",
	} {
		if got, err := structured([]byte(schema), answer); string(got) != want || (err == nil) != (want != "") {
			t.Errorf("%q gave %s, %v", answer, got, err)
		}
	}
}
