package claude

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/text"
)

const (
	customHeaders    = "ANTHROPIC_CUSTOM_HEADERS"
	clientCert       = "CLAUDE_CODE_CLIENT_CERT"
	clientKey        = "CLAUDE_CODE_CLIENT_KEY"
	clientPassphrase = "CLAUDE_CODE_CLIENT_KEY_PASSPHRASE"
)

// accessVariables get a request past a gateway or a proxy.
var accessVariables = []string{customHeaders, clientCert, clientKey, clientPassphrase}

// requestVariables fit a request to what a gateway or a cloud serves: its models' names, and its features.
var requestVariables = []string{
	"ANTHROPIC_MODEL", "ANTHROPIC_DEFAULT_*MODEL*", "ANTHROPIC_SMALL_FAST_MODEL*", "ANTHROPIC_CUSTOM_MODEL_OPTION*",
	"CLAUDE_CODE_SUBAGENT_MODEL", "ANTHROPIC_BETAS", "CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS",
	"CLAUDE_CODE_ATTRIBUTION_HEADER", "CLAUDE_CODE_CERT_STORE", "API_TIMEOUT_MS",
	"DISABLE_PROMPT_CACHING*", "ENABLE_PROMPT_CACHING_*", "DISABLE_INTERLEAVED_THINKING",
}

// setVariables lists those of the operator's that have a value and match a pattern.
func setVariables(host adapter.Host, patterns []string) (names []string) {
	for _, entry := range host.Env {
		name, _, _ := strings.Cut(entry, "=")
		matches := func(pattern string) bool {
			ok, _ := path.Match(pattern, name) // the patterns are ours
			return ok
		}
		if slices.ContainsFunc(patterns, matches) && host.Getenv(name) != "" {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// planRoute carries what the way to the operator's model depends on (live: gateway/*).
func (l *launch) planRoute() error {
	for _, name := range setVariables(l.host, l.routeVariables()) {
		l.set(name, l.host.Getenv(name))
	}
	// The broker is planned before --env is, and needs these.
	declared := l.host
	declared.Env = slices.Concat(l.host.Env, l.spec.Env)
	for _, name := range accessVariables {
		if l.declares(name) {
			l.set(name, declared.Getenv(name))
		}
	}
	for _, name := range []string{clientCert, clientKey} {
		if file := l.env[name].Value; file != "" && !path.IsAbs(file) {
			l.set(name, path.Join(l.host.Getenv("PWD"), file)) // the vendor starts in another folder
		}
	}
	headers := parseHeaders(l.env[customHeaders].Value)
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		if adapter.LooksSecret(name, headers[name]) {
			l.plan.Masked = append(l.plan.Masked, headers[name])
		}
	}
	if passphrase := l.env[clientPassphrase].Value; passphrase != "" {
		l.plan.Masked = append(l.plan.Masked, passphrase)
	}
	return nil
}

// routeVariables keep a gateway's headers from going to any other address.
func (l *launch) routeVariables() []string {
	kind := l.plan.Credential.Kind
	gateway := strings.TrimSuffix(l.host.Getenv("ANTHROPIC_BASE_URL"), "/")
	toGateway := gateway != "" && gateway == strings.TrimSuffix(l.spec.ModelEndpoint, "/")
	switch {
	case !l.hermetic || kind == adapter.NoCredential:
		return nil
	case toGateway || kind == adapter.AuthToken || sources[kind].provider != "":
		return slices.Concat(accessVariables, requestVariables)
	case gateway == "":
		return accessVariables
	}
	return []string{clientCert, clientKey, clientPassphrase}
}

func (l *launch) declares(name string) bool {
	return slices.ContainsFunc(l.spec.Env, func(entry string) bool {
		return entry == name || strings.HasPrefix(entry, name+"=")
	})
}

func parseHeaders(lines string) map[string]string {
	headers := map[string]string{}
	for line := range strings.Lines(lines) {
		if name, value, ok := strings.Cut(line, ":"); ok && strings.TrimSpace(name) != "" {
			headers[strings.TrimSpace(name)] = strings.TrimSpace(value)
		}
	}
	return headers
}

// sessionVariables are what a Claude Code that started us says of itself.
var sessionVariables = []string{
	"CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_EXECPATH", "CLAUDE_CODE_SESSION_ID", "CLAUDE_CODE_CHILD_SESSION",
	"CLAUDE_CODE_SSE_PORT", "CLAUDE_CODE_MESSAGING_SOCKET", "CLAUDE_CODE_MESSAGING_TOKEN", keyDescriptor, tokenDescriptor,
}

// warnOfLeftOut names each of the vendor's variables that the operator has set and the run won't heed.
func (l *launch) warnOfLeftOut() error {
	if !l.hermetic {
		return nil
	}
	byFix := map[string][]string{}
	vendors := append([]string{"ANTHROPIC_*", "CLAUDE_CODE_*", "VERTEX_REGION_CLAUDE_*"}, requestVariables...)
	for _, name := range setVariables(l.host, vendors) {
		if fix := l.howToCarry(name); fix != "" {
			byFix[fix] = append(byFix[fix], name)
		}
	}
	var parts []string
	for _, fix := range slices.Sorted(maps.Keys(byFix)) {
		parts = append(parts, text.List(byFix[fix])+" ("+fix+")")
	}
	if len(parts) > 0 {
		l.warn("ENV_LEFT_OUT", "a hermetic run leaves out your %s", text.Inert(strings.Join(parts, "; ")))
	}
	return nil
}

// howToCarry is empty for a variable that is carried, or that the operator has overruled by a flag.
func (l *launch) howToCarry(name string) string {
	carried := l.env[name].Value == l.host.Getenv(name) || l.declares(name) ||
		slices.Contains(setVariables(l.host, l.routeVariables()), name)
	picksCredential := slices.Contains(credentialSelectors, name) || slices.Contains(secretVariables, name)
	switch {
	case carried, slices.Contains(sessionVariables, name):
		return ""
	case picksCredential && l.spec.Credentials == "":
		return "--credentials picks the credential"
	case picksCredential, name == "ANTHROPIC_BASE_URL": // which has a warning of its own
		return ""
	case l.spec.ModelEndpoint != "" && (name == foundryResource || slices.Contains(endpointVariables, name)):
		return ""
	}
	return cmp.Or(l.whyReserved(name), "--env NAME passes one on")
}
