package claude

import (
	"cmp"
	"strings"

	"github.com/metaharness/metaharness/adapter"
)

const defaultEndpoint = "https://api.anthropic.com"

// planBroker swaps the planned credential for a placeholder, and sends the
// vendor's requests to the broker that swaps it back (live: sandbox/credential).
func (l *launch) planBroker() error {
	if !l.spec.Sandbox {
		return nil
	}
	credential := &l.plan.Credential
	broker := &adapter.Broker{
		Endpoint: cmp.Or(l.env["ANTHROPIC_BASE_URL"].Value, defaultEndpoint),
		Paths:    []string{"/v1/messages", "/v1/messages/count_tokens", "/v1/models", "/v1/models/*"}, Ignored: []string{"/api/hello"},
		Header: "Authorization", Prefix: "Bearer ", Placeholder: l.host.Placeholder, Secret: credential.Piped,
	}
	switch credential.Form {
	case adapter.APIKey:
		broker.Header, broker.Prefix, credential.Piped = "X-Api-Key", "", broker.Placeholder
	case adapter.OAuthToken:
		if credential.Piped = broker.Placeholder; credential.Kind == adapter.OperatorLogin {
			broker.Source = loginFile(l.host)
		}
	case adapter.AuthToken:
		broker.Secret, broker.Headers = strings.TrimSpace(l.env["ANTHROPIC_AUTH_TOKEN"].Value), map[string]string{}
		l.set("ANTHROPIC_AUTH_TOKEN", broker.Placeholder)
		for line := range strings.Lines(l.env[customHeaders].Value) {
			if name, value, ok := strings.Cut(line, ":"); ok {
				broker.Headers[strings.TrimSpace(name)] = strings.TrimSpace(value)
			}
		}
		delete(l.env, customHeaders)
	}
	l.plan.Broker, credential.Exposure = broker, ""
	l.force("ANTHROPIC_BASE_URL", adapter.BrokerModel)
	l.settings.SkipWebFetchPreflight = true // it asks a host that is not the model's endpoint
	return nil
}

const customHeaders = "ANTHROPIC_CUSTOM_HEADERS"
