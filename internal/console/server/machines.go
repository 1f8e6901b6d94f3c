package server

import (
	"context"
	"net/http"

	"github.com/metaharness/metaharness/internal/base/digest"
	"github.com/metaharness/metaharness/internal/console/store"
	"github.com/metaharness/metaharness/internal/console/wire"
)

// signed hands on a request with the key that signed it, and signs every reply, refusals too.
func (s *Server) signed(handle func(r *http.Request, key string) (any, error)) http.HandlerFunc {
	fingerprint := wire.Fingerprint(s.store.Key.Public)
	return func(w http.ResponseWriter, r *http.Request) {
		var reply any
		var err error = &denial{http.StatusUnauthorized, "the request is not signed for this console"}
		if key, signed := wire.RequestSigner(r, fingerprint); signed {
			reply, err = handle(r, key)
		}
		status, body := s.replyTo(w, r, reply, err)
		if err := wire.SignReply(w.Header(), r, status, body, s.store.Key); err != nil {
			s.Tell("signing a reply: " + err.Error())
		}
		w.WriteHeader(status)
		_, _ = w.Write(body) // the machine asks again
	}
}

func readSigned(r *http.Request, limit int64, into any) error {
	body, err := readBody(r, limit)
	if err != nil {
		return err
	}
	if digest.Of(body) != r.Header.Get(wire.DigestHeader) {
		return &denial{http.StatusUnauthorized, "the body is not the one that was signed"}
	}
	return decode(body, into)
}

func forMachines[Message, Reply any](s *Server, limit int64, handle func(context.Context, store.Machine, Message) (Reply, error)) http.Handler {
	return s.signed(func(r *http.Request, key string) (any, error) {
		machine, err := s.store.MachineWith(r.Context(), key)
		if err != nil {
			return nil, err
		}
		if !s.allows(machine.ID) {
			return nil, tooMany()
		}
		size := min(r.ContentLength, limit)
		if size < 0 {
			size = limit
		}
		if size > smallBody { // so a usual held call is never behind a push
			if err := s.bodies.Acquire(r.Context(), size); err != nil {
				return nil, err
			}
			defer s.bodies.Release(size)
		}
		var message Message
		if err := readSigned(r, limit, &message); err != nil {
			return nil, err
		}
		return handle(r.Context(), machine, message)
	})
}

func (s *Server) enroll(r *http.Request, key string) (any, error) {
	var enroll wire.Enroll
	if err := readSigned(r, smallBody, &enroll); err != nil {
		return nil, err
	}
	enrolled, err := s.store.Enroll(r.Context(), enroll.Token, key)
	_, err = s.told(err, ofTeam, ofApprovals)
	return enrolled, err
}

func (s *Server) hello(ctx context.Context, m store.Machine, hello wire.Hello) (wire.Standing, error) {
	defer s.news.tell(ofTeam)
	return s.store.Hello(ctx, m.ID, hello)
}

func (s *Server) push(ctx context.Context, m store.Machine, push wire.Push) (wire.Pushed, error) {
	pushed, err := s.store.Push(ctx, m.ID, push)
	if pushed.Added > 0 || pushed.Alarms != nil {
		s.news.tell(ofEntries)
	}
	return pushed, err
}

func (s *Server) offer(ctx context.Context, m store.Machine, offered wire.Records) (lacking wire.Records, err error) {
	lacking.Manifests, err = s.store.Lacking(ctx, m.ID, offered.Manifests)
	return lacking, err
}

func (s *Server) upload(ctx context.Context, m store.Machine, upload wire.Upload) (wire.Piece, error) {
	next, err := s.store.Upload(ctx, m.ID, upload)
	if err == nil && next.File == "" {
		s.news.tell(ofEntries)
	}
	return next, err
}

func (s *Server) witness(ctx context.Context, m store.Machine, _ wire.Nothing) (signed wire.Signed, err error) {
	signed.Note, err = s.store.Statement(ctx, m.ID)
	return signed, err
}
