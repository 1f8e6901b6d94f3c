package server

import (
	"bytes"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/metaharness/metaharness/internal/base/loosejson"
	"github.com/metaharness/metaharness/internal/console/machine"
	"github.com/metaharness/metaharness/internal/console/store"
	"github.com/metaharness/metaharness/internal/console/wire"
	"github.com/metaharness/metaharness/internal/dev/team"
	"github.com/metaharness/metaharness/internal/dev/testkit"
	"github.com/metaharness/metaharness/internal/store/journal"
)

// The status of a well-formed request, by who makes it. The last two were withdrawn.
const statusesByRole = `
                                    stranger viewer approver admin machine ex-admin ex-machine
GET  /{$}                                200    200      200   200     200      200        200
GET  /console.js                         200    200      200   200     200      200        200
GET  /console.css                        200    200      200   200     200      200        200
POST /api/join                           200    200      200   200     200      200        200
GET  /api/news                           401    200      200   200     401      401        401
GET  /api/approvals                      401    200      200   200     401      401        401
GET  /api/approvals/{id}                 401    200      200   200     401      401        401
GET  /api/activity                       401    200      200   200     401      401        401
GET  /api/activity/{id}                  401    200      200   200     401      401        401
GET  /api/would-stop                     401    200      200   200     401      401        401
GET  /api/session                        401    200      200   200     401      401        401
GET  /api/machines                       401    200      200   200     401      401        401
GET  /api/machines/{id}/witness          401    200      200   200     401      401        401
GET  /api/people                         401    200      200   200     401      401        401
POST /api/own-link                       401    200      200   200     401      401        401
POST /api/approvals/{id}                 401    403      200   200     401      401        401
POST /api/people                         401    403      403   200     401      401        401
POST /api/people/{name}/role             401    403      403   200     401      401        401
POST /api/people/{name}/withdraw         401    403      403   200     401      401        401
POST /api/machines                       401    403      403   200     401      401        401
POST /api/machines/{id}/withdraw         401    403      403   200     401      401        401
POST /api/alarms/{id}/acknowledge        401    403      403   200     401      401        401
POST /machine/1/enroll                   401    401      401   401     400      401        400
POST /machine/1/hello                    401    401      401   401     200      401        401
POST /machine/1/push                     401    401      401   401     200      401        401
POST /machine/1/offer                    401    401      401   401     200      401        401
POST /machine/1/upload                   401    401      401   401     404      401        401
POST /machine/1/witness                  401    401      401   401     200      401        401
POST /machine/1/ask                      401    401      401   401     200      401        401
POST /machine/1/await                    401    401      401   401     200      401        401
POST /machine/1/withdraw                 401    401      401   401     200      401        401
POST /api/sign-out                       401    200      200   200     401      401        401`

// A caller makes a request with its own credential, whatever the route is for.
type caller func(method, path string, body any) (status int)

func (s *stage) asPerson(p team.Person) caller {
	return func(method, path string, body any) int {
		_, err := p.Do(s.Context(), method, path, body, nil)
		return statusIn(err)
	}
}

func (s *stage) signedRequest(key wire.Key, method, path string, body []byte) *http.Request {
	request := must(http.NewRequestWithContext(s.Context(), method, s.Address()+path, bytes.NewReader(body)))(s)
	testkit.Must(s, wire.SignRequest(request, body, key, wire.Fingerprint(s.store.Key.Public)))
	return request
}

func (s *stage) send(request *http.Request) (status int) {
	s.Helper()
	response, err := http.DefaultClient.Do(request)
	testkit.Must(s, err)
	defer response.Body.Close()
	return response.StatusCode
}

func (s *stage) asMachine(key wire.Key) caller {
	return func(method, path string, body any) int {
		return s.send(s.signedRequest(key, method, path, must(loosejson.Encode(body))(s)))
	}
}

func question(nonce string) wire.Ask {
	return wire.Ask{Question: fmt.Appendf(nil, `{"nonce":%q}`, nonce), LeftMS: time.Hour.Milliseconds()}
}

// wellFormed makes a request for a route, with new things for it to act on. Machine 1 must have an entry.
func (s *stage) wellFormed(pattern, name string) (path string, body any) {
	ctx := s.Context()
	_, path, _ = strings.Cut(pattern, " ")
	with := func(value any) string {
		return strings.NewReplacer("{id}", fmt.Sprint(value), "{name}", fmt.Sprint(value)).Replace(path)
	}
	ask := func() string { return must(s.store.Ask(ctx, 1, question(name)))(s) }
	invite := func() string { return must(s.store.Invite(ctx, store.Operator, name, ""))(s).URL }
	switch path {
	case "/{$}":
		return "/", nil
	case "/api/join":
		_, token, _ := strings.Cut(invite(), "=")
		return path, map[string]string{"token": token}
	case "/api/approvals/{id}":
		return with(ask()), map[string]bool{"allow": true}
	case "/api/activity/{id}":
		var page rows
		testkit.Must(s, s.admin.Get(ctx, "/api/activity", &page))
		return with(page.Rows[0].ID), nil
	case "/api/session":
		return path + "?machine=1&run=any", nil
	case "/api/people", "/api/machines":
		return path, invitation{Name: name, Owner: "admin"}
	case "/api/people/{name}/role", "/api/people/{name}/withdraw":
		invite()
		return with(name), invitation{Role: store.Approver}
	case "/api/machines/{id}/withdraw":
		return with(2), nil
	case "/api/alarms/{id}/acknowledge":
		must(s.store.Push(ctx, 1, wire.Push{Witnessed: journal.Witnessed{Segment: 9}, Damage: name, Gone: true}))(s)
		return with(must(s.store.Machines(ctx))(s)[0].Alarms[0].ID), nil
	case wire.EnrollPath:
		link := must(s.store.InviteMachine(ctx, store.Operator, name, "admin", false))(s).URL
		return path, wire.Enroll{Token: link[strings.Index(link, "=")+1 : strings.LastIndex(link, ".")]}
	case wire.PushPath:
		return path, wire.Push{Witnessed: journal.Witnessed{Segment: 9}, Gone: true}
	case wire.AskPath:
		return path, question(name)
	case wire.AwaitPath, wire.WithdrawPath:
		id := ask()
		testkit.Must(s, s.store.Answer(ctx, "admin", id, false, ""))
		return path, wire.Wait{ID: id}
	}
	return with(1), wire.Nothing{}
}

func TestEachRouteForEachRole(t *testing.T) {
	s := newStage(t)
	current, former := s.enroll("current", "admin"), s.enroll("former", "admin")
	current.run("true", 1)
	current.push()
	callers := map[string]caller{
		"stranger": s.asPerson(team.Person{URL: s.Address()}), "machine": s.asMachine(current.client.Key),
		"ex-admin": s.asPerson(s.person("gone", store.Admin)), "ex-machine": s.asMachine(former.client.Key),
	}
	for _, role := range []store.Role{store.Viewer, store.Approver, store.Admin} {
		callers[string(role)] = s.asPerson(s.person("a-"+string(role), role))
	}
	testkit.Must(s, s.admin.Post(t.Context(), "/api/people/gone/withdraw", nil))
	testkit.Must(s, s.admin.Post(t.Context(), "/api/machines/2/withdraw", nil))

	untested := s.routes()
	lines := strings.Split(strings.TrimSpace(statusesByRole), "\n")
	for i, line := range lines[1:] {
		fields := strings.Fields(line)
		pattern := fields[0] + " " + fields[1]
		delete(untested, pattern)
		for j, who := range strings.Fields(lines[0]) {
			s.ahead.Add(int64(time.Second)) // so that no allowance runs out
			path, body := s.wellFormed(pattern, fmt.Sprintf("n%d-%d", i, j))
			if got := callers[who](fields[0], path, body); fmt.Sprint(got) != fields[2+j] {
				t.Errorf("%s, by the %s: status %d, want %s", pattern, who, got, fields[2+j])
			}
		}
	}
	if len(untested) > 0 {
		t.Errorf("the table lacks %q", slices.Sorted(maps.Keys(untested)))
	}
	if got := callers["viewer"]("GET", "/api/people", nil); got != http.StatusUnauthorized {
		t.Errorf("after signing out: status %d", got)
	}
}

func TestAnotherOriginIsRefused(t *testing.T) {
	s := newStage(t)
	m := s.enroll("one", "admin")
	m.run("true", 1)
	m.push()
	made := 0
	for _, test := range []struct {
		header, value string
		status        int
	}{
		{"Origin", "https://elsewhere.example", 403},
		{"Origin", "http://127.0.0.1:1", 403}, // another port is the same site
		{"Origin", "null", 403},
		{"Sec-Fetch-Site", "cross-site", 403},
		{"Sec-Fetch-Site", "same-site", 403},
		{"Host", "rebound.example", 421},
		{"Metaharness-Half", "", 401}, // which is all that another port's server lacks
		{"Cookie", "", 401},
	} {
		sender := team.Person{URL: s.Address(), Header: s.admin.Header.Clone()}
		sender.Header.Set(test.header, test.value)
		for pattern := range s.routes() {
			if method, route, _ := strings.Cut(pattern, " "); strings.HasPrefix(route, "/api/") && (route != "/api/join" || test.status != 401) {
				made++
				path, body := s.wellFormed(pattern, fmt.Sprint("n", made))
				if got := s.asPerson(sender)(method, path, body); got != test.status {
					t.Errorf("%s with %s: %q: status %d, want %d", pattern, test.header, test.value, got, test.status)
				}
			}
		}
	}
	s.admin.Header.Set("Origin", s.Address())
	s.invite("from-our-own-page", store.Viewer)
}

func TestALinkWorksOnceAndExpires(t *testing.T) {
	s := newStage(t)
	join := func(link string) error {
		_, err := team.Join(t.Context(), link)
		return err
	}
	enroll := func(link string) error {
		_, err := machine.Enroll(t.Context(), []string{"XDG_STATE_HOME=" + t.TempDir()}, link, "", false)
		return err
	}
	forMachine := func(name string) string {
		return must(s.admin.Link(t.Context(), "/api/machines", invitation{Name: name, Owner: "admin"}))(t)
	}
	const refused = "was used, has expired or is mistyped"
	s.wantError(join(s.FirstLink), refused)

	link := forMachine("one")
	token, fingerprint, _ := strings.Cut(link[strings.Index(link, "=")+1:], ".")
	s.wantError(join(s.Address()+"/#join="+token), refused)
	s.wantError(enroll(strings.Replace(link, fingerprint, strings.Repeat("0", 32), 1)), "not with the console's pinned key")
	testkit.Must(s, enroll(link))
	s.wantError(enroll(link), refused)

	replaced, link := s.invite("late", store.Admin), s.invite("late", store.Admin)
	s.wantError(join(replaced), refused)
	s.wantError(enroll(strings.Replace(link, "#join", "#enroll", 1)+"."+fingerprint), refused)
	lateMachine := forMachine("two")
	s.ahead.Store(int64(store.InvitationLasts))
	s.wantError(join(link), refused)
	s.wantError(enroll(lateMachine), refused)

	s.ahead.Store(int64(store.SignInLasts))
	s.wantError(s.admin.Get(t.Context(), "/api/people", nil), "401")
}

func TestWithdrawingTakesEffectAtOnce(t *testing.T) {
	s := newStage(t)
	other, m := s.person("other", store.Admin), s.enroll("one", "other")
	theirLink := must(other.Link(t.Context(), "/api/people", invitation{Name: "friend", Role: store.Admin}))(t)
	call := m.hold("true", false)
	var news headlines
	testkit.Must(s, other.Get(t.Context(), "/api/news", &news))
	listening := make(chan error)
	go func() {
		listening <- other.Get(t.Context(), "/api/news?seen="+strings.ReplaceAll(news.Seen, " ", "+"), nil)
	}()

	testkit.Must(s, s.admin.Post(t.Context(), "/api/people/other/withdraw", nil))
	s.wantError(<-listening, "401")
	s.wantError(other.Answer(t.Context(), call.id, true, ""), "401")
	s.wantError(s.store.Answer(t.Context(), "other", call.id, true, ""), "needs the role") // a request that was under way
	_, err := team.Join(t.Context(), theirLink)
	s.wantError(err, "401")
	s.invite("other", "")
	s.wantError(other.Get(t.Context(), "/api/people", nil), "401")

	testkit.Must(s, s.admin.Post(t.Context(), "/api/machines/1/withdraw", nil))
	_, err = call.end()
	s.wantError(err, "access was withdrawn")
	s.wantError(m.pusher().Follow(t.Context()), "access was withdrawn")
}

func TestEnrollingAgainEndsTheOldKeysWaits(t *testing.T) {
	s := newStage(t)
	call := s.enroll("one", "admin").hold("true", false)
	s.enrollWith(must(s.admin.Link(t.Context(), "/api/machines", invitation{Name: "one", Owner: "admin", Again: true}))(t), "")
	s.wantError(s.admin.Answer(t.Context(), call.id, true, ""), "waits no longer")
	_, err := call.end()
	s.wantError(err, "the console refuses")
}

func TestAnAdminAlwaysRemains(t *testing.T) {
	s := newStage(t)
	s.invite("not-yet", store.Admin)
	s.wantError(s.admin.Post(t.Context(), "/api/people/admin/withdraw", nil), "the only admin")
	s.wantError(s.admin.Post(t.Context(), "/api/people/ADMIN/role", invitation{Role: store.Viewer}), "the only admin")
	s.wantError(s.admin.Post(t.Context(), "/api/people", invitation{Name: "admin", Role: store.Viewer}), "the only admin")
	for _, name := range []string{"", "\u0430dmin", "a b", "-a", "a\nb", strings.Repeat("a", 65), store.Operator} {
		s.wantError(s.admin.Post(t.Context(), "/api/people", invitation{Name: name}), "can't be a name")
	}
	s.wantError(s.admin.Post(t.Context(), "/api/people", invitation{Name: "a", Role: "root"}), "there is no role")
}

func TestASignatureFitsOneRequest(t *testing.T) {
	s := newStage(t)
	key := s.enroll("one", "admin").client.Key
	for name, change := range map[string]func(*http.Request){
		"another path":    func(r *http.Request) { r.URL.Path = wire.WitnessPath },
		"another body":    func(r *http.Request) { r.Body, r.ContentLength = http.NoBody, 0 },
		"another console": func(r *http.Request) { testkit.Must(s, wire.SignRequest(r, []byte("{}"), key, "another")) },
		"an unknown key": func(r *http.Request) {
			testkit.Must(s, wire.SignRequest(r, []byte("{}"), must(wire.NewKey("new"))(t), wire.Fingerprint(s.store.Key.Public)))
		},
	} {
		request := s.signedRequest(key, "POST", wire.HelloPath, []byte("{}"))
		change(request)
		if got := s.send(request); got != http.StatusUnauthorized {
			t.Errorf("%s: status %d", name, got)
		}
	}
}

func TestBodiesAndRatesAreLimited(t *testing.T) {
	s := newStage(t)
	m := s.enroll("one", "admin")
	s.wantError(s.admin.Post(t.Context(), "/api/people", invitation{Name: strings.Repeat("a", smallBody)}), "413")
	for path, limit := range map[string]int{wire.HelloPath: smallBody, wire.PushPath: wire.MaxBody} {
		for size, want := range map[int]int{limit: http.StatusBadRequest, limit + 1: http.StatusRequestEntityTooLarge} {
			request := s.signedRequest(m.client.Key, "POST", path, make([]byte, size))
			if got := s.answerTo(request); got != want {
				t.Errorf("%s with %d bytes: status %d, want %d", path, size, got, want)
			}
		}
	}
	_, err := m.hold(strings.Repeat("a", wire.MaxPayload), false).end()
	s.wantError(err, "up to 4 MiB")
	for i := range store.MostWaiting {
		must(s.store.Ask(t.Context(), 1, question(fmt.Sprint(i))))(t)
	}
	_, err = m.hold("true", false).end()
	s.wantError(err, "wait already")

	// The clock that refills an allowance stands still.
	s.stopped.Store(new(time.Now()))
	for who, call := range map[string]func() int{
		"stranger": func() int { return s.asPerson(team.Person{URL: s.Address()})("GET", "/api/people", nil) },
		"machine":  func() int { return s.asMachine(m.client.Key)("POST", wire.OfferPath, wire.Nothing{}) },
		"person":   func() int { return s.asPerson(s.admin)("GET", "/api/people", nil) },
	} {
		taken := 0
		for taken <= inABurst && call() != http.StatusTooManyRequests {
			taken++
		}
		if taken > inABurst || taken < inABurst-10 {
			t.Errorf("the %s got %d requests through, and a burst is %d", who, taken, inABurst)
		}
	}
}

// answerTo skips the socket, which a server may close before a refused body is written.
func (s *stage) answerTo(request *http.Request) (status int) {
	recorder := httptest.NewRecorder()
	s.ServeHTTP(recorder, request)
	return recorder.Code
}
