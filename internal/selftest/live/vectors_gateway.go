package live

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"strings"

	"github.com/metaharness/metaharness/protocol"
)

func gatewayVectors() []Vector {
	return []Vector{
		{"gateway/carried", "A gateway that wants a client certificate gets it, with the operator's headers, model and betas as it does bare, by a token and by a key.", nil, gatewayCarried},
		{"gateway/sandbox", "In a sandbox the broker shows the certificate and adds the headers, which the shell can't find.", nil, gatewaySandbox},
		{"gateway/left-out", "A gateway's headers go to no other address, and one warning names each variable of the vendor's that is left out.", nil, gatewayLeftOut},
		{"gateway/vertex-region", "A model pinned for Vertex is asked for in the region that is set for it.", nil, vertexRegion},
	}
}

// gateway stands before the model, refuses a caller with no certificate, and returns its address.
func (s *stage) gateway() string {
	server := s.serveTLS(s.toModel(), &tls.Config{ClientAuth: tls.RequireAnyClientCert}, "cert.pem")
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	s.must(err)
	s.write("home/key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	s.setenv("ANTHROPIC_BASE_URL="+server.URL, "NODE_EXTRA_CA_CERTS=$DIR/cert.pem",
		"CLAUDE_CODE_CLIENT_CERT=$DIR/cert.pem", "CLAUDE_CODE_CLIENT_KEY=$DIR/home/key.pem",
		"ANTHROPIC_CUSTOM_HEADERS=api-key: placeholder-header\nX-Team: search",
		"ANTHROPIC_MODEL=model-of-the-gateway", "CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS=1")
	return server.URL
}

func (s *stage) gatewayGotItsDue() {
	header := s.lastRequest().Header
	s.require(header.Get("Api-Key") == "placeholder-header" && header.Get("X-Team") == "search", "the headers were %v", header)
	s.require(s.lastModel() == "model-of-the-gateway", "the model asked for is %s", s.lastModel())
}

const noRetries = "--env=CLAUDE_CODE_MAX_RETRIES=0"

func gatewayCarried(s *stage) {
	s.script("text: the header is placeholder-header")
	endpoint := "--model-endpoint=" + s.gateway()
	s.setenv("ANTHROPIC_API_KEY=placeholder-key")
	s.runBare()
	bareBetas := s.lastRequest().Header.Get("Anthropic-Beta")
	s.setenv("ANTHROPIC_AUTH_TOKEN=placeholder-gateway")
	for _, kind := range []string{"auth-token", "api-key"} {
		r := s.run(0, "--credentials="+kind, endpoint, noRetries)
		s.gatewayGotItsDue()
		for beta := range strings.SplitSeq(s.lastRequest().Header.Get("Anthropic-Beta"), ",") {
			s.require(strings.Contains(bareBetas, beta), "with %s the request has the beta %s, and bare it has not", kind, beta)
		}
		r.count(warning("ENV_LEFT_OUT"), 0)
		r.recordLacks("placeholder-header")
	}
}

func gatewaySandbox(s *stage) {
	s.needsBubblewrap()
	s.script(bash("{ env; cat /proc/$PPID/environ $DIR/home/key.pem; } > found 2>&1; true"), done)
	endpoint := "--model-endpoint=" + s.gateway()
	s.setenv("ANTHROPIC_API_KEY=placeholder-key")
	s.sandboxed("--credentials=api-key", endpoint, noRetries).count(warning("ENV_LEFT_OUT"), 0)
	s.gatewayGotItsDue()
	for _, secret := range []string{"placeholder-header", "PRIVATE KEY"} {
		s.require(!strings.Contains(s.read("work/found"), secret), "the shell found %s", secret)
	}
	s.write("home/key.pem", "no key")
	s.holds(s.run(protocol.ExitRefused, "--sandbox", "--credentials=api-key", endpoint).lastWords(), "the client certificate")
}

func gatewayLeftOut(s *stage) {
	s.script(done)
	s.gateway()
	s.setenv("ANTHROPIC_API_KEY=placeholder-key", "CLAUDE_CODE_MAX_OUTPUT_TOKENS=4321")
	r := s.run(0, "--credentials=api-key")
	s.modelNeverSaw("placeholder-header", "model-of-the-gateway", `"max_tokens":4321`)
	r.count(warning("ENV_LEFT_OUT"), 1)
	for _, name := range []string{"ANTHROPIC_CUSTOM_HEADERS", "ANTHROPIC_MODEL", "CLAUDE_CODE_MAX_OUTPUT_TOKENS", "--env NAME"} {
		r.saw(warning("ENV_LEFT_OUT") + `,"message":"~` + name + `"`)
	}
	s.run(0, "--credentials=api-key", "--env=CLAUDE_CODE_MAX_OUTPUT_TOKENS").count(`"message":"~MAX_OUTPUT_TOKENS"`, 0)
	s.modelSaw(`"max_tokens":4321`)
}

func vertexRegion(s *stage) {
	s.setenv("ANTHROPIC_VERTEX_PROJECT_ID=project", "CLOUD_ML_REGION=us-east5", "CLAUDE_CODE_SKIP_VERTEX_AUTH=1",
		"METADATA_SERVER_DETECTION=none", "ANTHROPIC_MODEL=claude-haiku-4-5@20251001", "VERTEX_REGION_CLAUDE_HAIKU_4_5=europe-west1")
	s.script(done)
	s.run(0, "--credentials=vertex")
	asked := s.lastRequest().Path
	s.require(strings.Contains(asked, "/europe-west1/") && strings.Contains(asked, "claude-haiku-4-5@"), "the request went to %s", asked)
}
