package machine

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/metaharness/metaharness/internal/base/loosejson"
	"github.com/metaharness/metaharness/internal/base/pause"
	"github.com/metaharness/metaharness/internal/console/wire"
	"github.com/metaharness/metaharness/internal/decide/approval"
)

// longestExchange lets the largest body through a slow link.
const longestExchange = 2 * time.Minute

// A Client speaks to the console of an enrolled machine.
type Client struct {
	Enrolment
	fingerprint string
	state       string
	http        *http.Client
}

func newClient(e Enrolment, fingerprint, state string) (*Client, error) {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	if e.CA != "" {
		roots := x509.NewCertPool()
		if !roots.AppendCertsFromPEM([]byte(e.CA)) {
			return nil, errors.New("--ca holds no certificate; give a file in PEM")
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	}
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	client := &http.Client{Transport: transport, CheckRedirect: stay, Timeout: longestExchange}
	return &Client{Enrolment: e, fingerprint: fingerprint, state: state, http: client}, nil
}

// Close ends the idle connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// A refusal is the console's own, signed.
type refusal struct {
	status int
	words  string
}

func (r *refusal) Error() string { return "the console refuses: " + r.words }

func isRefusal(err error, status int) bool {
	refused, ok := errors.AsType[*refusal](err)
	return ok && refused.status == status
}

func unavailable(format string, args ...any) error {
	return fmt.Errorf("%w: %s", approval.ErrUnavailable, fmt.Sprintf(format, args...))
}

// call waits its turn when the console says that there are too many requests.
func (c *Client) call(ctx context.Context, path string, message, reply any) error {
	for {
		_, err := c.exchange(ctx, path, message, reply)
		if !isRefusal(err, http.StatusTooManyRequests) || !pause.For(ctx, time.Second) {
			return err
		}
	}
}

// exchange returns the public key of the console, whose fingerprint it has checked.
func (c *Client) exchange(ctx context.Context, path string, message, reply any) (console string, err error) {
	body, err := loosejson.Encode(message)
	if err != nil {
		return "", err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.URL+path, bytes.NewReader(body))
	if err != nil {
		return "", err
	}
	request.Header.Set("Content-Type", "application/json")
	if err := wire.SignRequest(request, body, c.Key, c.fingerprint); err != nil {
		return "", err
	}
	response, err := c.http.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return "", unavailable("%s: %v", c.URL, failed.Err)
	}
	defer response.Body.Close()
	if body, err = io.ReadAll(io.LimitReader(response.Body, wire.MaxBody)); err != nil {
		return "", unavailable("%s: %v", c.URL, err)
	}
	console, signed := wire.ReplySigner(response, request, body)
	if !signed || wire.Fingerprint(console) != c.fingerprint {
		return "", unavailable("%s answered %q, and not with the console's pinned key", c.URL, response.Status)
	}
	if response.StatusCode == http.StatusOK {
		return console, loosejson.Decode(body, reply)
	}
	var problem wire.Problem
	_ = loosejson.Decode(body, &problem) // the status says enough
	if response.StatusCode >= http.StatusInternalServerError {
		return "", unavailable("%s", problem.Error)
	}
	return "", &refusal{response.StatusCode, problem.Error}
}

// Witness asks for the console's signed statement on this machine's journal.
func (c *Client) Witness(ctx context.Context) (string, error) {
	var statement wire.Signed
	err := c.call(ctx, wire.WitnessPath, wire.Nothing{}, &statement)
	return statement.Note, err
}
