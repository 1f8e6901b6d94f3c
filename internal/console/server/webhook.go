package server

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/metaharness/metaharness/internal/base/loosejson"
	"github.com/metaharness/metaharness/internal/base/pause"
	"github.com/metaharness/metaharness/internal/console/store"
)

// announce tells the webhook of each waiting call at least once, also across a restart.
func (s *Server) announce(ctx context.Context) {
	const firstPause, longestPause = time.Second, 30 * time.Second
	for delay := firstPause; ctx.Err() == nil; {
		changes := s.news.watch(ofApprovals)
		count, err := s.announceWaiting(ctx)
		if err == nil || ctx.Err() != nil {
			if delay = firstPause; count == 0 {
				changes(ctx)
			}
			continue
		}
		s.Tell(fmt.Sprintf("the webhook: %v; trying again in %s", err, delay))
		pause.For(ctx, delay)
		delay = min(2*delay, longestPause)
	}
}

func (s *Server) announceWaiting(ctx context.Context) (count int, err error) {
	waiting, err := s.store.Unannounced(ctx)
	for _, a := range waiting {
		if err := s.post(ctx, s.announcement(a)); err != nil {
			return 0, err
		}
		if err := s.store.Announced(ctx, a.ID); err != nil {
			return 0, err
		}
	}
	return len(waiting), err
}

// announcement has no word of the call. A chat has more readers than the console,
// and would take a model's text for links and mentions.
func (s *Server) announcement(a store.Approval) string {
	codes := strings.Map(func(r rune) rune {
		if r == '_' || r == ',' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
			return r
		}
		return -1
	}, a.Codes)
	left := time.UnixMilli(a.Expires).Sub(s.store.Now()).Round(time.Second)
	return fmt.Sprintf("A call on `%s` waits for approval (`%s`), with %s left: %s", a.Machine, codes, left, s.linkTo(a.ID))
}

func (s *Server) post(ctx context.Context, words string) error {
	body, err := loosejson.Encode(struct {
		Text string `json:"text"`
	}{words})
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.Webhook, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	response, err := (&http.Client{Timeout: 10 * time.Second, CheckRedirect: stay}).Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err // without the URL, which is a secret
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("it answered with the status %d", response.StatusCode)
	}
	return nil
}
