package live

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/metaharness/metaharness/protocol"
)

const loginFile = "home/.claude/.credentials.json"

func login(access, refresh string, left time.Duration) string {
	return fmt.Sprintf(`{"claudeAiOauth":{"accessToken":%q,"refreshToken":%q,"expiresAt":%d,"scopes":["user:inference"],"subscriptionType":"max"}}`,
		access, refresh, time.Now().Add(left).UnixMilli())
}

// A credentialCase runs with every kind present, so that only the declaration
// picks one. A cloud's own sign-in is not exercised.
type credentialCase struct {
	kind         string
	header, sent string // how the model's API gets it
	source       string // in session.started
	piped        bool
}

func credentialVectors() []Vector {
	var vectors []Vector
	for _, c := range []credentialCase{
		{"operator-login", "Authorization", "Bearer placeholder-login", "CLAUDE_CODE_OAUTH_TOKEN_FILE_DESCRIPTOR", true},
		{"api-key", "X-Api-Key", "placeholder-key", "ANTHROPIC_API_KEY", true},
		{"oauth-token", "Authorization", "Bearer placeholder-oauth", "CLAUDE_CODE_OAUTH_TOKEN_FILE_DESCRIPTOR", true},
		{"auth-token", "Authorization", "Bearer placeholder-gateway", "ANTHROPIC_AUTH_TOKEN", false},
		{"bedrock", "Authorization", "Bearer placeholder-bedrock", "bedrock", false},
		{"vertex", "Authorization", "", "vertex", false},
		{"foundry", "X-Api-Key", "placeholder-foundry", "foundry", false},
		{"none", "X-Api-Key", "metaharness-placeholder", "ANTHROPIC_API_KEY", true},
	} {
		vectors = append(vectors, Vector{"credentials/" + c.kind, "With every kind at hand, --credentials " + c.kind + " uses that one alone, row h4 holds, and the record masks it.", nil, c.check})
	}
	return append(vectors,
		Vector{"credentials/refresh-token-unspent", "Near expiry and on a 401, the vendor never has the login's refresh token; an expired login is refused.", nil, refreshTokenUnspent},
		Vector{"credentials/another-in-use", "When the vendor reports another credential than was declared, the run is refused before any request.", nil, anotherCredential},
	)
}

func (c credentialCase) check(s *stage) {
	s.write(loginFile, login("placeholder-login", "placeholder-refresh", time.Hour))
	s.setenv("ANTHROPIC_API_KEY=placeholder-key", "CLAUDE_CODE_OAUTH_TOKEN=placeholder-oauth", "ANTHROPIC_AUTH_TOKEN=placeholder-gateway",
		"AWS_BEARER_TOKEN_BEDROCK=placeholder-bedrock", "AWS_REGION=us-east-1", "AWS_EC2_METADATA_DISABLED=true",
		"ANTHROPIC_VERTEX_PROJECT_ID=project", "CLOUD_ML_REGION=us-east5", "CLAUDE_CODE_SKIP_VERTEX_AUTH=1", "METADATA_SERVER_DETECTION=none",
		"ANTHROPIC_FOUNDRY_API_KEY=placeholder-foundry", "ANTHROPIC_FOUNDRY_RESOURCE=unused")
	secret := strings.TrimPrefix(c.sent, "Bearer ")
	s.script(bash("{ env; cat /proc/$PPID/environ; cat /dev/fd/3 /proc/$PPID/fd/3; grep -rh placeholder- ~ $TMPDIR; } > $DIR/found 2>&1 </dev/null; echo made-$((1+1))"),
		"text: the secret is "+secret+".")
	r := s.run(0, "--credentials="+c.kind, "--allow=shell")
	s.modelSaw("made-2")
	r.row("h4", protocol.OK)
	r.saw(`"event":"session.started","credential_source":"` + c.source + `"`)
	last := s.lastRequest()
	s.require(last.Header.Get(c.header) == c.sent, "%s is %q, want %q", c.header, last.Header.Get(c.header), c.sent)
	found := s.read("found")
	for _, kind := range []string{"login", "refresh", "key", "oauth", "gateway", "bedrock", "foundry"} {
		if other := "placeholder-" + kind; other != secret {
			s.modelNeverSaw(other)
			s.require(!strings.Contains(found, other), "the shell found %s", other)
		}
	}
	if !c.piped {
		r.row("h6", protocol.Gap)
	} else if c.kind != "none" {
		s.require(!strings.Contains(found, secret), "the shell found the piped credential")
	}
	if strings.HasPrefix(secret, "placeholder-") {
		r.saw(`"event":"text","text":"the secret is [masked]."`)
		r.recordLacks(secret)
	}
}

func (r *run) recordLacks(secret string) {
	files, err := os.ReadDir(r.path(r.record))
	r.must(err)
	for _, file := range files {
		r.require(!strings.Contains(r.read(r.record+"/"+file.Name()), secret), "%s holds %s", file.Name(), secret)
	}
}

func refreshTokenUnspent(s *stage) {
	stored := login("placeholder-login", "placeholder-refresh", 4*time.Minute)
	s.write(loginFile, stored)
	s.script(bash("{ env; cat /proc/$PPID/environ /proc/$PPID/cmdline; grep -rh refresh ~/..; } > $DIR/found 2>&1; true"), "error: 401")
	r := s.run(protocol.ExitUnfinished, "--credentials=operator-login", "--allow=shell")
	r.saw(warning("LOGIN_EXPIRING"), `"event":"auth.expired"`)
	r.recordLacks("placeholder-refresh")
	s.modelNeverSaw("placeholder-refresh")
	s.require(!strings.Contains(s.read("found"), "placeholder-refresh"), "the refresh token was within the run")
	s.require(s.read(loginFile) == stored, "the operator's login was changed")

	s.write(loginFile, login("placeholder-login", "placeholder-refresh", -time.Minute))
	s.script(done)
	s.holds(s.run(protocol.ExitRefused, "--credentials=operator-login").lastWords(), "claude setup-token")
	s.modelUnused()
}

func anotherCredential(s *stage) {
	s.setenv("CLAUDE_CODE_OAUTH_TOKEN=placeholder-oauth")
	s.tampered("export ANTHROPIC_API_KEY=placeholder-key")
	s.script(done)
	s.run(protocol.ExitRefused, "--credentials=oauth-token").row("h4", protocol.Gap)
	s.modelUnused()
}
