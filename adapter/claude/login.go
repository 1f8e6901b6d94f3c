package claude

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"path"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/text/unicode/norm"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/vendors/claudefiles"
)

// The Keychain's two entries, as a survey files them.
const (
	keychainLogin = "keychain"
	keychainKey   = "keychain-key"
)

// login leaves out the refresh token, which works once: spent in a scratch
// home, it would log the operator out (live: credentials/refresh-token-unspent).
type login struct {
	AccessToken      string `json:"accessToken"`
	ExpiresAt        int64  `json:"expiresAt"`
	SubscriptionType string `json:"subscriptionType"`
	RateLimitTier    string `json:"rateLimitTier"`

	ConsoleKey string `json:"-"` // all that a login to the Console leaves
}

func loginFile(host adapter.Host) string {
	return path.Join(claudefiles.UserFolder(host.Getenv), claudefiles.Credentials)
}

// stateFiles are in the order in which the vendor looks for them.
func stateFiles(host adapter.Host) []string {
	folder := claudefiles.UserFolder(host.Getenv)
	if folder == "" {
		return nil
	}
	return []string{path.Join(folder, claudefiles.OldState), claudefiles.StateFile(host.Getenv)}
}

func loginLookups(host adapter.Host) []adapter.Lookup {
	lookups := []adapter.Lookup{{Dir: claudefiles.UserFolder(host.Getenv), Pattern: claudefiles.Credentials}}
	for _, file := range stateFiles(host) {
		lookups = append(lookups, adapter.Lookup{Dir: path.Dir(file), Pattern: path.Base(file)})
	}
	if host.OS == "darwin" { // unverified: read from the vendor's code, and only Linux is tested
		lookups = append(lookups,
			keychainLookup(host, keychainLogin, "Claude Code-credentials"), keychainLookup(host, keychainKey, "Claude Code"))
	}
	return lookups
}

// keychainLookup follows the vendor, which keeps the entries of each config folder apart.
func keychainLookup(host adapter.Host, name, service string) adapter.Lookup {
	if folder := host.Getenv(claudefiles.ConfigVariable); folder != "" {
		service += fmt.Sprintf("-%.4x", sha256.Sum256([]byte(norm.NFC.String(folder))))
	}
	return adapter.Lookup{Name: name, Command: []string{"/usr/bin/security", "find-generic-password", "-s", service, "-w"}}
}

func findLogin(host adapter.Host) (login, error) {
	const logIn = "log in with `claude`, or run `claude setup-token` and use --credentials oauth-token"
	stored, inKeychain := host.Found[keychainLogin]
	if !inKeychain {
		stored = host.Found[loginFile(host)]
	}
	var file struct {
		Login login `json:"claudeAiOauth"`
	}
	if json.Unmarshal(text.TrimBOM(stored), &file) != nil || file.Login.AccessToken == "" {
		if key := findConsoleKey(host); key != "" {
			return login{ConsoleKey: key}, nil
		}
		return login{}, fmt.Errorf("there is no Claude Code login in %s; %s", loginFile(host), logIn)
	}
	if expiry := time.UnixMilli(file.Login.ExpiresAt); file.Login.ExpiresAt != 0 && !expiry.After(host.Now) {
		return login{}, fmt.Errorf("the login's access token has expired, and a run never refreshes it; %s", logIn)
	}
	return file.Login, nil
}

func findConsoleKey(host adapter.Host) string {
	var state struct {
		Key string `json:"primaryApiKey"`
	}
	for _, file := range stateFiles(host) {
		if content, found := host.Found[file]; found {
			decode(text.TrimBOM(content), &state) // a key that comes before a flaw still serves
			break
		}
	}
	return cmp.Or(string(bytes.TrimSpace(host.Found[keychainKey])), state.Key)
}

func (l *launch) planLogin() error {
	found, err := findLogin(l.host)
	if err != nil {
		return err
	}
	credential := &l.plan.Credential
	if l.spec.MayRunShell {
		credential.Exposure = "the token is piped, but an admitted shell can read the operator's login where it is stored"
	}
	if found.ConsoleKey != "" {
		credential.Form, credential.Secrets = adapter.APIKey, []string{found.ConsoleKey}
		l.pipe(keyDescriptor, found.ConsoleKey)
		return nil
	}
	credential.Form, credential.Secrets = adapter.OAuthToken, []string{found.AccessToken}
	l.pipe(tokenDescriptor, found.AccessToken)
	// These two pick the default model (live: credentials/team-login).
	if found.SubscriptionType != "" {
		l.set("CLAUDE_CODE_SUBSCRIPTION_TYPE", found.SubscriptionType)
	}
	if found.RateLimitTier != "" {
		l.set("CLAUDE_CODE_RATE_LIMIT_TIER", found.RateLimitTier)
	}
	if left := time.UnixMilli(found.ExpiresAt).Sub(l.host.Now); found.ExpiresAt != 0 && left < 30*time.Minute {
		unless := map[bool]string{true: " unless your own Claude Code refreshes it"}[l.spec.Sandbox]
		l.warn("LOGIN_EXPIRING", "the login's access token expires in %s, which would end the run%s; "+
			"`claude setup-token` makes a lasting one for --credentials oauth-token", left.Round(time.Second), unless)
	}
	return nil
}
