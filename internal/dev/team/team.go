// Package team plays a console's people for its tests and its benchmark, over HTTP as a browser would.
package team

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/metaharness/metaharness/internal/base/loosejson"
)

// A Person is signed in. The zero one, with a URL, is a stranger.
type Person struct {
	URL    string
	Header http.Header
}

// A Refusal is a reply that is not 200.
type Refusal struct {
	Status int
	Body   string
}

func (r *Refusal) Error() string { return fmt.Sprintf("%d %s", r.Status, r.Body) }

// Join uses a sign-in link.
func Join(ctx context.Context, link string) (Person, error) {
	address, token, _ := strings.Cut(strings.TrimSpace(link), "/#join=")
	p := Person{URL: address}
	var joined struct {
		Half string `json:"half"`
	}
	header, err := p.Do(ctx, http.MethodPost, "/api/join", map[string]string{"token": token}, &joined)
	cookie, _, _ := strings.Cut(header.Get("Set-Cookie"), ";")
	p.Header = http.Header{"Cookie": {cookie}, "Metaharness-Half": {joined.Half}}
	return p, err
}

// Get decodes a reply.
func (p Person) Get(ctx context.Context, path string, into any) error {
	_, err := p.Do(ctx, http.MethodGet, path, nil, into)
	return err
}

// Post sends a body, and drops the reply.
func (p Person) Post(ctx context.Context, path string, body any) error {
	_, err := p.Do(ctx, http.MethodPost, path, body, nil)
	return err
}

// Link posts a request for a one-time link.
func (p Person) Link(ctx context.Context, path string, body any) (string, error) {
	var link struct {
		URL string `json:"url"`
	}
	_, err := p.Do(ctx, http.MethodPost, path, body, &link)
	return link.URL, err
}

// Do makes any request, and returns the reply's header.
func (p Person) Do(ctx context.Context, method, path string, body, into any) (http.Header, error) {
	var sent []byte
	if body != nil {
		sent, _ = loosejson.Encode(body) // a test's body is plain data
	}
	request, err := http.NewRequestWithContext(ctx, method, p.URL+path, bytes.NewReader(sent))
	if err != nil {
		return nil, err
	}
	if p.Header != nil {
		request.Header, request.Host = p.Header.Clone(), p.Header.Get("Host")
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	switch {
	case err == nil && response.StatusCode != http.StatusOK:
		err = &Refusal{response.StatusCode, string(reply)}
	case err == nil && into != nil:
		err = loosejson.Decode(reply, into)
	}
	return response.Header, err
}

// A Card is a call on the approvals page.
type Card struct {
	ID        string `json:"id"`
	Gist      string `json:"gist"`
	Abandoned bool   `json:"abandoned"`
}

// Waiting lists the calls that wait.
func (p Person) Waiting(ctx context.Context) ([]Card, error) {
	var page struct {
		Waiting []Card `json:"waiting"`
	}
	err := p.Get(ctx, "/api/approvals", &page)
	return page.Waiting, err
}

// Answer allows or denies a call.
func (p Person) Answer(ctx context.Context, id string, allow bool, reason string) error {
	return p.Post(ctx, "/api/approvals/"+id, struct {
		Allow  bool   `json:"allow"`
		Reason string `json:"reason"`
	}{allow, reason})
}
