package server

import (
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/metaharness/metaharness/internal/console/machine"
	"github.com/metaharness/metaharness/internal/console/store"
	"github.com/metaharness/metaharness/internal/dev/testkit"
)

func TestOptionsThatWouldBeUnsafeAreRefused(t *testing.T) {
	for words, options := range map[string]Options{
		"is not loopback":  {Listen: "0.0.0.0:7420"},
		"in the clear":     {Listen: ":7420", URL: "https://console.example"},
		"go together":      {Listen: "127.0.0.1:0", Certificate: "a.pem"},
		"give it with":     {Listen: ":7420", BehindProxy: true},
		"must be https":    {Listen: ":7420", BehindProxy: true, URL: "http://console.example"},
		"with no path":     {Listen: ":7420", BehindProxy: true, URL: "https://example.com/console"},
		"just when":        {Listen: "127.0.0.1:0", URL: "https://console.example"},
		"the webhook must": {Listen: "127.0.0.1:0", Webhook: "http://chat.example/hook"},
		"not an address":   {Listen: "7420"},
	} {
		if err := options.check(); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("%+v: got %v, want %q", options, err, words)
		}
	}
}

func TestOneServerHasAFolder(t *testing.T) {
	s := newStage(t)
	_, err := Listen(t.Context(), s.Options)
	s.wantError(err, "another console serves")
	for _, file := range []string{store.DatabaseName, store.DatabaseName + "-wal"} {
		if mode := must(os.Stat(filepath.Join(s.Data, file)))(t).Mode(); mode&0o077 != 0 {
			t.Errorf("%s has the mode %v", file, mode)
		}
	}
	s.restart(s.Data)
	if s.FirstLink != "" {
		t.Error("there is a first link, though an admin has signed in")
	}
}

func inPEM(kind string, der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})
}

// joinsOverTLS enrolls and pushes, and signs in with the client of a server that has the same certificate.
func (s *stage) joinsOverTLS(trusted *httptest.Server) {
	link := must(s.store.InviteMachine(s.Context(), store.Operator, "one", "admin", false))(s).URL
	_, err := machine.Enroll(s.Context(), []string{"XDG_STATE_HOME=" + s.TempDir()}, link, "", false)
	s.wantError(err, "certificate")
	m := s.enrollWith(link, string(inPEM("CERTIFICATE", trusted.Certificate().Raw)))
	m.run("call", 2)
	m.wantPushed(2)

	_, token, _ := strings.Cut(s.FirstLink, "=")
	request := must(http.NewRequestWithContext(s.Context(), "POST", s.Address()+"/api/join", strings.NewReader(`{"token":"`+token+`"}`)))(s)
	request.Header.Set("Origin", s.Address())
	response, err := trusted.Client().Do(request)
	testkit.Must(s, err)
	defer response.Body.Close()
	if cookie := response.Header.Get("Set-Cookie"); !strings.HasPrefix(cookie, "__Host-") || !strings.HasSuffix(cookie, "HttpOnly; Secure; SameSite=Strict") {
		s.Errorf("status %d, and the cookie %s", response.StatusCode, cookie)
	}
}

func TestWithACertificate(t *testing.T) {
	testkit.Slow(t)
	lender := httptest.NewTLSServer(nil)
	t.Cleanup(lender.Close)
	certificate, key := filepath.Join(t.TempDir(), "cert.pem"), filepath.Join(t.TempDir(), "key.pem")
	private := must(x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey))(t)
	must(0, os.WriteFile(certificate, inPEM("CERTIFICATE", lender.Certificate().Raw), 0o600))(t)
	must(0, os.WriteFile(key, inPEM("PRIVATE KEY", private), 0o600))(t)
	newStage(t, func(o *Options) { o.Certificate, o.Key = certificate, key }).joinsOverTLS(lender)
}

func TestBehindAProxy(t *testing.T) {
	target := &url.URL{Scheme: "http"}
	proxy := httptest.NewUnstartedServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) }})
	t.Cleanup(proxy.Close)
	s := newStage(t, func(o *Options) { o.BehindProxy, o.URL = true, "https://"+proxy.Listener.Addr().String()+"/" })
	target.Host = s.listener.Addr().String()
	proxy.StartTLS()
	s.joinsOverTLS(proxy)
}
