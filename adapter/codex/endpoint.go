package codex

import (
	"cmp"
	"path"
	"strings"

	"github.com/metaharness/metaharness/adapter"
)

// Where Codex sends a key's requests, and a login's.
const (
	keyAPI   = "https://api.openai.com/v1"
	loginAPI = "https://chatgpt.com/backend-api/codex"
)

func (l *launch) planEndpoint() error {
	var api string
	origin := strings.TrimSuffix(strings.TrimSuffix(l.spec.ModelEndpoint, "/"), "/v1")
	if origin != "" {
		api = origin + "/v1"
	}
	if l.spec.Sandbox || l.spec.Tape {
		l.planBroker(api)
		api = cmp.Or(l.host.BrokerURL, adapter.BrokerModel)
		origin = api
	}
	if api == "" {
		return nil
	}
	provider := table{"name": "endpoint", "base_url": api, "requires_openai_auth": true}
	if l.spec.Stock {
		provider["supports_standalone_web_search"] = true // as OpenAI's own does
	}
	l.config["model_provider"], l.config["model_providers"] = "endpoint", table{"endpoint": provider}
	l.config["chatgpt_base_url"] = origin // or a login would also go there
	return nil
}

// planBroker gives Codex a placeholder key, whatever the credential is, since it
// would take a login only over HTTPS (live: codex/confined-login).
func (l *launch) planBroker(api string) {
	c := &l.plan.Credential
	broker := &adapter.Broker{
		Endpoint: cmp.Or(api, keyAPI), Paths: []string{"/responses", "/responses/compact", "/models", "/alpha/search"},
		Header: "Authorization", Prefix: "Bearer ", Placeholder: l.host.Placeholder, Secret: secretOf(*c),
	}
	if c.Form == adapter.OAuthToken {
		broker.Endpoint, broker.Headers = cmp.Or(api, loginAPI), map[string]string{"ChatGPT-Account-ID": c.Account}
	}
	if c.Kind == adapter.OperatorLogin {
		broker.Source = path.Join(operatorsHome(l.host), loginName)
	}
	l.plan.Broker, c.Form = broker, adapter.APIKey
	if l.spec.Sandbox {
		c.Exposure = ""
	}
}
