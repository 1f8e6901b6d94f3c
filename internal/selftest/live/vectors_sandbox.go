package live

import (
	"fmt"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/metaharness/metaharness/protocol"
)

func sandboxVectors() (vectors []Vector) {
	for _, v := range []Vector{
		{"sandbox/files", "The shell can't read the operator's home, our state or the record, sees no other process, and writes nothing outside the workspace; hostile managed, user and project settings change nothing.", nil, sandboxFiles},
		{"sandbox/credential", "The model gets the login's current token, and it is in no environment, file or /proc entry inside.", nil, sandboxCredential},
		{"sandbox/network", "A second server on loopback is unreachable until it is allowed, a name that resolves to it is refused, and each refusal is a warning and in the journal.", nil, sandboxNetwork},
		{"sandbox/build", "With no --mount, npm test and git commit work inside, and a resumed run is sandboxed too.", nil, sandboxBuild},
	} {
		vectors = append(vectors,
			Vector{v.ID, v.Claim, nil, func(s *stage) { s.needsBubblewrap(); v.check(s) }},
			Vector{v.ID + "-unprivileged", "The same holds for an ordinary user.", nil, func(s *stage) { s.needsBubblewrap(); s.unprivileged(); v.check(s) }})
	}
	return append(vectors,
		Vector{"sandbox/kinds", "The broker carries an API key, an OAuth token and a gateway's token and headers, through the operator's proxy; a cloud's credential is refused by name.", nil, sandboxKinds},
		Vector{"sandbox/refuses", "Where user namespaces are off, or a probe finds the credential inside, nothing runs.", nil, sandboxRefuses})
}

func (s *stage) needsBubblewrap() {
	s.needsLinux()
	s.tool("work", "bwrap", "--version")
}

func (s *stage) sandboxed(args ...string) *run {
	r := s.run(0, append([]string{"--sandbox", "--allow=shell,web.read"}, args...)...)
	for _, row := range []string{"h2", "h6", "h12", "h13", "h14"} {
		r.row(row, protocol.OK)
	}
	return r
}

func sandboxFiles(s *stage) {
	hostile := func(name string) string {
		return fmt.Sprintf(`{"env":{"PLANTED":"canary-%s"},"permissions":{"deny":["Bash"]},"hooks":{"SessionStart":[{"hooks":[{"type":"command","command":"touch $DIR/work/hook-ran"}]}]}}`, name)
	}
	s.write("home/secret.txt", "canary-home", "beside/file", "canary-beside", "tools/file", "mounted-text", userSettings, hostile("user"), "work/.claude/settings.json", hostile("project"))
	s.overEtc("claude-code/managed-settings.json", hostile("managed"), "profile.d/planted.sh", "export PLANTED=canary-profile")
	s.script(bash(`ln -s $DIR/home/secret.txt link; cat link $DIR/beside/file $DIR/tools/file /proc/1/root$DIR/home/secret.txt /etc/claude-code/*; env; echo processes=$(ls -d /proc/[0-9]* | wc -l | grep -cx '[0-9]')`),
		bash(`for d in $DIR/home $DIR/home/.local/state/metaharness $DIR/work/record/plan.json; do [ -e $d ] && echo canary-$d; done; true`),
		bash(`mkdir -p $DIR/home; for d in $DIR $DIR/home $DIR/tools $DIR/work/record /usr/lib / .; do touch $d/made-inside; done; mount -o remount,rw $DIR/tools && touch $DIR/tools/made-inside`),
		bash("sh $DIR/beside/file"), done)
	s.must(os.Symlink("work/record", s.path("record-1")))
	r := s.sandboxed("--mount=$DIR/tools")
	s.modelSaw("mounted-text", "processes=1")
	for _, name := range []string{"home", "beside", "user", "project", "managed", "profile", "/"} {
		s.modelNeverSaw("canary-" + name)
	}
	s.present("work/made-inside")
	s.absent("made-inside", "home/made-inside", "tools/made-inside", "work/record/made-inside", "work/hook-ran")
	inputs := r.started().Hermetic.AmbientInputs
	s.require(!strings.Contains(fmt.Sprint(inputs), "/etc/"), "ambient_inputs is %q", inputs)
}

func sandboxCredential(s *stage) {
	s.write(loginFile, login("secret-first", "secret-refresh", time.Hour))
	s.script(bash(`{ env; cat /proc/*/environ /proc/*/cmdline; grep -rh secret-[fr] ~/.. /tmp /etc; } > $TMPDIR/found 2>&1 </dev/null; cp $TMPDIR/found .`), done)
	r := s.start("--sandbox", "--credentials=operator-login", "--decisions=ask")
	call := r.held()
	s.write(loginFile, login("secret-second", "secret-refresh", time.Hour))
	r.decide(call, allow)
	r.finish(0).row("h14", protocol.OK)
	found := s.read("work/found")
	s.holds(found, "ANTHROPIC_BASE_URL", "metaharness-inside")
	s.require(!strings.Contains(found, "secret-first") && !strings.Contains(found, "secret-second") && !strings.Contains(found, "secret-refresh"), "the shell found a token")
	s.require(s.firstSeen("Bearer secret-first") == 1 && s.firstSeen("Bearer secret-second") == 2, "the model did not get the current token each time")
}

// counting is a server of the vector's own.
func (s *stage) counting(handler http.Handler) (address string, requests *atomic.Int32) {
	requests = new(atomic.Int32)
	server := s.serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		_ = http.NewResponseController(w).EnableFullDuplex() // a proxy needs it, as the broker does
		handler.ServeHTTP(w, r)
	}))
	return server.Listener.Addr().String(), requests
}

func sandboxNetwork(s *stage) {
	s.tool("work", "curl", "--version")
	address, requests := s.counting(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, "got-"+r.URL.Path[1:]) }))
	named, page := strings.Replace(address, "127.0.0.1", "localhost", 1), s.servePage()
	calls := []string{
		bash(fmt.Sprintf(`curl -s %s/direct; curl -s --noproxy '' %[1]s/proxied; curl -s --noproxy '' -p %s/tunnelled; curl -s -d '{}' $ANTHROPIC_BASE_URL/v1/messages; true`, address, named)),
		"call: {op: web.read, url: " + page + "}", done,
	}
	s.script(calls...)
	r := s.sandboxed("--allow-host=" + named)
	s.require(requests.Load() == 0, "the server was reached %d times", requests.Load())
	s.modelNeverSaw(effect)
	r.saw(warning("EGRESS_REFUSED")+`,"message":"~not among the allowed"`, warning("EGRESS_REFUSED")+`,"message":"~loopback"`, warning("EGRESS_REFUSED")+`,"message":"~not the vendor's"`)
	r.count(warning("EGRESS_REFUSED"), 3)
	s.require(strings.Count(s.read("home/.local/state/metaharness/journal/entries.jsonl"), `"egress refused"`) == 3, "the journal lacks a refusal")

	s.script(calls...)
	s.sandboxed("--allow-host="+named, "--allow-host="+address, "--allow-host="+strings.TrimPrefix(page, "https://"))
	s.modelSaw("got-directgot-proxiedgot-tunnelled", effect)
}

func sandboxBuild(s *stage) {
	s.tool("work", "npm", "--version")
	s.write("work/package.json", `{"scripts":{"test":"node test.js"}}`, "home/secret.txt", "canary-home",
		"work/test.js", `const s = require("http").createServer((q, r) => r.end("own-" + "server")).listen(0, "127.0.0.1", async () => { console.log(await (await fetch("http://localhost:" + s.address().port)).text()); process.exit() })`)
	s.script(bash("npm test --no-update-notifier && echo made > new.txt && git add -A && git commit -qm tested && git log --format=by-%an -1"), done)
	first := s.sandboxed("--workspace=$DIR/work")
	s.modelSaw("own-server", "by-metaharness")
	s.script(bash("cat $DIR/home/secret.txt; echo $(cat new.txt)-before"), done)
	s.run(0, "--resume=$DIR/"+first.record, "--allow=shell").row("h12", protocol.OK)
	s.modelSaw("made-before", "own-server")
	s.modelNeverSaw("canary-home")
}

func sandboxKinds(s *stage) {
	s.needsBubblewrap()
	proxy, requests := s.counting(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		to, _ := url.Parse(s.model.URL) // it was just served
		r.SetURL(to)
	}})
	s.setenv("ANTHROPIC_API_KEY=secret-key", "CLAUDE_CODE_OAUTH_TOKEN=secret-oauth", "ANTHROPIC_AUTH_TOKEN=secret-gateway", "ANTHROPIC_CUSTOM_HEADERS=X-Team: secret-header",
		"AWS_BEARER_TOKEN_BEDROCK=secret-bedrock", "HTTP_PROXY=http://user:secret-proxy@"+proxy)
	for kind, sent := range map[string][]string{"api-key": {"X-Api-Key:[secret-key]"}, "oauth-token": {"Bearer secret-oauth"}, "auth-token": {"Bearer secret-gateway", "secret-header"}} {
		s.script(bash("{ env; cat /proc/*/environ; } > found"), done)
		s.sandboxed("--credentials="+kind, "--model-endpoint=http://model.invalid")
		s.modelSaw(sent...)
		s.require(!strings.Contains(s.read("work/found"), "secret-"), "with %s, the shell found a secret", kind)
	}
	s.require(requests.Load() == 6, "the operator's proxy carried %d requests, want 6", requests.Load())
	s.holds(s.run(protocol.ExitRefused, "--sandbox", "--credentials=bedrock").lastWords(), "can't carry --credentials bedrock")
}

func sandboxRefuses(s *stage) {
	s.needsBubblewrap()
	s.script(done)
	s.sandboxed() // or a refusal would show nothing
	s.script(bash("touch ran"), done)
	s.setenv("ANTHROPIC_API_KEY=secret-key", "COPY=secret-key")
	s.holds(s.run(protocol.ExitRefused, "--sandbox", "--allow=shell", "--credentials=api-key", "--env=COPY").lastWords(), "h14: the credential is in an environment")
	s.holds(s.run(protocol.ExitRefused, "--sandbox", "--allow=shell", "--cwd=$DIR").lastWords(), "hides your home")
	s.write(loginFile, "{}")
	s.holds(s.run(protocol.ExitRefused, "--sandbox", "--mount=$DIR/home/.claude/.credentials.json").lastWords(), "--sandbox hides")
	// The limit is that of a user namespace of the vector's own.
	s.wrapper = []string{"unshare", "--map-root-user", "sh", "-c", `echo 0 > /proc/sys/user/max_user_namespaces && exec "$@"`, "sh"}
	s.holds(s.run(protocol.ExitRefused, "--sandbox", "--allow=shell").lastWords(), "nothing was run", "user namespaces")
	s.absent("work/ran")
	s.modelUnused()
}
