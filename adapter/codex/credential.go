package codex

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/adapter/internal/wire"
	"github.com/metaharness/metaharness/internal/base/advice"
	"github.com/metaharness/metaharness/internal/base/text"
)

const loginName = "auth.json"

var credentialVariables = []string{"CODEX_API_KEY", "OPENAI_API_KEY", "CODEX_ACCESS_TOKEN"}

// login leaves out the refresh token, which works once.
type login struct {
	Key    string `json:"OPENAI_API_KEY"`
	Tokens struct {
		Access  string `json:"access_token"`
		Account string `json:"account_id"`
	} `json:"tokens"`
}

// planCredential plans one that goes over stdin and stays in the vendor's memory
// (live: codex/credentials).
func (l *launch) planCredential() error {
	var stored login
	file := path.Join(operatorsHome(l.host), loginName)
	decode(text.TrimBOM(l.host.Found[file]), &stored)
	key := strings.TrimSpace(cmp.Or(l.host.Getenv("CODEX_API_KEY"), l.host.Getenv("OPENAI_API_KEY")))
	loggedIn := stored.Key != "" || stored.Tokens.Access != ""
	kind := l.spec.Credentials
	if kind == "" && !l.hermetic && !loggedIn && key != "" {
		kind = adapter.APIKey
	}
	c := &l.plan.Credential
	c.Kind, c.Form = cmp.Or(kind, adapter.OperatorLogin), adapter.APIKey
	var missing string
	switch c.Kind {
	case adapter.NoCredential:
		if l.spec.ModelEndpoint == "" {
			return wire.ErrNoModel
		}
		return nil
	case adapter.APIKey:
		c.Secrets, missing = []string{key}, "OPENAI_API_KEY is not set"
	case adapter.OperatorLogin:
		c.Secrets, missing = []string{stored.Key}, "there is no Codex login in "+file+"; log in with `codex login`"
		if stored.Tokens.Access != "" {
			c.Form, c.Secrets, c.Account = adapter.OAuthToken, []string{stored.Tokens.Access}, stored.Tokens.Account
		}
		if l.spec.MayRunShell {
			c.Exposure = "the token goes over stdin, but an admitted shell can read the operator's login where it is stored"
		}
	default:
		return fmt.Errorf("%w %s can't be honoured for Codex; use api-key or operator-login",
			advice.Flag("credentials"), c.Kind)
	}
	switch {
	case c.Secrets[0] != "":
		return nil
	case key != "":
		missing += ". This would work here: --credentials api-key"
	case loggedIn:
		missing += ". This would work here: --credentials operator-login"
	default:
		missing += ". No other credential is here: set OPENAI_API_KEY for --credentials api-key, or try it free with --model-script demo"
	}
	return fmt.Errorf("%w %s: %s", advice.Flag("credentials"), c.Kind, missing)
}

type loginParams struct {
	Type    string `json:"type"`
	Key     string `json:"apiKey,omitzero"`
	Token   string `json:"accessToken,omitzero"`
	Account string `json:"chatgptAccountId,omitzero"`
}

func secretOf(c adapter.Credential) string {
	return append(slices.Clone(c.Secrets), wire.PlaceholderKey)[0]
}

func loginOf(plan *adapter.LaunchPlan) loginParams {
	if plan.Broker != nil {
		return loginParams{Type: "apiKey", Key: plan.Broker.Placeholder}
	}
	c := plan.Credential
	secret := secretOf(c)
	if c.Form == adapter.OAuthToken {
		return loginParams{Type: "chatgptAuthTokens", Token: secret, Account: c.Account}
	}
	return loginParams{Type: "apiKey", Key: secret}
}
