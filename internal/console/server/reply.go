package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"golang.org/x/time/rate"

	"github.com/metaharness/metaharness/internal/base/loosejson"
	"github.com/metaharness/metaharness/internal/console/store"
	"github.com/metaharness/metaharness/internal/console/wire"
)

// smallBody is the limit on each request but a push, a piece of a record and a held call.
const smallBody = 128 << 10

// A denial is a refusal that the store has no part in.
type denial struct {
	status int
	words  string
}

func (d *denial) Error() string { return d.words }

func invalid(format string, values ...any) error {
	return &denial{http.StatusBadRequest, fmt.Sprintf(format, values...)}
}

func tooMany() error { return &denial{http.StatusTooManyRequests, "too many requests; wait a second"} }

func statusOf(why store.Why) int {
	return map[store.Why]int{
		store.Invalid: http.StatusBadRequest, store.Stranger: http.StatusUnauthorized, store.Forbidden: http.StatusForbidden,
		store.NotFound: http.StatusNotFound, store.Overtaken: http.StatusConflict,
	}[why]
}

// replyTo turns a handler's result into a status and a body, and sets the headers that go with them.
func (s *Server) replyTo(w http.ResponseWriter, r *http.Request, value any, err error) (status int, body []byte) {
	w.Header().Set("Content-Type", "application/json")
	if err == nil {
		if body, err = loosejson.Encode(value); err == nil {
			return http.StatusOK, body
		}
	}
	d := s.denialOf(r, err)
	if d.status == http.StatusTooManyRequests {
		w.Header().Set("Retry-After", "1")
	}
	body, _ = loosejson.Encode(wire.Problem{Error: d.words}) // any string encodes
	return d.status, body
}

func (s *Server) denialOf(r *http.Request, err error) *denial {
	d, denied := errors.AsType[*denial](err)
	if refusal, refused := errors.AsType[*store.Refusal](err); refused {
		d, denied = &denial{statusOf(refusal.Why), refusal.Words}, true
	}
	switch {
	case denied && d.status == http.StatusUnauthorized && !s.allows(strangers{}):
		return s.denialOf(r, tooMany())
	case denied:
		return d
	case errors.Is(err, context.Canceled):
		return &denial{http.StatusServiceUnavailable, "it is stopping"}
	}
	s.Tell(fmt.Sprintf("%s: %v", r.Pattern, err))
	return &denial{http.StatusInternalServerError, "it has a fault, which its log names"}
}

func (s *Server) reply(w http.ResponseWriter, r *http.Request, value any, err error) {
	status, body := s.replyTo(w, r, value, err)
	w.WriteHeader(status)
	_, _ = w.Write(body) // nobody is left to tell
}

func readBody(r *http.Request, limit int64) ([]byte, error) {
	var body []byte
	var err error
	if r.ContentLength <= limit {
		body, err = io.ReadAll(io.LimitReader(r.Body, limit+1))
	}
	switch {
	case r.ContentLength > limit || int64(len(body)) > limit:
		return nil, &denial{http.StatusRequestEntityTooLarge, fmt.Sprintf("this request may have %d KiB at most", limit>>10)}
	case err != nil:
		return nil, &denial{http.StatusServiceUnavailable, "the request did not arrive whole"}
	}
	return body, nil
}

func decode(body []byte, into any) error {
	if err := loosejson.Decode(body, into); err != nil {
		return invalid("the request is not the JSON that this address takes")
	}
	return nil
}

// The requests that each person and each machine may make, and that all strangers may have refused.
const (
	perSecond = 50
	inABurst  = 200
)

// strangers share one allowance, which a valid credential never draws on. So they can lock nobody out.
type strangers struct{}

// allows draws on the allowance of a person, by name, or of a machine, by id.
func (s *Server) allows(who any) bool {
	limiter, known := s.rates.Load(who)
	if !known {
		limiter, _ = s.rates.LoadOrStore(who, rate.NewLimiter(perSecond, inABurst))
	}
	return limiter.(*rate.Limiter).AllowN(s.store.Now(), 1)
}
