// Package broker is a sandbox's only way out. It runs in the runner, on listening
// sockets that were made inside. It puts the real credential on requests to the
// model, and is an HTTP proxy to the hosts that were named.
package broker

import (
	"context"
	"crypto/subtle"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"os"
	"path"
	"slices"
	"sync"
	"time"

	"github.com/metaharness/metaharness/adapter"
)

// Options describe one run's broker.
type Options struct {
	adapter.Broker
	Hosts Hosts
	// Current is the credential as it is now.
	Current func() string
	// Refused hears of each refusal, before the one who asked does.
	Refused func(target, why string)
	// Getenv names the operator's CA files. Their proxy is this process's.
	Getenv func(string) string
	// Through, if it is set, is put in front of the way to the model. It sees no credential.
	Through func(model http.Handler) http.Handler
}

// A Broker serves until it is closed.
type Broker struct {
	Options
	ctx   context.Context
	Close context.CancelFunc

	endpoint *url.URL
	trusted  func() *tls.Config
	proxyFor func(*http.Request) (*url.URL, error)
	resolve  func(ctx context.Context, network, name string) ([]netip.Addr, error)
	isOurs   func(netip.Addr) bool
}

// New starts nothing.
func New(o Options) (*Broker, error) {
	endpoint, err := url.Parse(o.Endpoint)
	if err != nil || endpoint.Host == "" || endpoint.User != nil {
		return nil, fmt.Errorf("the model's endpoint is not a plain http or https URL; give one with --model-endpoint")
	}
	b := &Broker{
		Options: o, endpoint: endpoint,
		proxyFor: http.ProxyFromEnvironment, resolve: net.DefaultResolver.LookupNetIP, isOurs: isThisMachine,
	}
	if o.ClientCert != "" {
		if _, err := b.clientCertificate(nil); err != nil {
			return nil, err
		}
	}
	b.ctx, b.Close = context.WithCancel(context.Background())
	b.trusted = sync.OnceValue(b.loadTrust)
	return b, nil
}

func (b *Broker) loadTrust() *tls.Config {
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	for _, name := range adapter.CAVariables() {
		certificates, _ := os.ReadFile(b.Getenv(name)) // a request then fails, and says why
		roots.AppendCertsFromPEM(certificates)
	}
	return &tls.Config{RootCAs: roots}
}

// clientCertificate is read for each connection, since such certificates are often short-lived.
func (b *Broker) clientCertificate(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
	pair, err := tls.LoadX509KeyPair(b.ClientCert, b.ClientKey)
	if err != nil {
		return nil, fmt.Errorf("the client certificate %s can't be used (%w); give a PEM certificate and its key, "+
			"with no passphrase", b.ClientCert, err)
	}
	return &pair, nil
}

// Serve takes the listeners of the model, of the proxy, and of each forwarded address.
func (b *Broker) Serve(listeners []net.Listener) {
	b.ServeModel(listeners[0])
	b.serve(listeners[1], b.egress())
	for _, listener := range listeners[2:] {
		context.AfterFunc(b.ctx, func() { _ = listener.Close() }) // as above
		go b.forward(limited(listener))
	}
}

// ServeModel is for a vendor that is not confined, and needs no other way out.
func (b *Broker) ServeModel(listener net.Listener) { b.serve(listener, b.model()) }

func (b *Broker) serve(listener net.Listener, handler http.Handler) {
	server := &http.Server{Handler: handler, ErrorLog: quiet(), ReadHeaderTimeout: time.Minute, BaseContext: func(net.Listener) context.Context { return b.ctx }}
	context.AfterFunc(b.ctx, func() { _ = server.Close() }) // the run is over
	go server.Serve(limited(listener))                      //nolint:errcheck // it ends when it is closed
}

func quiet() *log.Logger { return log.New(io.Discard, "", 0) }

// relay streams a reply as it comes.
func (b *Broker) relay(transport *http.Transport, rewrite func(*httputil.ProxyRequest)) http.Handler {
	transport.DisableCompression, transport.IdleConnTimeout, transport.TLSHandshakeTimeout = true, time.Minute, 30*time.Second
	context.AfterFunc(b.ctx, transport.CloseIdleConnections)
	proxy := &httputil.ReverseProxy{
		Transport: transport, Rewrite: rewrite, FlushInterval: -1, ErrorLog: quiet(),
		ErrorHandler: func(w http.ResponseWriter, r *http.Request, err error) { unreachable(w, r.URL.Host, err) },
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Otherwise a quick reply closes the request's body under the transport, which then cuts the reply off.
		_ = http.NewResponseController(w).EnableFullDuplex() // our own server supports it
		proxy.ServeHTTP(w, r)
	})
}

func unreachable(w http.ResponseWriter, target string, err error) {
	http.Error(w, fmt.Sprintf("metaharness's broker could not reach %s: %v", target, err), http.StatusBadGateway)
}

func (b *Broker) refuse(w http.ResponseWriter, target, why string) {
	b.Refused(target, why)
	http.Error(w, fmt.Sprintf("metaharness's sandbox refused %s: %s", target, why), http.StatusForbidden)
}

// model sends every request to the one endpoint, whatever host it names.
func (b *Broker) model() http.Handler {
	transport := &http.Transport{Proxy: b.proxyFor, ForceAttemptHTTP2: true, DialContext: (&net.Dialer{Timeout: 30 * time.Second}).DialContext}
	relay := sync.OnceValue(func() http.Handler {
		if b.endpoint.Scheme == "https" {
			transport.TLSClientConfig = b.trusted().Clone()
			if b.ClientCert != "" {
				transport.TLSClientConfig.GetClientCertificate = b.clientCertificate
			}
		}
		return b.relay(transport, func(r *httputil.ProxyRequest) {
			r.SetURL(b.endpoint)
			for name, value := range b.Headers {
				r.Out.Header.Set(name, value)
			}
			r.Out.Header.Set(b.Header, b.Prefix+b.Current())
		})
	})
	var onward http.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { relay().ServeHTTP(w, r) })
	if b.Through != nil {
		onward = b.Through(onward)
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		among := func(patterns []string) bool {
			return r.URL.RawPath == "" && path.Clean(r.URL.Path) == r.URL.Path &&
				slices.ContainsFunc(patterns, func(pattern string) bool { ok, _ := path.Match(pattern, r.URL.Path); return ok })
		}
		switch target := r.Method + " " + r.URL.EscapedPath(); {
		case among(b.Ignored):
		case !among(b.Paths) || r.Method != http.MethodPost && r.Method != http.MethodGet || r.Header.Get("Upgrade") != "":
			b.refuse(w, target, "the credential is only for the model's API")
		case subtle.ConstantTimeCompare([]byte(r.Header.Get(b.Header)), []byte(b.Prefix+b.Placeholder)) != 1:
			b.refuse(w, target, "the request to the model is not the vendor's")
		default:
			onward.ServeHTTP(w, r)
		}
	})
}

// A limitedListener keeps the agent from using up the runner's descriptors.
type limitedListener struct {
	net.Listener
	slots chan struct{}
}

const maxConnections = 512

func limited(l net.Listener) net.Listener {
	return limitedListener{l, make(chan struct{}, maxConnections)}
}

func (l limitedListener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		select {
		case l.slots <- struct{}{}:
			return &limitedConn{conn, sync.OnceFunc(func() { <-l.slots })}, nil
		default:
			_ = conn.Close() // its owner tries again
		}
	}
}

type limitedConn struct {
	net.Conn
	release func()
}

func (c *limitedConn) Close() error {
	c.release()
	return c.Conn.Close()
}

func (c *limitedConn) CloseWrite() error { return closeWrite(c.Conn) }
