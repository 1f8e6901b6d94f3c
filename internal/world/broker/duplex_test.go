package broker

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"testing"
	"time"
)

func TestAReplyMayStartBeforeTheRequestHasEnded(t *testing.T) {
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		control := http.NewResponseController(w)
		_, _ = control.EnableFullDuplex(), control.Flush()
		_, _ = io.Copy(w, r.Body)
	}))
	defer upstream.Close()
	server := httptest.NewServer((&Broker{ctx: t.Context()}).relay(&http.Transport{}, func(r *httputil.ProxyRequest) {
		r.Out.URL.Scheme, r.Out.URL.Host = "http", upstream.Listener.Addr().String()
	}))
	defer server.Close()
	conn, err := net.Dial("tcp", server.Listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(10 * time.Second))
	fmt.Fprint(conn, "POST / HTTP/1.1\r\nHost: model\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n")
	reply, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	fmt.Fprint(conn, "1\r\nb\r\n0\r\n\r\n")
	if body, err := io.ReadAll(reply.Body); err != nil || string(body) != "ab" {
		t.Errorf("the reply is %q, %v; want the whole request", body, err)
	}
}
