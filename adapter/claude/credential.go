package claude

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/advice"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/vendors/claudefiles"
)

const (
	placeholderKey  = "metaharness-placeholder"
	keyDescriptor   = "CLAUDE_CODE_API_KEY_FILE_DESCRIPTOR"
	tokenDescriptor = "CLAUDE_CODE_OAUTH_TOKEN_FILE_DESCRIPTOR"
	keychainLookup  = "keychain"
)

// credentialSelectors each make the vendor pick a credential.
var credentialSelectors = []string{
	"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN", keyDescriptor, tokenDescriptor,
	"CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY",
}

var endpointVariables = []string{"ANTHROPIC_BASE_URL", "ANTHROPIC_BEDROCK_BASE_URL", "ANTHROPIC_VERTEX_BASE_URL"}

var secretVariables = []string{
	"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN",
	"AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_BEARER_TOKEN_BEDROCK", "AWS_CONTAINER_AUTHORIZATION_TOKEN",
}

// A source is a credential that comes from the operator's variables.
type source struct {
	anyOf      []string // one of these shows that it exists
	descriptor string   // hands anyOf[0] over by pipe instead of in the environment
	provider   string   // the switch that selects a cloud
	carried    []string
	files      map[string]string // variables for files that a scratch HOME would hide
}

var modelPins = []string{"ANTHROPIC_DEFAULT_OPUS_MODEL", "ANTHROPIC_DEFAULT_SONNET_MODEL", "ANTHROPIC_DEFAULT_HAIKU_MODEL"}

var sources = map[adapter.CredentialKind]source{
	adapter.APIKey:     {anyOf: []string{"ANTHROPIC_API_KEY"}, descriptor: keyDescriptor},
	adapter.OAuthToken: {anyOf: []string{"CLAUDE_CODE_OAUTH_TOKEN"}, descriptor: tokenDescriptor},
	// A gateway's token must go to that gateway and nowhere else.
	adapter.AuthToken: {anyOf: []string{"ANTHROPIC_AUTH_TOKEN"}, carried: []string{"ANTHROPIC_BASE_URL", customHeaders}},
	adapter.Bedrock: {
		anyOf: []string{
			"AWS_BEARER_TOKEN_BEDROCK", "AWS_ACCESS_KEY_ID", "AWS_PROFILE", "AWS_WEB_IDENTITY_TOKEN_FILE",
			"AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "CLAUDE_CODE_USE_BEDROCK",
		},
		provider: "CLAUDE_CODE_USE_BEDROCK",
		carried: slices.Concat(modelPins, []string{
			"AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_REGION", "AWS_DEFAULT_REGION", "AWS_ROLE_ARN", "AWS_ROLE_SESSION_NAME",
			"AWS_CONTAINER_AUTHORIZATION_TOKEN", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", "AWS_EC2_METADATA_DISABLED",
			"ANTHROPIC_BEDROCK_BASE_URL", "CLAUDE_CODE_SKIP_BEDROCK_AUTH",
		}),
		files: map[string]string{"AWS_SHARED_CREDENTIALS_FILE": ".aws/credentials", "AWS_CONFIG_FILE": ".aws/config"},
	},
	adapter.Vertex: {
		anyOf:    []string{"ANTHROPIC_VERTEX_PROJECT_ID", "CLAUDE_CODE_USE_VERTEX"},
		provider: "CLAUDE_CODE_USE_VERTEX",
		carried: slices.Concat(modelPins, []string{
			"CLOUD_ML_REGION", "GOOGLE_CLOUD_PROJECT", "GCLOUD_PROJECT", "METADATA_SERVER_DETECTION",
			"ANTHROPIC_VERTEX_BASE_URL", "CLAUDE_CODE_SKIP_VERTEX_AUTH",
		}),
		files: map[string]string{"GOOGLE_APPLICATION_CREDENTIALS": ".config/gcloud/application_default_credentials.json"},
	},
}

func (s source) exists(host adapter.Host) bool {
	return slices.ContainsFunc(s.anyOf, func(name string) bool { return strings.TrimSpace(host.Getenv(name)) != "" })
}

func endpointVariable(kind adapter.CredentialKind) string {
	switch kind {
	case adapter.Bedrock:
		return "ANTHROPIC_BEDROCK_BASE_URL"
	case adapter.Vertex:
		return "ANTHROPIC_VERTEX_BASE_URL"
	}
	return "ANTHROPIC_BASE_URL"
}

// declaredCredential is empty when the vendor is left to find its own.
func declaredCredential(spec adapter.Spec) adapter.CredentialKind {
	if spec.Credentials == "" && spec.IsHermetic() {
		return adapter.OperatorLogin
	}
	return spec.Credentials
}

func (l *launch) planCredential() error {
	credential := &l.plan.Credential
	credential.Kind = declaredCredential(l.spec)
	credential.Form = credential.Kind
	if credential.Kind == "" {
		credential.Exposure = "the vendor's own credential is in the operator's home or environment"
		l.maskSecretVariables()
		return nil
	}
	if l.spec.Sandbox && sources[credential.Kind].provider != "" {
		return fmt.Errorf("%w can't carry --credentials %s, since the vendor itself signs in to that cloud; use api-key, oauth-token, operator-login, or auth-token with a gateway",
			advice.Flag("sandbox"), credential.Kind)
	}
	if !l.hermetic {
		l.shutOutOtherCredentials()
	}
	switch credential.Kind {
	case adapter.NoCredential:
		if l.spec.ModelEndpoint == "" {
			return fmt.Errorf("%w none sends a placeholder key, which no real model accepts; add --model-script or --model-endpoint",
				advice.Flag("credentials"))
		}
		credential.Form = adapter.APIKey
		l.pipe(keyDescriptor, placeholderKey)
		l.set("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1")
	case adapter.OperatorLogin:
		if err := l.planLogin(); err != nil {
			return l.noCredential(err)
		}
	default:
		if err := l.planSource(sources[credential.Kind]); err != nil {
			return l.noCredential(err)
		}
	}
	if _, kept := l.env["ANTHROPIC_BASE_URL"]; !kept && l.spec.ModelEndpoint == "" && l.host.Getenv("ANTHROPIC_BASE_URL") != "" {
		l.warn("ENDPOINT_IGNORED", "a hermetic run leaves out your ANTHROPIC_BASE_URL; to use it, pass it as --model-endpoint")
	}
	if !l.hermetic && credential.Exposure == "" && credential.Kind != adapter.NoCredential {
		credential.Exposure = "the shell has the operator's home, where the credential may be kept"
	}
	return nil
}

// shutOutOtherCredentials blanks what the operator's environment and settings
// would put ahead of the declared credential.
func (l *launch) shutOutOtherCredentials() {
	for _, name := range credentialSelectors {
		delete(l.env, name)
		l.settings.Env[name] = ""
	}
	l.settings.APIKeyHelper = new("")
}

func (l *launch) pipe(descriptor, secret string) {
	l.plan.Credential.Piped = secret
	l.force(descriptor, strconv.Itoa(adapter.SecretFD))
}

func (l *launch) maskSecretVariables() {
	for _, name := range secretVariables {
		if value := l.env[name].Value; value != "" {
			l.plan.Credential.Secrets = append(l.plan.Credential.Secrets, value)
		}
	}
}

func (l *launch) planSource(s source) error {
	if !s.exists(l.host) {
		if len(s.anyOf) > 1 {
			return fmt.Errorf("none of %s is set", text.List(s.anyOf))
		}
		return fmt.Errorf("%s is not set", s.anyOf[0])
	}
	credential := &l.plan.Credential
	if s.descriptor != "" {
		secret := strings.TrimSpace(l.host.Getenv(s.anyOf[0]))
		credential.Secrets = []string{secret}
		l.pipe(s.descriptor, secret)
		return nil
	}
	for _, name := range slices.Concat(s.anyOf, s.carried) {
		if value := l.host.Getenv(name); value != "" {
			l.set(name, value)
			delete(l.settings.Env, name)
		}
	}
	for name, file := range s.files {
		fallback := path.Join(l.host.Getenv("HOME"), file)
		if _, found := l.host.Found[fallback]; found || l.host.Getenv(name) != "" {
			l.set(name, cmp.Or(l.host.Getenv(name), fallback))
		}
	}
	if s.provider != "" {
		l.force(s.provider, "1")
	}
	credential.Exposure = "the vendor takes this kind only from its environment, which the shell inherits"
	l.maskSecretVariables()
	return nil
}

// login leaves out the refresh token, which works once: spent in a scratch
// home, it would log the operator out (live: credentials/refresh-token-unspent).
type login struct {
	AccessToken      string `json:"accessToken"`
	ExpiresAt        int64  `json:"expiresAt"`
	SubscriptionType string `json:"subscriptionType"`
}

func loginFile(host adapter.Host) string {
	return path.Join(claudefiles.UserFolder(host.Getenv), claudefiles.Credentials)
}

func findLogin(host adapter.Host) (login, error) {
	const logIn = "log in with `claude`, or run `claude setup-token` and use --credentials oauth-token"
	stored, inKeychain := host.Found[keychainLookup]
	if !inKeychain {
		stored = host.Found[loginFile(host)]
	}
	var file struct {
		Login login `json:"claudeAiOauth"`
	}
	if json.Unmarshal(text.TrimBOM(stored), &file) != nil || file.Login.AccessToken == "" {
		return login{}, fmt.Errorf("there is no Claude Code login in %s; %s", loginFile(host), logIn)
	}
	if expiry := time.UnixMilli(file.Login.ExpiresAt); file.Login.ExpiresAt != 0 && !expiry.After(host.Now) {
		return login{}, fmt.Errorf("the login's access token has expired, and a run never refreshes it; %s", logIn)
	}
	return file.Login, nil
}

func (l *launch) planLogin() error {
	found, err := findLogin(l.host)
	if err != nil {
		return err
	}
	credential := &l.plan.Credential
	credential.Form, credential.Secrets = adapter.OAuthToken, []string{found.AccessToken}
	l.pipe(tokenDescriptor, found.AccessToken)
	if found.SubscriptionType != "" {
		l.set("CLAUDE_CODE_SUBSCRIPTION_TYPE", found.SubscriptionType)
	}
	if l.spec.MayRunShell {
		credential.Exposure = "the token is piped, but an admitted shell can read the operator's login where it is stored"
	}
	if left := time.UnixMilli(found.ExpiresAt).Sub(l.host.Now); found.ExpiresAt != 0 && left < 30*time.Minute {
		unless := map[bool]string{true: " unless your own Claude Code refreshes it"}[l.spec.Sandbox]
		l.warn("LOGIN_EXPIRING", "the login's access token expires in %s, which would end the run%s; `claude setup-token` makes a lasting one for --credentials oauth-token", left.Round(time.Second), unless)
	}
	return nil
}

// noCredential adds what would work instead.
func (l *launch) noCredential(cause error) error {
	var usable []string
	for _, kind := range adapter.CredentialKinds() {
		_, noLogin := findLogin(l.host)
		if sources[kind].exists(l.host) || kind == adapter.OperatorLogin && noLogin == nil {
			usable = append(usable, "--credentials "+string(kind))
		}
	}
	instead := "No other credential is here: set ANTHROPIC_API_KEY for --credentials api-key, or try it free with --model-script demo"
	if len(usable) > 0 {
		instead = "This would work here: " + strings.Join(usable, ", or ")
	}
	return fmt.Errorf("%w %s: %w. %s", advice.Flag("credentials"), l.plan.Credential.Kind, cause, instead)
}

// credentialLookups reads the login only when it is declared, or to offer it
// in place of a credential that is missing.
func credentialLookups(spec adapter.Spec, host adapter.Host) []adapter.Lookup {
	kind := declaredCredential(spec)
	var lookups []adapter.Lookup
	if kind == "" || kind == adapter.NoCredential || sources[kind].exists(host) {
		for _, file := range sources[kind].files {
			lookups = append(lookups, adapter.Lookup{Dir: host.Getenv("HOME"), Pattern: file})
		}
		return lookups
	}
	if host.OS == "darwin" && host.Getenv(claudefiles.ConfigVariable) == "" { // unverified: only Linux is tested
		lookups = append(lookups, adapter.Lookup{Name: keychainLookup, Command: []string{"/usr/bin/security", "find-generic-password", "-s", "Claude Code-credentials", "-w"}})
	}
	return append(lookups, adapter.Lookup{Dir: claudefiles.UserFolder(host.Getenv), Pattern: claudefiles.Credentials})
}
