package model

import (
	"net/http"
	"strings"
	"testing"
)

func TestAStrictSchemaMustBeClosedAndFullyRequired(t *testing.T) {
	server, err := Serve(&Script{Turns: []Turn{{Text: "ok"}}}, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	const closed = `"type":"object","additionalProperties":false`
	for format, want := range map[string]int{
		`"strict":true,"schema":{` + closed + `,"properties":{"a":{"type":"string"}},"required":["a"]}`: http.StatusOK,
		`"strict":true,"schema":{` + closed + `,"properties":{"a":{"type":"string"}}}`:                  http.StatusBadRequest,
		`"strict":true,"schema":{` + closed + `,"properties":{"a":{"type":"object"}},"required":["a"]}`: http.StatusBadRequest,
		`"strict":true,"schema":{"type":"string"}`:                                                      http.StatusBadRequest,
		`"strict":false,"schema":{"type":"object"}`:                                                     http.StatusOK,
	} {
		body := strings.NewReader(`{"text":{"format":{` + format + `}}}`)
		response, err := http.Post(server.URL+"/v1/responses", "application/json", body)
		if err != nil {
			t.Fatal(err)
		}
		response.Body.Close()
		if response.StatusCode != want {
			t.Errorf("%s: status %d, want %d", format, response.StatusCode, want)
		}
	}
}
