package claude_test

import (
	"slices"
	"testing"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/protocol"
)

func TestTheHandshakeTakesItsRepliesInAnyOrder(t *testing.T) {
	d := launched(t, adapter.Spec{})
	d.feed(settingsReply, "")
	d.wantSeams(protocol.Unknown, "")
	d.feed(initializeReply, "ready")
	d.wantSeams(protocol.OK, "")
	d.feed(initializeReply, "opaque")
}

func TestADisarmedGateShowsBeforeThePrompt(t *testing.T) {
	initialize := func(old, replacement string) [2]string {
		return [2]string{swap(t, initializeReply, old, replacement), settingsReply}
	}
	settings := func(old, replacement string) [2]string {
		return [2]string{initializeReply, swap(t, settingsReply, old, replacement)}
	}
	for detail, replies := range map[string][2]string{
		"did not register":                initialize(`"hooks_applied":true,`, ""),
		"initialize is not usable":        initialize(`"success"`, `"error"`),
		"settings is not usable":          settings(`["*"]`, `"*"`),
		"our ask rule is not":             settings(`["*"]`, `["Bash"]`),
		"turn other hooks back on":        settings(`"disableAllHooks":true`, `"disableAllHooks":false`),
		"rejected a settings file":        settings(`"sources"`, `"errors":[{"path":"env"}],"sources"`),
		"allowManagedPermissionRulesOnly": settings(`"permissions"`, `"allowManagedPermissionRulesOnly":true,"permissions"`),
		"override CLAUDE_CODE_SIMPLE":     settings(`"permissions"`, `"env":{"CLAUDE_CODE_SIMPLE":"1"},"permissions"`),
		"managed PermissionRequest hook":  settings(`"sources":[`, `"sources":[{"source":"policySettings","settings":{"hooks":{"PermissionRequest":[]}}},`),
	} {
		t.Run(detail, func(t *testing.T) {
			d := launched(t, adapter.Spec{})
			d.feed(replies[0], "")
			d.feed(replies[1], "ready")
			d.wantSeams(protocol.Gap, detail)
		})
	}
}

// init's apiKeySource is "none" for every credential but an API key.
func TestEachCredentialIsReadFromItsOwnEvidence(t *testing.T) {
	const keyAccount = `{"apiKeySource":"ANTHROPIC_API_KEY","tokenSource":"none","apiProvider":"firstParty"}`
	type forms = []adapter.CredentialKind
	for _, c := range []struct {
		account, inInit string
		want            forms
		final           bool
	}{
		{keyAccount, `"ANTHROPIC_API_KEY"`, forms{adapter.APIKey}, true},
		{`{"tokenSource":"CLAUDE_CODE_OAUTH_TOKEN_FILE_DESCRIPTOR"}`, `"none"`, forms{adapter.OAuthToken}, true},
		{`{"tokenSource":"ANTHROPIC_AUTH_TOKEN"}`, `"none"`, forms{adapter.AuthToken}, true},
		{`{"apiProvider":"bedrock"}`, `"none"`, forms{adapter.Bedrock}, true},
		{`{"apiProvider":"vertex"}`, `"none"`, forms{adapter.Vertex}, true},
		{`{"subscriptionType":"max"}`, `"none"`, forms{adapter.OperatorLogin}, true},
		{`{"tokenSource":"CLAUDE_CODE_OAUTH_TOKEN"}`, `"apiKeyHelper"`, forms{adapter.OAuthToken, "apiKeyHelper"}, true},
		{`null`, `"ANTHROPIC_API_KEY"`, forms{adapter.APIKey}, false},
		{keyAccount, `null`, forms{adapter.APIKey}, false},
	} {
		d := launched(t, adapter.Spec{})
		d.line(swap(t, initializeReply, keyAccount, c.account))
		d.line(swap(t, initLine, `"ANTHROPIC_API_KEY"`, c.inInit))
		if e := d.Evidence(); !slices.Equal(e.Credentials, c.want) || e.CredentialsFinal != c.final {
			t.Errorf("%s and %s show %v, final %t; want %v, %t", c.account, c.inInit, e.Credentials, e.CredentialsFinal, c.want, c.final)
		}
	}
}

func TestEvidenceIsOnlyWhatWasReportedAndOnlyGrows(t *testing.T) {
	d := prompted(t, adapter.Spec{Session: true})
	d.line(`{"type":"system","subtype":"init"}`)
	if e := d.Evidence(); e.Tools != nil || e.Plugins != nil || e.MCPServers != nil || e.Version+e.Cwd != "" {
		t.Errorf("an empty init shows %+v", e)
	}
	d.line(swap(t, initLine, `"plugins":[]`, `"output_style":"Learning","plugins":[{"name":"team","path":"/team"},{"name":"own","path":"builtin","source":"own@builtin"}]`))
	d.line(swap(t, initLine, `"plugins"`, `"output_style":"default","plugins"`))
	if e := d.Evidence(); !slices.Equal(e.Plugins, []string{"/team"}) || !slices.Equal(e.Tools, []string{"Bash"}) || *e.DefaultStyle {
		t.Errorf("the evidence is %+v", e)
	}
}
