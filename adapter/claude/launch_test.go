package claude_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/adapter/claude"
	"github.com/metaharness/metaharness/protocol"
)

// The launch vectors of package conformance hold what is in a plan.
func TestAPlanDependsOnItsInputsAlone(t *testing.T) {
	host := testHost()
	host.Env = append(host.Env, "CLAUDE_CODE_OAUTH_TOKEN=a", "ANTHROPIC_AUTH_TOKEN=b", "AWS_PROFILE=c", "CLAUDE_CODE_USE_VERTEX=1",
		"ANTHROPIC_FOUNDRY_RESOURCE=e")
	host.Found = map[string][]byte{
		"/home/op/.claude/.credentials.json": []byte(`{"claudeAiOauth":{"accessToken":"d"}}`),
		"/home/op/.aws/config":               nil, "/home/op/.aws/credentials": nil,
		"/etc/profile": nil, "/etc/gitconfig": nil, "/team/skills/a/SKILL.md": nil, "/team/skills/b/SKILL.md": nil,
	}
	for _, mode := range []protocol.HermeticMode{protocol.HermeticOff, protocol.HermeticStrict} {
		for _, kind := range adapter.CredentialKinds() {
			spec := adapter.Spec{
				Hermetic: mode, Credentials: kind, ModelEndpoint: "http://127.0.0.1:9", PluginDirs: []string{"/team"},
				MCPConfigs: []adapter.Document{{Content: []byte(`{"mcpServers":{"b":{"command":"b"},"a":{"command":"a"}}}`)}},
			}
			var first *adapter.LaunchPlan
			for range 20 {
				slices.Reverse(host.Env)
				plan, err := claude.Adapter{}.PlanLaunch(spec, host)
				if err != nil {
					t.Fatal(err)
				}
				if first == nil {
					first = plan
				}
				if diff := cmp.Diff(first, plan); diff != "" {
					t.Fatalf("hermetic %s with %s gave two plans:\n%s", mode, kind, diff)
				}
			}
		}
	}
}

func TestAHermeticVendorCommandStartsNothingUndeclared(t *testing.T) {
	for words, refused := range map[string]bool{
		"--mcp-config m.json": true, "--plugin-dir=p": true, "--agents a.json": true, `--agents {"a":{"mcpServers":[]}}`: true,
		`--agents={"a":{"mcp\u0053ervers":[]}}`: true, `--agents {"a":{"prompt":"p"}}`: false, "--model opus": false,
	} {
		host := testHost()
		host.Vendor = strings.Fields("claude " + words)
		for _, mode := range []protocol.HermeticMode{protocol.HermeticOff, protocol.HermeticOn} {
			spec := adapter.Spec{Hermetic: mode, Credentials: adapter.NoCredential, ModelEndpoint: "http://127.0.0.1:9"}
			if _, err := (claude.Adapter{}).PlanLaunch(spec, host); (err != nil) != (refused && mode == protocol.HermeticOn) {
				t.Errorf("%s, hermetic %s: %v", words, mode, err)
			}
		}
	}
}
