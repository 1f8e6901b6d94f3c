package sandbox

import (
	"net"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/shell"
	"github.com/metaharness/metaharness/internal/world/toolchain"
)

// useBroker tells each usual client of the proxy, in the way that it listens to.
// It also keeps out the operator's own proxy, whose URL may hold a password.
func useBroker(plan *adapter.LaunchPlan, o Options) {
	const proxy = "http://" + adapter.EgressAddr
	direct := append(slices.Clone(o.Direct), adapter.BrokerHost)
	env := map[string]adapter.Var{}
	set := func(name, value string) { env[name] = adapter.Var{Name: name, Value: value} }

	set("NODE_USE_ENV_PROXY", "1")
	if plan.Container != nil { // whose /etc/ssh is the image's
		set("GIT_SSH_COMMAND", sshCommand(o.Self))
	}
	image := adapter.Host{Env: o.ImageEnv}
	for _, name := range []string{"GIT_SSH_COMMAND", toolchain.JavaOptions} {
		if value := image.Getenv(name); value != "" {
			env[name] = adapter.Var{Name: name, Value: value, Secret: adapter.LooksSecret(name, value)}
		}
	}
	for _, variable := range plan.Env {
		if name := strings.ToUpper(variable.Name); !strings.HasSuffix(name, "_PROXY") || name == "NODE_USE_ENV_PROXY" {
			env[variable.Name] = variable
		}
	}
	for name := range strings.FieldsSeq("HTTP_PROXY HTTPS_PROXY http_proxy https_proxy YARN_HTTP_PROXY YARN_HTTPS_PROXY") {
		set(name, proxy)
	}
	set("NO_PROXY", strings.Join(direct, ","))
	set("no_proxy", strings.Join(direct, ","))
	plan.Env = adapter.SortedEnv(env)
	toolchain.AddJavaOptions(plan, javaProxy(direct)...)
}

func sshCommand(self []string) string {
	words := []string{"ssh"}
	for _, option := range sshOptions(self) {
		words = append(words, "-o", option)
	}
	return shell.Join(words)
}

func javaProxy(direct []string) []string {
	host, port, _ := net.SplitHostPort(adapter.EgressAddr) // it is well formed
	names := slices.DeleteFunc(slices.Clone(direct), func(own string) bool {
		return strings.HasPrefix(own, "127.") || strings.Contains(own, ":")
	})
	return []string{
		"-Dhttp.proxyHost=" + host, "-Dhttp.proxyPort=" + port, "-Dhttps.proxyHost=" + host, "-Dhttps.proxyPort=" + port,
		"-Dhttp.nonProxyHosts=" + strings.Join(append(names, "127.*"), "|"),
		"-Daether.connector.http.useSystemProperties=true", // Maven, from 3.9 on
	}
}
