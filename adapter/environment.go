package adapter

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/base/advice"
)

// carried are the operator's variables that a hermetic run keeps.
var carried = append(CAVariables(), "PATH", "LANG", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy")

// CAVariables name the certificates that an operator trusts.
func CAVariables() []string {
	return []string{"SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "GIT_SSL_CAINFO", "AWS_CA_BUNDLE"}
}

// HermeticEnv is the part of a constructed environment that is the same for
// every vendor.
func HermeticEnv(host Host) map[string]Var {
	env := map[string]Var{}
	for _, name := range carried {
		if value, ok := host.LookupEnv(name); ok {
			env[name] = Var{name, value, LooksSecret(name, value)}
		}
	}
	for name, value := range map[string]string{
		"HOME": host.Scratch.Home, "TMPDIR": host.Scratch.Tmp,
		"GIT_AUTHOR_NAME": "metaharness", "GIT_AUTHOR_EMAIL": "agent@metaharness.invalid",
		"GIT_COMMITTER_NAME": "metaharness", "GIT_COMMITTER_EMAIL": "agent@metaharness.invalid",
		// A repository's fsmonitor is a command that the vendor's own git would run.
		"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "core.fsmonitor", "GIT_CONFIG_VALUE_0": "false",
	} {
		env[name] = Var{Name: name, Value: value}
	}
	bypassProxyForLoopback(env, host)
	return env
}

// IsScratchVar reports whether the isolation of [HermeticEnv] rests on a variable.
func IsScratchVar(name string) bool {
	return slices.Contains([]string{"HOME", "TMPDIR", "GIT_CONFIG_COUNT", "GIT_CONFIG_KEY_0", "GIT_CONFIG_VALUE_0"}, name)
}

// OperatorEnv is the operator's whole environment. Any of it could be a
// secret, so a plan shows the values of only a few well-known names.
func OperatorEnv(host Host) map[string]Var {
	env := map[string]Var{}
	for _, entry := range host.Env {
		if name, value, ok := strings.Cut(entry, "="); ok && name != "" {
			known := slices.Contains(carried, name) || name == "HOME" || name == "TMPDIR"
			env[name] = Var{name, value, !known || LooksSecret(name, value)}
		}
	}
	bypassProxyForLoopback(env, host)
	return env
}

// DeclareEnv adds each --env, unless whyReserved says what to do instead.
func DeclareEnv(env map[string]Var, entries []string, host Host, whyReserved func(name string) string) error {
	for _, entry := range entries {
		name, value, given := strings.Cut(entry, "=")
		if name == "" || strings.ContainsRune(entry, 0) {
			return fmt.Errorf("%w: %q is not NAME or NAME=VALUE", advice.Flag("env"), entry)
		}
		if instead := whyReserved(name); instead != "" {
			return fmt.Errorf("%w %s: %s", advice.Flag("env"), name, instead)
		}
		if !given {
			var ok bool
			if value, ok = host.LookupEnv(name); !ok {
				return fmt.Errorf("%w %s: it is not set here; export it, or write --env %[2]s=VALUE",
					advice.Flag("env"), name)
			}
		}
		env[name] = Var{Name: name, Value: value, Secret: !given || LooksSecret(name, value)}
	}
	return nil
}

// SortedEnv is an environment as a plan has it.
func SortedEnv(env map[string]Var) []Var {
	return slices.SortedFunc(maps.Values(env), func(a, b Var) int { return strings.Compare(a.Name, b.Name) })
}

func bypassProxyForLoopback(env map[string]Var, host Host) {
	for name, other := range map[string]string{"NO_PROXY": "no_proxy", "no_proxy": "NO_PROXY"} {
		list := cmp.Or(host.Getenv(name), host.Getenv(other))
		if list != "*" && !slices.Contains(strings.Split(list, ","), "127.0.0.1") {
			list = strings.TrimPrefix(list+",127.0.0.1", ",")
		}
		env[name] = Var{Name: name, Value: list}
	}
}

// LooksSecret reports whether a variable is named like a secret, or holds a
// URL with a password.
func LooksSecret(name, value string) bool {
	name = strings.ToUpper(name)
	if strings.HasSuffix(name, "_FILE") || strings.HasSuffix(name, "_DESCRIPTOR") || value == "" {
		return false
	}
	for _, word := range []string{"KEY", "TOKEN", "SECRET", "PASS", "CREDENTIAL", "AUTH", "COOKIE", "HEADERS"} {
		if strings.Contains(name, word) {
			return true
		}
	}
	colon, at := strings.Index(value, ":"), strings.LastIndex(value, "@")
	return colon >= 0 && at > colon
}
