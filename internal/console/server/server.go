// Package server serves the console: its pages to people, and package wire's
// requests to machines. [Server.routes] says who may ask for what.
package server

import (
	"context"
	"net/http"
	"net/url"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/metaharness/metaharness/internal/console/store"
	"github.com/metaharness/metaharness/internal/console/wire"
)

// A Server is the handler of one console.
type Server struct {
	Options
	store *store.Store
	url   *url.URL
	mux   *http.ServeMux

	news      *news
	rates     sync.Map            // of *rate.Limiter
	bodies    *semaphore.Weighted // the bytes of large requests that are in memory
	timelines *semaphore.Weighted
	abandoned sync.Map // the ids of questions whose machine has hung up, and when they expire
}

func newServer(options Options, kept *store.Store, address *url.URL) *Server {
	s := &Server{
		Options: options, store: kept, url: address, mux: http.NewServeMux(), news: newNews(),
		bodies: semaphore.NewWeighted(3 * wire.MaxBody), timelines: semaphore.NewWeighted(2),
	}
	for pattern, handler := range s.routes() {
		s.mux.Handle(pattern, handler)
	}
	return s
}

func (s *Server) routes() map[string]http.Handler {
	page, script, style := assets()
	return map[string]http.Handler{
		"GET /{$}":         s.forAnyone(page),
		"GET /console.js":  s.forAnyone(script),
		"GET /console.css": s.forAnyone(style),
		"POST /api/join":   s.forAnyone(s.join),

		"GET /api/news":                     forPeople(s, store.Viewer, s.awaitNews),
		"GET /api/approvals":                forPeople(s, store.Viewer, s.approvals),
		"GET /api/approvals/{id}":           forPeople(s, store.Viewer, s.approval),
		"GET /api/activity":                 forPeople(s, store.Viewer, s.activity),
		"GET /api/activity/{id}":            forPeople(s, store.Viewer, s.entry),
		"GET /api/would-stop":               forPeople(s, store.Viewer, s.wouldStop),
		"GET /api/session":                  forPeople(s, store.Viewer, s.session),
		"GET /api/machines":                 forPeople(s, store.Viewer, s.machines),
		"GET /api/machines/{id}/witness":    forPeople(s, store.Viewer, s.statement),
		"GET /api/people":                   forPeople(s, store.Viewer, s.people),
		"POST /api/own-link":                forPeople(s, store.Viewer, s.ownLink),
		"POST /api/sign-out":                forPeople(s, store.Viewer, s.signOut),
		"POST /api/approvals/{id}":          forPeople(s, store.Approver, s.answer),
		"POST /api/people":                  forPeople(s, store.Admin, s.invite),
		"POST /api/people/{name}/role":      forPeople(s, store.Admin, s.setRole),
		"POST /api/people/{name}/withdraw":  forPeople(s, store.Admin, s.withdrawPerson),
		"POST /api/machines":                forPeople(s, store.Admin, s.inviteMachine),
		"POST /api/machines/{id}/withdraw":  forPeople(s, store.Admin, s.withdrawMachine),
		"POST /api/alarms/{id}/acknowledge": forPeople(s, store.Admin, s.acknowledge),

		"POST " + wire.EnrollPath:   s.signed(s.enroll),
		"POST " + wire.HelloPath:    forMachines(s, smallBody, s.hello),
		"POST " + wire.PushPath:     forMachines(s, wire.MaxBody, s.push),
		"POST " + wire.OfferPath:    forMachines(s, smallBody, s.offer),
		"POST " + wire.UploadPath:   forMachines(s, wire.MaxBody, s.upload),
		"POST " + wire.WitnessPath:  forMachines(s, smallBody, s.witness),
		"POST " + wire.AskPath:      forMachines(s, wire.MaxBody, s.ask),
		"POST " + wire.AwaitPath:    forMachines(s, smallBody, s.await),
		"POST " + wire.WithdrawPath: forMachines(s, smallBody, s.withdraw),
	}
}

// Trusted Types make the browser refuse any string as HTML, even from our own script.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", contentPolicy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cross-Origin-Opener-Policy", "same-origin")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("Referrer-Policy", "same-origin")
	header.Set("Cache-Control", "no-store")
	s.mux.ServeHTTP(w, r)
}

// tidyWaits ends the waits whose machine did not say so itself, and leaves nothing on disk of the calls that waited.
func (s *Server) tidyWaits(ctx context.Context) {
	var erased int64 // up to this version of the approvals
	for tick := time.Tick(time.Second); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		if some, err := s.store.Expire(ctx); err != nil && ctx.Err() == nil {
			s.Tell("ending waits: " + err.Error())
		} else if some {
			s.news.tell(ofApprovals)
		}
		if now, _ := s.news.now(); now[ofApprovals] != erased {
			if emptied, err := s.store.EmptyLog(ctx); err != nil {
				s.Tell("erasing the calls that waited: " + err.Error())
			} else if emptied {
				erased = now[ofApprovals]
			}
		}
		for id, expires := range s.abandoned.Range {
			if expires.(int64) < s.store.Now().UnixMilli() {
				s.abandoned.Delete(id)
			}
		}
	}
}
