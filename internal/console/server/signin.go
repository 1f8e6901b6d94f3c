package server

import (
	"context"
	"crypto/rand"
	"net/http"
	"strings"

	"github.com/metaharness/metaharness/internal/console/store"
	"github.com/metaharness/metaharness/internal/console/wire"
)

// A sign-in's secret has two halves. One is a cookie that no script can read. A browser
// also sends that to every other port of the host, such as a server that an agent has
// started. So the other half is in the page's storage, which belongs to one origin, and
// comes in a header, which no other origin can set.
const halfHeader = "Metaharness-Half"

func (s *Server) cookie(value string, seconds int) *http.Cookie {
	cookie := &http.Cookie{
		Name: "metaharness-" + wire.Fingerprint(s.store.Key.Public)[:8], Value: value, MaxAge: seconds,
		Path: "/", HttpOnly: true, SameSite: http.SameSiteStrictMode, Secure: s.url.Scheme == "https",
	}
	if cookie.Secure {
		cookie.Name = "__Host-" + cookie.Name
	}
	return cookie
}

func (s *Server) secretOf(r *http.Request) string {
	cookie, err := r.Cookie(s.cookie("", 0).Name)
	if err != nil {
		return ""
	}
	return cookie.Value + " " + r.Header.Get(halfHeader)
}

// checkOrigin refuses a name that was pointed at this address, and a request that another page made.
func (s *Server) checkOrigin(r *http.Request) error {
	// On loopback any port will do, as through an SSH tunnel.
	local := wire.IsLoopback(s.url.Host) && wire.IsLoopback(r.Host)
	if !local && !s.BehindProxy && !strings.EqualFold(r.Host, s.url.Host) {
		return &denial{http.StatusMisdirectedRequest, "this console is at " + s.Address()}
	}
	if !strings.HasPrefix(r.URL.Path, "/api/") {
		return nil // a link to the page may be anywhere
	}
	origin, site := r.Header.Get("Origin"), r.Header.Get("Sec-Fetch-Site")
	ours := origin == "" || origin == s.Address() || local && origin == s.url.Scheme+"://"+r.Host
	if !ours || site != "" && site != "same-origin" {
		return &denial{http.StatusForbidden, "the request came from another origin"}
	}
	return nil
}

func (s *Server) forAnyone(handle http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := s.checkOrigin(r); err != nil {
			s.reply(w, r, nil, err)
			return
		}
		handle(w, r)
	}
}

// A visit is a request of someone who is signed in.
type visit struct {
	*http.Request
	store.Person
	header http.Header // of the reply
}

func forPeople[Reply any](s *Server, role store.Role, handle func(context.Context, visit) (Reply, error)) http.Handler {
	return s.forAnyone(func(w http.ResponseWriter, r *http.Request) {
		var reply Reply
		person, err := s.store.SignedIn(r.Context(), s.secretOf(r))
		switch {
		case err != nil:
		case !s.allows(person.Name):
			err = tooMany()
		case !person.Role.Includes(role):
			err = &denial{http.StatusForbidden, "that needs the role " + string(role)}
		default:
			reply, err = handle(r.Context(), visit{r, person, w.Header()})
		}
		s.reply(w, r, reply, err)
	})
}

func readJSON(r *http.Request, into any) error {
	body, err := readBody(r, smallBody)
	if err != nil {
		return err
	}
	return decode(body, into)
}

func (s *Server) join(w http.ResponseWriter, r *http.Request) {
	var link struct {
		Token string `json:"token"`
	}
	inCookie, inStorage := rand.Text(), rand.Text()
	err := readJSON(r, &link)
	if err == nil {
		err = s.store.Join(r.Context(), link.Token, inCookie+" "+inStorage)
	}
	if err == nil {
		http.SetCookie(w, s.cookie(inCookie, int(store.SignInLasts.Seconds())))
		s.news.tell(ofTeam)
	}
	s.reply(w, r, struct {
		Half string `json:"half"`
	}{inStorage}, err)
}

func (s *Server) signOut(ctx context.Context, v visit) (wire.Nothing, error) {
	v.header.Add("Set-Cookie", s.cookie("", -1).String())
	return s.told(s.store.SignOut(ctx, s.secretOf(v.Request)), ofTeam)
}
