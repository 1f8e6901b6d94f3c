package claude_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/adapter/claude"
	"github.com/metaharness/metaharness/protocol"
)

func TestTheKeychainsEntryFollowsTheConfigFolder(t *testing.T) {
	for folder, want := range map[string]string{
		"":                 "Claude Code-credentials",
		"/Users/op/work":   "Claude Code-credentials-e3c80d0c",
		"/Users/zoe\u0308": "Claude Code-credentials-b87a2303", // hashed in its composed form
	} {
		host := testHost()
		host.OS, host.Env = "darwin", append(host.Env, "CLAUDE_CONFIG_DIR="+folder)
		lookups := claude.Adapter{}.Survey(adapter.Spec{Hermetic: protocol.HermeticOn}, host)
		if !slices.ContainsFunc(lookups, func(l adapter.Lookup) bool { return slices.Contains(l.Command, want) }) {
			t.Errorf("with %q, no lookup asks for %q", folder, want)
		}
	}
}

func TestWhatIsLeftOutIsNamedWithItsFix(t *testing.T) {
	host := testHost()
	host.Env = append(host.Env, "CLAUDE_CODE_ENTRYPOINT=cli", "ANTHROPIC_LOG=debug", "CLAUDE_CODE_SIMPLE=1", "ANTHROPIC_BETAS=")
	host.Found = map[string][]byte{"/home/op/.claude.json": []byte(`{"primaryApiKey":"key"}`)}
	plan, err := claude.Adapter{}.PlanLaunch(adapter.Spec{Hermetic: protocol.HermeticOn}, host)
	if err != nil {
		t.Fatal(err)
	}
	want := protocol.Warning{Code: "ENV_LEFT_OUT", Message: "a hermetic run leaves out your " +
		"ANTHROPIC_API_KEY (--credentials picks the credential); ANTHROPIC_LOG (--env NAME passes one on); " +
		"CLAUDE_CODE_SIMPLE (the run's controls set it; leave it out)"}
	if !slices.Contains(plan.Warnings, want) {
		t.Errorf("got %q", plan.Warnings)
	}
}

func TestASandboxRefusesAClientKeyWithAPassphrase(t *testing.T) {
	spec := adapter.Spec{
		Hermetic: protocol.HermeticOn, Sandbox: true, Credentials: adapter.APIKey,
		Env: []string{"CLAUDE_CODE_CLIENT_KEY_PASSPHRASE=words"},
	}
	if _, err := (claude.Adapter{}).PlanLaunch(spec, testHost()); err == nil || !strings.Contains(err.Error(), "passphrase") {
		t.Errorf("got %v", err)
	}
}
