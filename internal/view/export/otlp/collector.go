package otlp

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

const requestTimeout = 10 * time.Second

// A Collector takes spans by OTLP over HTTP.
type Collector struct {
	url     *url.URL
	headers http.Header
}

// NewCollector reads the standard variables for headers, so that a key is on no command line.
func NewCollector(endpoint string, getenv func(string) string) (*Collector, error) {
	address, err := url.Parse(endpoint)
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return nil, errors.New("takes the URL of a collector's OTLP/HTTP port, as in http://localhost:4318")
	}
	if !strings.HasSuffix(address.Path, "/traces") {
		address = address.JoinPath("v1/traces")
	}
	c := &Collector{url: address, headers: http.Header{}}
	for _, variable := range []string{"OTEL_EXPORTER_OTLP_HEADERS", "OTEL_EXPORTER_OTLP_TRACES_HEADERS"} {
		for entry := range strings.SplitSeq(getenv(variable), ",") {
			if strings.TrimSpace(entry) == "" {
				continue
			}
			name, escaped, found := strings.Cut(entry, "=")
			value, err := url.PathUnescape(strings.TrimSpace(escaped))
			if !found || err != nil {
				return nil, fmt.Errorf("can't read %s; write NAME=VALUE,NAME=VALUE with values escaped as in a URL", variable)
			}
			c.headers.Set(strings.TrimSpace(name), value)
		}
	}
	c.headers.Set("Content-Type", "application/x-protobuf")
	return c, nil
}

// A refusal is an answer that trying again would not change.
type refusal struct {
	spans  int // that were not taken; zero for all
	reason string
}

func (r *refusal) Error() string { return r.reason }

// client follows no redirect, which would take the headers and the content to another host.
var client = &http.Client{
	Timeout:       requestTimeout,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

var retryable = []int{
	http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout,
}

func (c *Collector) send(ctx context.Context, spans message) error {
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url.String(), bytes.NewReader(request(spans)))
	if err != nil {
		return err
	}
	post.Header = c.headers.Clone()
	response, err := client.Do(post)
	if cause, ok := errors.AsType[*url.Error](err); ok {
		return cause.Err // without the URL, which may hold a key
	}
	if err != nil {
		return err
	}
	defer response.Body.Close()
	answer, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10)) // the status says most
	switch {
	case slices.Contains(retryable, response.StatusCode):
		return errors.New("it answered " + response.Status)
	case response.StatusCode/100 != 2:
		return &refusal{reason: "it answered " + response.Status}
	case rejected(answer) > 0:
		return &refusal{spans: rejected(answer), reason: "it rejected some"}
	}
	return nil
}
