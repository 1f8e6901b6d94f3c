package live

import (
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/metaharness/metaharness/internal/selftest/rig"
	"github.com/metaharness/metaharness/protocol"
)

func TestSandbox(t *testing.T) {
	target := pinned(t)["claude"]
	for name, check := range map[string]func(*stage){
		"clients": usualClients, "container-clients": containerClients, "own-server": ownServer,
		"system": systemPrograms, "causes": causesOfFailure, "managers": versionManagers,
	} {
		onStage(t, name, target, func(s *stage) {
			s.needsBubblewrap()
			check(s)
		})
	}
}

// shellSays runs one command, and returns its output.
func (s *stage) shellSays(command string, flags ...string) (string, *run) {
	s.script(bash("{ "+command+"\n} > said 2>&1 </dev/null; true"), done)
	r := s.run(0, append(flags, "--allow=shell")...)
	if s.has("work/said") {
		return s.read("work/said"), r
	}
	return r.patch(), r
}

// namedServers are a web server and one that greets like ssh's, at names that only this stage knows.
func (s *stage) namedServers() (web, greeter string, flags []string) {
	address, _ := s.counting(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintln(w, "got-"+r.URL.Path[1:])
	}))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	s.must(err)
	s.cleanup = append(s.cleanup, func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			fmt.Fprint(conn, "SSH-2.0-got_greeting\r\n")
			_, _ = conn.Read(make([]byte, 256))
			_ = conn.Close()
		}
	}()
	s.overEtc("hosts", "127.0.0.1 localhost proxied.test forwarded.test\n")
	web, greeter = strings.TrimPrefix(address, "127.0.0.1:"), strings.TrimPrefix(listener.Addr().String(), "127.0.0.1:")
	// Only a name with a port is forwarded, so the other is reached by the proxy or not at all.
	return web, greeter, []string{
		"--allow-host=proxied.test,forwarded.test:" + greeter + ",127.0.0.1:" + web + ",127.0.0.1:" + greeter,
	}
}

func usualClients(s *stage) {
	for _, tool := range [][]string{{"java", "--version"}, {"ssh", "-V"}, {"python3", "-V"}} {
		s.tool("work", tool...)
	}
	web, greeter, flags := s.namedServers()
	s.write("work/Get.java", `class Get { public static void main(String[] a) throws Exception {
		new java.net.URL(a[0]).openStream().transferTo(System.out); } }`)
	said, r := s.shellSays(strings.NewReplacer("WEB", "http://proxied.test:"+web, "PORT", greeter).Replace(`
		java Get.java WEB/java
		python3 -c 'import urllib.request as u; print(u.urlopen("WEB/python").read())'
		GIT_SSH_COMMAND='ssh -v' git ls-remote ssh://git@proxied.test:PORT/repository 2>&1 | grep 'remote software'
		head -n 1 < /dev/tcp/forwarded.test/PORT
		git ls-remote git@other.test:repository`), append(flags, "--sandbox")...)
	s.holds(said, "got-java", "got-python", "version got_greeting", "SSH-2.0-got_greeting", "add --allow-host other.test:22")
	r.count(warning("EGRESS_REFUSED"), 1)
}

func containerClients(s *stage) {
	s.tool("work", "ssh", "-V")
	podman := s.engine()
	s.image(podman, rig.Image{Name: taskImage, Programs: []string{"ssh", "getent"}})
	_, greeter, flags := s.namedServers()
	said, _ := s.shellSays(strings.ReplaceAll(`
		eval "$GIT_SSH_COMMAND" -v -p PORT proxied.test 2>&1 | grep 'remote software'
		head -n 1 < /dev/tcp/forwarded.test/PORT
		echo own=$(getent ahosts $HOSTNAME)`, "PORT", greeter), append(flags, "--image="+taskImage, "--engine=podman")...)
	s.holds(said, "version got_greeting", "SSH-2.0-got_greeting", "own=127.0.0.1")
}

func ownServer(s *stage) {
	s.tool("work", "python3", "-V")
	s.write("work/own.py", `import http.server, socket, subprocess, threading, urllib.request
server = http.server.HTTPServer(("0.0.0.0", 0), http.server.SimpleHTTPRequestHandler)
threading.Thread(target=server.serve_forever, daemon=True).start()
for host in "0.0.0.0", "127.0.0.2", "localhost", socket.gethostname():
    url = f"http://{host}:{server.server_port}/own.py"
    print("reached", urllib.request.urlopen(url).status, subprocess.call(["curl", "-fso", "/dev/null", url]))
`)
	said, r := s.shellSays("python3 own.py", "--sandbox", "--allow-host=*")
	s.require(strings.Count(said, "reached 200 0") == 4, "%s", said)
	r.count(warning("EGRESS_REFUSED"), 0)
}

func systemPrograms(s *stage) {
	s.tool("work", "mvn", "-v")
	s.tool("work", "chromium", "--version")
	said, _ := s.shellSays(`mvn -v; chromium --version; touch /var/tmp/made && echo wrote-it; ls /etc/maven/*.xml`, "--sandbox")
	s.holds(said, "Apache Maven", "Chromium ", "wrote-it")
	s.require(!strings.Contains(said, "settings.xml"), "Maven's settings, which may hold a password, are there")
}

func causesOfFailure(s *stage) {
	refusal := func(flags ...string) string {
		return s.run(protocol.ExitRefused, append(flags, "--sandbox")...).lastWords()
	}
	s.script(done)
	s.write("mcp.json", `{"mcpServers":{"docs":{"type":"http","url":"https://mcp.example.invalid/"}}}`)
	s.holds(refusal("--mcp-config=$DIR/mcp.json"), `"docs"`, "add --allow-host mcp.example.invalid:443")
	s.mounting("mount --bind /dev/null /proc/version")
	s.holds(refusal(), "parts of /proc are masked")
	s.write("old/bwrap", "#!/bin/sh\necho 'bwrap: Unknown option --perms' >&2; exit 1")
	s.setenv("PATH=$DIR/old:/usr/bin:/bin")
	s.holds(refusal(), "bubblewrap is too old")
	s.modelUnused()
}

// The managers here are scripts that find their files as the real ones do.
func versionManagers(s *stage) {
	says := func(word string) string { return "#!/bin/sh\necho ran-" + word }
	s.write("work/package.json", "{}", "home/.npmrc", "canary",
		"home/.cargo/bin/rustup", "#!/bin/sh\nexec ~/.rustup/toolchains/$(cat ~/.rustup/settings.toml)/bin/cargo",
		"home/.rustup/settings.toml", "stable", "home/.rustup/toolchains/stable/bin/cargo", says("rustup"),
		"home/.cargo/credentials.toml", "canary",
		"home/.nvm/versions/node/v1/bin/of-nvm", says("nvm"), "home/.nvm/versions/node/v1/etc/npmrc", "canary",
		"home/.rbenv/shims/of-rbenv", "#!/bin/sh\nexec $RBENV_ROOT/versions/$RBENV_VERSION/bin/ruby",
		"home/.rbenv/versions/1/bin/ruby", says("rbenv"), "home/.rbenv/plugins/p/.git/config", "canary",
		"home/.asdf/shims/of-asdf", "#!/bin/sh\nexec ~/.asdf/installs/$(tr ' ' / < ~/.tool-versions)/bin/tool",
		"home/.tool-versions", "tool 1", "home/.asdf/installs/tool/1/bin/tool", says("asdf"),
		"home/.sdkman/candidates/java/1/bin/of-sdkman", says("sdkman"),
		"store/profile/bin/of-profile", says("profile"), "store/profile/conda-meta/history", "canary",
		"home/bin/own-script", says("own")+" # canary")
	s.tool("home", "ln", "-s", "1", ".sdkman/candidates/java/current")
	s.tool("home", "ln", "-s", s.path("store/profile"), ".profile-link")
	folders := ".cargo/bin .nvm/versions/node/v1/bin .rbenv/shims .asdf/shims .sdkman/candidates/java/current/bin " +
		".profile-link/bin bin"
	s.setenv("RBENV_VERSION=1", "PATH=$DIR/home/"+strings.ReplaceAll(folders, " ", ":$DIR/home/")+":/usr/bin:/bin")
	const tools = "rustup; of-nvm; of-rbenv; of-asdf; of-sdkman; of-profile; own-script"
	const ran = "ran-rustup\nran-nvm\nran-rbenv\nran-asdf\nran-sdkman\nran-profile\n"

	said, _ := s.shellSays(tools)
	s.holds(said, ran+"ran-own")

	said, r := s.shellSays(tools+"; grep -r 'canar[y]' $DIR/home $DIR/store; touch ~/.rustup/toolchains/stable/made", "--sandbox")
	s.holds(said, ran, "own-script: command not found", "Read-only file system")
	s.require(!strings.Contains(said, "canary"), "the sandbox has a credential: %s", said)
	r.saw(warning("TOOLS_LEFT_OUT")+`,"message":"~PATH: $DIR/home/bin; if the build needs one, add --mount"`,
		warning("TOOLS_LEFT_OUT")+`,"message":"~--mount $DIR/home/.npmrc --env NPM_CONFIG_USERCONFIG="`)

	said, r = s.shellSays(tools, "--sandbox", "--mount=$DIR/home/bin", "--mount=$DIR/home/.npmrc")
	s.holds(said, ran+"ran-own")
	r.count(warning("TOOLS_LEFT_OUT"), 0)

	// A setup that leaves a process runs again for the check, in a new home.
	const script = "rustup; of-nvm; of-rbenv; of-asdf; of-sdkman; of-profile"
	for _, world := range []string{"--hermetic=on", "--sandbox"} {
		s.script(done)
		r = s.run(0, world, "--workspace=$DIR/work", "--setup="+script+"; sleep 600 &", "--check="+script)
		for _, log := range []string{"setup.log", "setup-again.log", "check.log"} {
			s.holds(s.read(r.record+"/"+log), ran)
		}
	}
}
