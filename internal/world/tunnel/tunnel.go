// Package tunnel takes ssh to the broker, since ssh reads no proxy variable. Its
// ProxyCommand is this program, which joins stdin and stdout to one connection.
package tunnel

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/shell"
)

const role = "--metaharness-tunnel"

// ProxyCommand is the value of ssh's option. self starts this program.
func ProxyCommand(self []string) string {
	return strings.ReplaceAll(shell.Join(self), "%", "%%") + " " + role + " '%h' %p"
}

func init() {
	if len(os.Args) != 4 || os.Args[1] != role {
		return
	}
	if err := carry(os.Args[2], os.Args[3]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		syscall.Exit(1)
	}
	syscall.Exit(0)
}

func carry(host, port string) error {
	target := net.JoinHostPort(host, port)
	first := adapter.EgressAddr
	if isOwn(host) {
		first = target
	}
	conn, err := net.Dial("tcp", first)
	if err != nil {
		return err
	}
	replies := bufio.NewReader(conn)
	if !isOwn(host) {
		if err := ask(conn, replies, target); err != nil {
			return err
		}
	}
	go func() {
		_, _ = io.Copy(conn, os.Stdin) // the other direction meets the same error
		_ = conn.(*net.TCPConn).CloseWrite()
	}()
	_, err = io.Copy(os.Stdout, replies)
	return err
}

// isOwn reports whether a host is the world's own.
func isOwn(host string) bool {
	address, _ := netip.ParseAddr(host) // a name is in no range
	return slices.ContainsFunc(strings.Split(os.Getenv("NO_PROXY"), ","), func(own string) bool {
		addresses, _ := netip.ParsePrefix(own) // as above
		return own == host || addresses.Contains(address)
	})
}

func ask(broker io.Writer, replies *bufio.Reader, target string) error {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: target}, Host: target}
	if err := request.Write(broker); err != nil {
		return err
	}
	reply, err := http.ReadResponse(replies, request) //nolint:bodyclose // its body is the tunnel
	if err != nil || reply.StatusCode == http.StatusOK {
		return err
	}
	why, _ := io.ReadAll(reply.Body) // a part of it still says why
	return errors.New(strings.TrimSpace(string(why)))
}
