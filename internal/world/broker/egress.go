package broker

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"strconv"
	"sync"
	"time"
)

// A route is how a request that was admitted goes on: through the operator's proxy,
// or else to the very addresses that were checked, so that no second look-up can differ.
type route struct {
	proxy     *url.URL
	addresses []netip.AddrPort
	target    string
}

type routeKey struct{}

// admit gives a route, or why the target is refused, or an error for one that is allowed and can't be found.
func (b *Broker) admit(ctx context.Context, scheme, target string) (r route, refusal string, err error) {
	name, portText, _ := net.SplitHostPort(target) // the port then doesn't parse
	number, err := strconv.ParseUint(portText, 10, 16)
	port := uint16(number)
	literal, notLiteral := netip.ParseAddr(name)
	named := notLiteral == nil && b.Hosts.address(literal, port) || notLiteral != nil && b.Hosts.name(name, port)
	if err != nil || !named && !b.Hosts.public(port) {
		return r, "it is not among the allowed hosts; the operator can add --allow-host " + target, nil
	}
	r.target = target
	if r.proxy, err = b.proxyFor(&http.Request{URL: &url.URL{Scheme: scheme, Host: target}}); err != nil {
		return r, "", errors.New("the operator's proxy setting is not valid")
	}
	addresses := []netip.Addr{literal}
	if notLiteral != nil {
		addresses, err = b.resolve(ctx, "ip", name)
	}
	// Behind a proxy, often only that can look names up. It may know private ones, which '*' does not open.
	if len(addresses) == 0 && r.proxy != nil {
		if !named {
			refusal = "it can't be looked up here, so it is not known to be public; the operator can add --allow-host " + target
		}
		return r, refusal, nil
	}
	for _, address := range addresses {
		to := netip.AddrPortFrom(address.Unmap(), port)
		if closed := isInternal(address) || !named && b.isOurs(to.Addr()); closed && !b.Hosts.address(address, port) {
			refusal = fmt.Sprintf("it resolves to %s, which is loopback, link-local, private or this machine's; "+
				"the operator can add --allow-host %s", to.Addr(), to)
		} else {
			r.addresses = append(r.addresses, to)
		}
	}
	// A proxy might pick any of them.
	if len(r.addresses) > 0 && r.proxy == nil {
		refusal = ""
	}
	return r, refusal, err
}

func (b *Broker) egress() http.Handler {
	routeOf := func(ctx context.Context) route { r, _ := ctx.Value(routeKey{}).(route); return r }
	relay := b.relay(&http.Transport{
		Proxy:       func(r *http.Request) (*url.URL, error) { return routeOf(r.Context()).proxy, nil },
		DialContext: func(ctx context.Context, _, address string) (net.Conn, error) { return routeOf(ctx).dial(ctx, address) },
	}, func(*httputil.ProxyRequest) {})
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		scheme, target := "https", req.Host
		if req.Method != http.MethodConnect {
			if scheme, target = "http", net.JoinHostPort(req.URL.Hostname(), cmp.Or(req.URL.Port(), "80")); req.URL.Scheme != "http" {
				b.refuse(w, req.Host, "the proxy takes CONNECT, or a whole http URL")
				return
			}
		}
		r, refusal, err := b.admit(req.Context(), scheme, target)
		switch {
		case refusal != "":
			b.refuse(w, target, refusal)
			return
		case err == nil && scheme == "http":
			relay.ServeHTTP(w, req.WithContext(context.WithValue(req.Context(), routeKey{}, r)))
		case err == nil:
			err = b.tunnel(w, r)
		}
		if err != nil {
			unreachable(w, target, err)
		}
	})
}

// dial goes to proxyAddress only when the route has a proxy.
func (r route) dial(ctx context.Context, proxyAddress string) (conn net.Conn, err error) {
	dialer := net.Dialer{Timeout: 15 * time.Second}
	if r.proxy != nil {
		return dialer.DialContext(ctx, "tcp", proxyAddress)
	}
	err = errors.New("it has no address")
	for _, address := range r.addresses {
		if conn, err = dialer.DialContext(ctx, "tcp", address.String()); err == nil {
			break
		}
	}
	return conn, err
}

func (b *Broker) tunnel(w http.ResponseWriter, r route) error {
	outer, early, err := b.connect(r)
	if err != nil {
		return err
	}
	inner, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return errors.Join(err, outer.Close())
	}
	_, _ = io.WriteString(inner, "HTTP/1.1 200 Connection established\r\n\r\n") // splice meets the same error
	Splice(b.ctx, inner, buffered, outer, early)
	return nil
}

// connect also returns what to read the connection by, since a proxy's answer may not come alone.
func (b *Broker) connect(r route) (net.Conn, io.Reader, error) {
	if r.proxy == nil {
		conn, err := r.dial(b.ctx, "")
		return conn, conn, err
	}
	port, known := map[string]string{"http": "80", "https": "443"}[r.proxy.Scheme]
	if !known {
		return nil, nil, fmt.Errorf("the operator's proxy is %s, and a tunnel needs http or https", r.proxy.Scheme)
	}
	conn, err := r.dial(b.ctx, net.JoinHostPort(r.proxy.Hostname(), cmp.Or(r.proxy.Port(), port)))
	if err != nil {
		return nil, nil, err
	}
	if r.proxy.Scheme == "https" {
		config := b.trusted().Clone()
		config.ServerName = r.proxy.Hostname()
		conn = tls.Client(conn, config)
	}
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: r.target}, Host: r.target, Header: http.Header{}}
	if user := r.proxy.User; user != nil {
		password, _ := user.Password()
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	reader := bufio.NewReader(conn)
	var reply *http.Response
	if err = errors.Join(conn.SetDeadline(time.Now().Add(time.Minute)), request.Write(conn)); err == nil {
		reply, err = http.ReadResponse(reader, request) //nolint:bodyclose // its body is the tunnel
	}
	if err == nil && reply.StatusCode != http.StatusOK {
		err = fmt.Errorf("the operator's proxy answered %d", reply.StatusCode)
	}
	if err = cmp.Or(err, conn.SetDeadline(time.Time{})); err != nil {
		return nil, nil, errors.Join(err, conn.Close())
	}
	return conn, reader, nil
}

// Splice joins two connections until both have ended, or ctx has. Each has a reader, which may hold bytes that came early.
func Splice(ctx context.Context, inner net.Conn, fromInner io.Reader, outer net.Conn, fromOuter io.Reader) {
	hangUp := func() { _, _ = inner.Close(), outer.Close() } // either end may have
	defer context.AfterFunc(ctx, hangUp)()
	defer hangUp()
	pass := func(to net.Conn, from io.Reader) {
		if _, err := io.Copy(to, from); err != nil || closeWrite(to) != nil {
			hangUp()
		}
	}
	var outward sync.WaitGroup
	outward.Go(func() { pass(outer, fromInner) })
	pass(inner, fromOuter)
	outward.Wait()
}

func closeWrite(conn net.Conn) error {
	if half, ok := conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return errors.ErrUnsupported
}
