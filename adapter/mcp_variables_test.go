package adapter_test

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	"github.com/metaharness/metaharness/adapter"
)

func fill(server string) (adapter.FilledMCP, error) {
	config := adapter.Document{Path: "mcp.json", Content: []byte(`{"mcpServers":{"db":` + server + `}}`)}
	return adapter.FillMCPConfigs(
		adapter.Spec{MCPConfigs: []adapter.Document{config}, Env: []string{"PORT=2", "PAT"}},
		adapter.Host{Env: []string{"HOME=/home/operator", "PORT=1", `PAT=a"b`, "EMPTY=", "NESTED=${PAT}", "RAW=\xff"}})
}

func TestMCPVariablesAreFilledIn(t *testing.T) {
	for written, want := range map[string]string{
		`{"command":"${HOME}/x", "args":["${PORT}:${NONE:-a b}", "${EMPTY:-e}${EMPTY}", "$PORT"]}`:     `{"command":"/home/operator/x", "args":["2:a b", "e", "$PORT"]}`,
		`{"type":"http","url":"http://h:${PORT}","headers":{"${PORT}":"\u0024{PAT}"},"own":"${PORT}"}`: `{"type":"http","url":"http://h:2","headers":{"${PORT}":"a\"b"},"own":"${PORT}"}`,
		`{"command":"sh","args":["-c","x ${OWN}"],"env":{"OWN":"${NONE:-}"}}`:                          `{"command":"sh","args":["-c","x ${OWN}"],"env":{"OWN":""}}`,
	} {
		filled, err := fill(written)
		if err := cmp.Or(err, filled.Unset); err != nil {
			t.Fatal(err)
		}
		if got := string(filled.Configs[0].Content); got != `{"mcpServers":{"db":`+want+`}}` {
			t.Errorf("%s became %s", written, got)
		}
	}
}

func TestMCPVariablesThatCannotBeFilledInAreNamed(t *testing.T) {
	for written, want := range map[string]string{
		`{"command":"x","env":{"A":"${NONE}"}}`: `the server "db" uses ${NONE}, which is not set`,
		`{"command":"${NESTED}"}`:               "the value of NESTED",
		`{"command":"${RAW}"}`:                  "not UTF-8",
		`{"command":"${EMPTY}"}`:                "once its variables are filled in",
	} {
		filled, err := fill(written)
		if err := cmp.Or(err, filled.Unset); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", written, err, want)
		}
	}
}

func TestOnlyTheSecretsAmongMCPVariablesAreMasked(t *testing.T) {
	filled, err := fill(`{"command":"x","env":{"SSH_KEY":"${HOME}/id","PORT":"${PORT}","TOKEN":"${PAT}"}}`)
	plan := adapter.LaunchPlan{Credential: adapter.Credential{Secrets: []string{`a"b`}}}
	filled.MaskIn(&plan)
	if err != nil || !slices.Equal(plan.Masked, []string{`a"b`}) || plan.Credential.Exposure == "" {
		t.Errorf("masked %q, with the exposure %q: %v", plan.Masked, plan.Credential.Exposure, err)
	}
}

func TestANullInAnMCPServerIsNamed(t *testing.T) {
	_, err := fill(`{"command":"x",` + "\n" + `"env":null}`)
	if err == nil || !strings.Contains(err.Error(), "line 2, column 7: a vendor may drop a server that has a null") {
		t.Error(err)
	}
}
