package claude

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/advice"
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
		broker.Secret = strings.TrimSpace(l.env["ANTHROPIC_AUTH_TOKEN"].Value)
		l.set("ANTHROPIC_AUTH_TOKEN", broker.Placeholder)
	}
	if err := l.handRouteToBroker(broker); err != nil {
		return err
	}
	l.plan.Broker, credential.Exposure = broker, ""
	l.force("ANTHROPIC_BASE_URL", adapter.BrokerModel)
	l.settings.SkipWebFetchPreflight = true // it asks a host that is not the model's endpoint
	return nil
}

// handRouteToBroker moves what a gateway checks out of the sandbox (live: gateway/sandbox).
func (l *launch) handRouteToBroker(broker *adapter.Broker) error {
	take := func(name string) string {
		value := l.env[name].Value
		delete(l.env, name)
		return value
	}
	broker.Headers = parseHeaders(take(customHeaders))
	broker.ClientCert, broker.ClientKey = take(clientCert), take(clientKey)
	if take(clientPassphrase) != "" {
		return fmt.Errorf("%w can't open a client key that has a passphrase; "+
			"name a copy without one in %s (`openssl pkey` writes it), and unset %s",
			advice.Flag("sandbox"), clientKey, clientPassphrase)
	}
	return nil
}
