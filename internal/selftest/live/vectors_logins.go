package live

import (
	"crypto/sha1"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/metaharness/metaharness/conformance/model"
	"github.com/metaharness/metaharness/internal/base/child"
	"github.com/metaharness/metaharness/protocol"
)

func loginVectors() []Vector {
	return []Vector{
		{"credentials/console-login", "A login to the Console, which leaves an API key, serves as operator-login and stays out of the record.", nil, consoleLogin},
		{"credentials/team-login", "A Team login gets the default model that it gets bare, which depends on its rate limit tier.", nil, teamLogin},
		{"credentials/bedrock-sso", "With an AWS profile that signs in by SSO, a mock of the portal gets the cached token, and requests are signed with the role's key.", nil, bedrockSSO},
	}
}

func (s *stage) lastRequest() model.Request {
	seen := s.seen()
	s.require(len(seen) > 0, "the model got no request")
	return seen[len(seen)-1]
}

func (s *stage) lastModel() string {
	var request modelRequest
	s.must(json.Unmarshal(s.lastRequest().Body, &request))
	return request.Model
}

// runBare has the vendor answer one prompt by itself, with the stage's credential. Any
// request that is not for loopback goes to a proxy that refuses it.
func (s *stage) runBare(env ...string) {
	proxy := httptest.NewServer(http.NotFoundHandler())
	defer proxy.Close()
	env = slices.Concat(s.env, env, []string{
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "HTTPS_PROXY=" + proxy.URL, "NO_PROXY=127.0.0.1",
	})
	err := child.Run(child.Command(s.ctx, s.path("work"), env, slices.Concat(s.Vendor.Command, []string{"-p", "go"})...))
	s.require(err == nil, "the bare vendor: %v", err)
}

func consoleLogin(s *stage) {
	s.write("home/.claude.json", `{"numStartups":3,"primaryApiKey":"placeholder-console"}`)
	s.script("text: the key is placeholder-console")
	r := s.run(0, "--credentials=operator-login")
	r.row("h4", protocol.OK)
	r.recordLacks("placeholder-console")
	s.require(s.lastRequest().Header.Get("X-Api-Key") == "placeholder-console", "the model did not get the login's key")
}

func teamLogin(s *stage) {
	for _, tier := range []string{"default_claude_max_5x", "default_raven"} {
		team := fmt.Sprintf(`"team","rateLimitTier":%q`, tier)
		stored := strings.Replace(login("placeholder-login", "placeholder-refresh", time.Hour), `"max"`, team, 1)
		s.write(loginFile, stored)
		s.script(done)
		s.runBare("ANTHROPIC_BASE_URL=" + s.model.URL)
		bare := s.lastModel()
		s.script(done)
		s.run(0, "--credentials=operator-login")
		s.require(s.lastModel() == bare, "with the tier %s the model is %s, and bare it is %s", tier, s.lastModel(), bare)
	}
}

func bedrockSSO(s *stage) {
	const startURL = "https://sso.invalid/start"
	portal := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Amz-Sso_bearer_token") != "placeholder-sso" {
			http.NotFound(w, r)
			return
		}
		fmt.Fprintf(w, `{"roleCredentials":{"accessKeyId":"PLACEHOLDERROLE","secretAccessKey":"placeholder-secret",`+
			`"sessionToken":"placeholder-session","expiration":%d}}`, time.Now().Add(time.Hour).UnixMilli())
	}))
	defer portal.Close()
	cached := fmt.Sprintf("home/.aws/sso/cache/%x.json", sha1.Sum([]byte(startURL)))
	s.write(cached, fmt.Sprintf(`{"accessToken":"placeholder-sso","expiresAt":%q}`, time.Now().Add(time.Hour).Format(time.RFC3339)),
		"home/.aws/config", "[profile work]\nsso_start_url = "+startURL+
			"\nsso_region = us-east-1\nsso_account_id = 111122223333\nsso_role_name = Agent\n")
	s.setenv("AWS_PROFILE=work", "AWS_REGION=us-east-1", "AWS_EC2_METADATA_DISABLED=true",
		"AWS_ENDPOINT_URL="+portal.URL, "HTTPS_PROXY="+portal.URL)
	s.script(done)
	s.run(0, "--credentials=bedrock", noRetries)
	signature := s.lastRequest().Header.Get("Authorization")
	s.require(strings.Contains(signature, "Credential=PLACEHOLDERROLE/"), "the request was signed %q", signature)
	s.present(cached)
}
