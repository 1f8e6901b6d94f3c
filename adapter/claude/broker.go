package claude

import (
	"bytes"
	"cmp"
	"fmt"
	"path"
	"strings"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/advice"
	"github.com/metaharness/metaharness/internal/vendors/claudefiles"
)

const defaultEndpoint = "https://api.anthropic.com"

// planBroker swaps the planned credential for a placeholder, and sends the
// vendor's requests to the broker that swaps it back (live: sandbox/credential).
func (l *launch) planBroker() error {
	if !l.spec.Sandbox && !l.spec.Tape {
		return nil
	}
	if err := l.checkTapeable(); err != nil {
		return err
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
	l.plan.Broker = broker
	l.force("ANTHROPIC_BASE_URL", cmp.Or(l.host.BrokerURL, adapter.BrokerModel))
	if l.spec.Sandbox || l.hermetic && credential.Form == adapter.AuthToken {
		credential.Exposure = ""
	}
	if l.spec.Sandbox {
		l.settings.SkipWebFetchPreflight = true // it asks a host that is not the model's endpoint
	}
	return nil
}

// brokerFlag is the one that asks for the broker.
func (l *launch) brokerFlag() advice.Flag {
	if l.spec.Sandbox {
		return "sandbox"
	}
	return "tape"
}

// checkTapeable refuses a run whose credential, or whose way to the model, only the vendor knows.
func (l *launch) checkTapeable() error {
	if l.plan.Credential.Kind == "" {
		return fmt.Errorf("%w can't carry a credential that the vendor finds by itself; "+
			"name one with --credentials, such as operator-login or api-key, or add --hermetic", l.brokerFlag())
	}
	for _, file := range ownSettingsFiles(l.spec, l.host) {
		if bytes.Contains(l.host.Found[file], []byte(`"ANTHROPIC_BASE_URL"`)) {
			return fmt.Errorf("%w would not send requests to the ANTHROPIC_BASE_URL in %s; give that address with --model-endpoint",
				l.brokerFlag(), file)
		}
	}
	return nil
}

// ownSettingsFiles may name an endpoint that the broker would have to take over.
func ownSettingsFiles(spec adapter.Spec, host adapter.Host) []string {
	if !spec.Tape || spec.IsHermetic() || spec.ModelEndpoint != "" {
		return nil
	}
	project := host.Workdir.Original()
	return []string{
		path.Join(claudefiles.UserFolder(host.Getenv), claudefiles.Settings),
		path.Join(project, claudefiles.ProjectSettings), path.Join(project, claudefiles.LocalSettings),
	}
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
			l.brokerFlag(), clientKey, clientPassphrase)
	}
	return nil
}
