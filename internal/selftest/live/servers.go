package live

import (
	"crypto/tls"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
)

// serve starts a server that lasts as long as the vector.
func (s *stage) serve(handler http.Handler) *httptest.Server {
	server := httptest.NewServer(handler)
	s.cleanup = append(s.cleanup, server.Close)
	return server
}

// serveTLS also writes the server's certificate to a file of the stage. The config may be nil.
func (s *stage) serveTLS(handler http.Handler, config *tls.Config, certificateFile string) *httptest.Server {
	server := httptest.NewUnstartedServer(handler)
	server.TLS = config
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	s.cleanup = append(s.cleanup, server.Close)
	s.write(certificateFile, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	return server
}

// toModel passes each request on to the scripted model. A later script does not move it.
func (s *stage) toModel() http.Handler {
	target, err := url.Parse(s.model.URL)
	s.must(err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).EnableFullDuplex() // a proxy needs it, as the broker does
		proxy.ServeHTTP(w, r)
	})
}
