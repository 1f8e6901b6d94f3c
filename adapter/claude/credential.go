package claude

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/adapter/internal/wire"
	"github.com/metaharness/metaharness/internal/base/advice"
	"github.com/metaharness/metaharness/internal/base/text"
)

const (
	keyDescriptor   = "CLAUDE_CODE_API_KEY_FILE_DESCRIPTOR"
	tokenDescriptor = "CLAUDE_CODE_OAUTH_TOKEN_FILE_DESCRIPTOR"
	foundryResource = "ANTHROPIC_FOUNDRY_RESOURCE"
)

// credentialSelectors each make the vendor pick a credential.
var credentialSelectors = []string{
	"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN", keyDescriptor, tokenDescriptor,
	"CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY",
}

var endpointVariables = []string{
	"ANTHROPIC_BASE_URL", "ANTHROPIC_BEDROCK_BASE_URL", "ANTHROPIC_VERTEX_BASE_URL", "ANTHROPIC_FOUNDRY_BASE_URL",
}

var secretVariables = []string{
	"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN",
	"AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_BEARER_TOKEN_BEDROCK", "AWS_CONTAINER_AUTHORIZATION_TOKEN",
	"ANTHROPIC_FOUNDRY_API_KEY", "ANTHROPIC_FOUNDRY_AUTH_TOKEN",
	"AZURE_CLIENT_SECRET", "AZURE_CLIENT_CERTIFICATE_PASSWORD", "IDENTITY_HEADER",
}

// A source is a credential that comes from the operator's variables.
type source struct {
	anyOf      []string          // one of these shows that it exists
	descriptor string            // hands anyOf[0] over by pipe instead of in the environment
	provider   string            // the switch that selects a cloud
	carried    []string          // as path.Match patterns
	files      map[string]string // variables for files that a scratch HOME would hide
	caches     []string          // folders of the home, with a sign-in that no variable can point to
}

var sources = map[adapter.CredentialKind]source{
	adapter.APIKey:     {anyOf: []string{"ANTHROPIC_API_KEY"}, descriptor: keyDescriptor},
	adapter.OAuthToken: {anyOf: []string{"CLAUDE_CODE_OAUTH_TOKEN"}, descriptor: tokenDescriptor},
	// A gateway's token must go to that gateway and nowhere else.
	adapter.AuthToken: {anyOf: []string{"ANTHROPIC_AUTH_TOKEN"}, carried: []string{"ANTHROPIC_BASE_URL"}},
	adapter.Bedrock: {
		anyOf: []string{
			"AWS_BEARER_TOKEN_BEDROCK", "AWS_ACCESS_KEY_ID", "AWS_PROFILE", "AWS_WEB_IDENTITY_TOKEN_FILE",
			"AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "CLAUDE_CODE_USE_BEDROCK",
		},
		provider: "CLAUDE_CODE_USE_BEDROCK",
		carried: []string{
			"AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_REGION", "AWS_DEFAULT_REGION", "AWS_ROLE_*",
			"AWS_CONTAINER_*", "AWS_EC2_METADATA_*", "AWS_ENDPOINT_URL*", "AWS_USE_*_ENDPOINT",
			"AWS_LOGIN_CACHE_DIRECTORY", "ANTHROPIC_BEDROCK_*", "CLAUDE_CODE_SKIP_BEDROCK_AUTH",
		},
		files:  map[string]string{"AWS_SHARED_CREDENTIALS_FILE": ".aws/credentials", "AWS_CONFIG_FILE": ".aws/config"},
		caches: []string{".aws/sso/cache", ".aws/login/cache"},
	},
	adapter.Vertex: {
		anyOf:    []string{"ANTHROPIC_VERTEX_PROJECT_ID", "CLAUDE_CODE_USE_VERTEX"},
		provider: "CLAUDE_CODE_USE_VERTEX",
		carried: []string{
			"CLOUD_ML_REGION", "VERTEX_REGION_CLAUDE_*", "GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_QUOTA_PROJECT",
			"GCLOUD_PROJECT", "METADATA_SERVER_DETECTION",
			"ANTHROPIC_VERTEX_BASE_URL", "CLAUDE_CODE_SKIP_VERTEX_AUTH",
		},
		files: map[string]string{"GOOGLE_APPLICATION_CREDENTIALS": ".config/gcloud/application_default_credentials.json"},
	},
	adapter.Foundry: {
		anyOf: []string{
			foundryResource, "ANTHROPIC_FOUNDRY_BASE_URL", "ANTHROPIC_FOUNDRY_API_KEY", "ANTHROPIC_FOUNDRY_AUTH_TOKEN",
			"CLAUDE_CODE_USE_FOUNDRY",
		},
		provider: "CLAUDE_CODE_USE_FOUNDRY",
		carried: []string{
			"AZURE_TENANT_ID", "AZURE_CLIENT_*", "AZURE_AUTHORITY_HOST", "AZURE_FEDERATED_TOKEN_FILE",
			"AZURE_TOKEN_CREDENTIALS", "AZURE_CONFIG_DIR", "IDENTITY_ENDPOINT", "IDENTITY_HEADER",
			"CLAUDE_CODE_SKIP_FOUNDRY_AUTH",
		},
		caches: []string{".azure"},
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
	case adapter.Foundry:
		return "ANTHROPIC_FOUNDRY_BASE_URL"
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
	if (l.spec.Sandbox || l.spec.Tape) && sources[credential.Kind].provider != "" {
		return fmt.Errorf("%w can't carry --credentials %s, since the vendor itself signs in to that cloud; use api-key, oauth-token, operator-login, or auth-token with a gateway",
			l.brokerFlag(), credential.Kind)
	}
	if !l.hermetic {
		l.shutOutOtherCredentials()
	}
	switch credential.Kind {
	case adapter.NoCredential:
		if l.spec.ModelEndpoint == "" {
			return wire.ErrNoModel
		}
		credential.Form = adapter.APIKey
		l.pipe(keyDescriptor, wire.PlaceholderKey)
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
	for _, name := range setVariables(l.host, slices.Concat(s.anyOf, s.carried)) {
		l.set(name, l.host.Getenv(name))
		delete(l.settings.Env, name)
	}
	if credential.Kind == adapter.Foundry && l.spec.ModelEndpoint != "" {
		l.force(foundryResource, "") // the vendor takes a resource or an address, and refuses both
	}
	l.linkCaches(s.caches)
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

// linkCaches makes links and not copies, so that a token which the vendor renews stays
// the operator's (live: credentials/bedrock-sso).
func (l *launch) linkCaches(caches []string) {
	for _, cache := range caches {
		folder := path.Join(l.host.Getenv("HOME"), cache)
		if l.hermetic && len(wire.FoundUnder(l.host, folder+"/")) > 0 {
			link := adapter.Copy{To: path.Join(l.host.Scratch.Home, cache), From: folder, Link: true}
			l.plan.Copies = append(l.plan.Copies, link)
		}
	}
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
		for _, cache := range sources[kind].caches {
			lookups = append(lookups, adapter.Lookup{Dir: host.Getenv("HOME"), Pattern: cache + "/*.json"})
		}
		return lookups
	}
	return loginLookups(host)
}
