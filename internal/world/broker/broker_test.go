package broker

import (
	"bufio"
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/dev/testkit"
)

// newBroker looks up no name and uses no proxy of the machine's: a name in
// "to-" resolves to the addresses that it spells, and no other resolves.
func newBroker(t *testing.T, endpoint, caFile string, allowed ...string) *Broker {
	hosts, err := ParseHosts(allowed)
	testkit.Must(t, err)
	b, err := New(Options{
		Broker: adapter.Broker{Endpoint: endpoint, Paths: []string{"/v1/messages", "/v1/models/*"}, Header: "X-Key", Placeholder: "placeholder"},
		Hosts:  hosts, Current: func() string { return "real" }, Refused: func(string, string) {}, Getenv: func(string) string { return caFile },
	})
	testkit.Must(t, err)
	t.Cleanup(b.Close)
	b.proxyFor = func(*http.Request) (*url.URL, error) { return nil, nil }
	b.resolve = func(_ context.Context, _, name string) (addresses []netip.Addr, err error) {
		spelled, ok := strings.CutPrefix(strings.TrimSuffix(name, ".test"), "to-")
		if !ok {
			return nil, errors.New("no such host")
		}
		for address := range strings.SplitSeq(strings.ReplaceAll(spelled, "_", ":"), "-") {
			addresses = append(addresses, netip.MustParseAddr(address))
		}
		return addresses, nil
	}
	return b
}

func serve(t *testing.T, b *Broker) (model, egress string) {
	var listeners []net.Listener
	for range 2 {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		testkit.Must(t, err)
		listeners = append(listeners, listener)
	}
	b.Serve(listeners)
	return "http://" + listeners[0].Addr().String(), "http://" + listeners[1].Addr().String()
}

// Nothing is dialled here: these addresses are only classified.
func TestWhatIsAdmitted(t *testing.T) {
	b := newBroker(t, "http://unused.invalid", "", "*.test:443", "Plain.Example.", "10.0.0.5:443", "[2001:db8::1]:22")
	for target, want := range map[string]string{
		"to-203.0.113.7.test:443": "[203.0.113.7:443]", "to-203.0.113.7.test:80": "refused", "test:443": "refused", "atest:443": "refused",
		"to-127.0.0.1.test:443": "refused", "to-169.254.0.9.test:443": "refused", "to-192.168.0.9.test:443": "refused", "to-0.0.0.0.test:443": "refused",
		"to-100.64.0.9.test:443": "refused", "to-__1.test:443": "refused", "to-fd00__9.test:443": "refused", "to-fe80__9.test:443": "refused",
		"to-__ffff_127.0.0.1.test:443": "refused", "to-64_ff9b__a00_9.test:443": "refused",
		"to-10.0.0.5.test:443": "[10.0.0.5:443]", "to-10.0.0.6-203.0.113.7.test:443": "[203.0.113.7:443]",
		"10.0.0.5:443": "[10.0.0.5:443]", "[::ffff:10.0.0.5]:443": "[10.0.0.5:443]", "10.0.0.5:22": "refused", "203.0.113.7:443": "refused",
		"[2001:db8::1]:22": "[[2001:db8::1]:22]", "PLAIN.example:8080": "[]", "plain.example": "refused", "plain.example:99999": "refused",
	} {
		r, refusal, _ := b.admit(t.Context(), "https", target)
		if got := fmt.Sprint(r.addresses); (refusal != "") != (want == "refused") || refusal == "" && got != want {
			t.Errorf("%s gave %s and %q, want %s", target, got, refusal, want)
		}
	}
}

// As above, nothing is dialled.
func TestAStarOpensOnlyThePublicNetwork(t *testing.T) {
	b := newBroker(t, "http://unused.invalid", "", "*:443", "10.0.0.5:443", "named.example")
	b.isOurs = func(address netip.Addr) bool { return address == netip.MustParseAddr("203.0.113.1") }
	check := func(cases map[string]string) {
		t.Helper()
		for target, want := range cases {
			r, refusal, _ := b.admit(t.Context(), "https", target)
			if got := fmt.Sprint(r.addresses); (refusal != "") != (want == "refused") || refusal == "" && got != want {
				t.Errorf("%s gave %s and %q, want %s", target, got, refusal, want)
			}
		}
	}
	check(map[string]string{
		"to-203.0.113.7.test:443": "[203.0.113.7:443]", "203.0.113.7:443": "[203.0.113.7:443]",
		"[2001:db8::1]:443": "[[2001:db8::1]:443]", "10.0.0.5:443": "[10.0.0.5:443]",
		"to-10.0.0.6-203.0.113.7.test:443": "[203.0.113.7:443]", "203.0.113.7:80": "refused",
	})
	for closed := range strings.FieldsSeq(`127.0.0.1 0.0.0.0 10.0.0.6 169.254.0.9 100.64.0.9 224.0.0.9 240.0.0.9 203.0.113.1
		::1 :: fd00::9 fe80::9 ::ffff:127.0.0.1 ::ffff:203.0.113.1 ::10.0.0.6 64:ff9b::a00:6 2002:a00:6::1`) {
		check(map[string]string{
			net.JoinHostPort(closed, "443"):                            "refused",
			"to-" + strings.ReplaceAll(closed, ":", "_") + ".test:443": "refused",
		})
	}
	check(map[string]string{"[fec0::9%eth0]:443": "refused"})

	b.proxyFor = func(*http.Request) (*url.URL, error) { return url.Parse("http://proxy.invalid") }
	check(map[string]string{
		"to-203.0.113.7.test:443": "[203.0.113.7:443]", "to-10.0.0.6-203.0.113.7.test:443": "refused",
		"named.example:443": "[]", "intranet.example:443": "refused",
	})
}

func TestAStarGivesNoHostTheCredential(t *testing.T) {
	echo := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, "key=", r.Header.Get("X-Key"))
	}))
	defer echo.Close()
	// The model has a public address, behind a proxy that is the server above.
	const endpoint = "http://to-203.0.113.7.test"
	b := newBroker(t, endpoint, "", "*")
	b.proxyFor = func(*http.Request) (*url.URL, error) { return url.Parse(echo.URL) }
	model, egress := serve(t, b)
	proxied := &http.Transport{Proxy: func(*http.Request) (*url.URL, error) { return url.Parse(egress) }}
	for _, c := range []struct {
		through    *http.Transport
		host, want string
	}{
		{new(http.Transport), model, "key=real"},
		{proxied, endpoint, "key=placeholder"},
		{proxied, model, "refused"},
		{proxied, echo.URL, "refused"},
	} {
		req, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, c.host+"/v1/messages", nil)
		req.Header.Set("X-Key", "placeholder")
		reply, err := c.through.RoundTrip(req)
		testkit.Must(t, err)
		if body, _ := io.ReadAll(reply.Body); !strings.Contains(string(body), c.want) {
			t.Errorf("%s gave %q, want %q", c.host, body, c.want)
		}
		reply.Body.Close()
	}
}

func TestWhatAHostLacks(t *testing.T) {
	hosts, err := ParseHosts([]string{"*:443", "*.example.org", "127.0.0.1:8000"})
	testkit.Must(t, err)
	for target, want := range map[string]string{
		"example.com:443": "", "203.0.113.7:443": "", "a.example.org:80": "", "localhost:8000": "",
		"example.com:80": "example.com:80", "10.0.0.5:443": "10.0.0.5:443", "localhost:443": "127.0.0.1:443",
	} {
		name, port, _ := net.SplitHostPort(target)
		number, _ := strconv.ParseUint(port, 10, 16)
		if got := hosts.Lacks(name, uint16(number)); got != want {
			t.Errorf("%s lacks %q, want %q", target, got, want)
		}
	}
}

func TestBadHostsAreRefused(t *testing.T) {
	for _, given := range []string{"", "**", "*:0", "*.", "a.*.b", "https://a.example", "a.example/path", "a:0", "a:b", "a b", "a..b", "10.0.0.0/8"} {
		if _, err := ParseHosts([]string{given}); err == nil {
			t.Errorf("%q was taken", given)
		}
	}
}

func TestTheModelsRepliesStreamAndNothingElseGetsTheCredential(t *testing.T) {
	firstWasRead := make(chan struct{})
	upstream := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintln(w, r.URL.Path, r.Header.Get("X-Key"))
		_ = http.NewResponseController(w).Flush()
		<-firstWasRead
	}))
	defer upstream.Close()
	defer close(firstWasRead)
	ca := filepath.Join(t.TempDir(), "ca.pem")
	testkit.Must(t, os.WriteFile(ca, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: upstream.Certificate().Raw}), 0o600))
	model, _ := serve(t, newBroker(t, upstream.URL+"/base", ca))
	for request, want := range map[[2]string]string{
		{"/v1/messages?beta=true", "placeholder"}: "/base/v1/messages real\n", {"/v1/messages", "another"}: "refused", {"/v1/files", "placeholder"}: "refused",
		{"/v1/models/..", "placeholder"}: "refused", {"/v1/models/%2e%2e%2fkeys", "placeholder"}: "refused",
	} {
		req, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, model+request[0], strings.NewReader("{}"))
		req.Host, req.Header["X-Key"] = "elsewhere.invalid", request[1:]
		reply, err := new(http.Transport).RoundTrip(req)
		testkit.Must(t, err)
		if line, _ := bufio.NewReader(reply.Body).ReadString('\n'); !strings.Contains(line, want) {
			t.Errorf("%s gave %q, want %q", request, line, want)
		}
		reply.Body.Close()
	}
}

func TestEgressGoesThroughTheOperatorsProxy(t *testing.T) {
	page := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "tunnelled") }))
	defer page.Close()
	b := newBroker(t, "http://unused.invalid", "", "example.com")
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Proxy-Authorization") != "Basic dTpw" || !strings.HasPrefix(r.Host, "example.com"):
			w.WriteHeader(http.StatusProxyAuthRequired)
		case r.Method == http.MethodConnect:
			_ = b.tunnel(w, route{addresses: []netip.AddrPort{netip.MustParseAddrPort(page.Listener.Addr().String())}})
		default:
			fmt.Fprint(w, "proxied")
		}
	}))
	defer proxy.Close()
	b.proxyFor = func(*http.Request) (*url.URL, error) { return url.Parse(strings.Replace(proxy.URL, "//", "//u:p@", 1)) }
	_, egress := serve(t, b)
	client := page.Client()
	client.Transport = &http.Transport{TLSClientConfig: client.Transport.(*http.Transport).TLSClientConfig, Proxy: func(*http.Request) (*url.URL, error) { return url.Parse(egress) }}
	for target, want := range map[string]string{"https://example.com": "tunnelled", "http://example.com": "proxied", "http://other.invalid": "refused"} {
		reply, err := client.Get(target)
		testkit.Must(t, err)
		if body, _ := io.ReadAll(reply.Body); !strings.Contains(string(body), want) {
			t.Errorf("%s gave %q", target, body)
		}
		reply.Body.Close()
	}
}
