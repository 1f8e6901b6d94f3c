package server

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/metaharness/metaharness/internal/console/store"
	"github.com/metaharness/metaharness/internal/console/wire"
	"github.com/metaharness/metaharness/internal/decide/approval"
	"github.com/metaharness/metaharness/internal/dev/testkit"
	"github.com/metaharness/metaharness/internal/store/journal"
)

func TestAnAnswerNamesThePerson(t *testing.T) {
	s := newStage(t)
	approver, m := s.person("approver", store.Approver), s.enroll("one", "admin")
	allowed, denied := m.hold("deploy", false), m.hold("deploy", false)
	testkit.Must(s, approver.Answer(t.Context(), denied.id, false, " Not on a Friday. "))
	s.wantAnswer(denied, approval.Answer{State: journal.Declined, By: "approver", Reason: "Not on a Friday."})
	s.wantError(approver.Post(t.Context(), "/api/approvals/"+allowed.id, wire.Nothing{}), "400")
	s.wantError(approver.Answer(t.Context(), allowed.id, true, strings.Repeat("é", store.LongestReason+1)), "shorten it")
	testkit.Must(s, approver.Answer(t.Context(), allowed.id, true, ""))
	s.wantAnswer(allowed, approval.Answer{State: journal.Consumed, By: "approver"})
	s.wantError(approver.Answer(t.Context(), denied.id, true, ""), "answered already, by approver")
}

func TestOfTwoAnswersOneHolds(t *testing.T) {
	s := newStage(t)
	approver, m := s.person("approver", store.Approver), s.enroll("one", "admin")
	for range 20 {
		call := m.hold("deploy", false)
		var allowing, denying error
		var both sync.WaitGroup
		both.Go(func() { allowing = approver.Answer(t.Context(), call.id, true, "") })
		both.Go(func() { denying = s.admin.Answer(t.Context(), call.id, false, "") })
		both.Wait()
		if allowing == nil {
			s.wantError(denying, "409")
			s.wantAnswer(call, approval.Answer{State: journal.Consumed, By: "approver"})
		} else {
			testkit.Must(s, denying)
			s.wantAnswer(call, approval.Answer{State: journal.Declined, By: "admin"})
		}
	}
}

func TestAPolicyCanBarTheOwner(t *testing.T) {
	s := newStage(t)
	owner := s.person("Owner", store.Admin)
	m := s.enroll("one", "owner")
	first, second := m.hold("deploy", true), m.hold("deploy", true)
	s.wantError(owner.Answer(t.Context(), first.id, true, ""), "someone other than the machine's owner")
	testkit.Must(s, s.admin.Answer(t.Context(), first.id, true, ""))
	s.wantAnswer(first, approval.Answer{State: journal.Consumed, By: "admin"})
	testkit.Must(s, owner.Answer(t.Context(), second.id, false, ""))
	s.wantAnswer(second, approval.Answer{State: journal.Declined, By: "Owner"})
}

func TestAWaitThatEndedTakesNoAnswer(t *testing.T) {
	s := newStage(t)
	m := s.enroll("one", "admin")
	cancelled := m.hold("deploy", false)
	cancelled.cancel()
	s.wantAnswer(cancelled, approval.Answer{State: journal.Cancelled})
	testkit.Eventually(s, "the call was withdrawn", func() bool { return len(must(s.admin.Waiting(t.Context()))(t)) == 0 })
	s.wantError(s.admin.Answer(t.Context(), cancelled.id, true, ""), "waits no longer")

	// This one's machine is killed, and says nothing more.
	id := must(s.store.Ask(t.Context(), 1, question("killed")))(t)
	testkit.Eventually(s, "it was shown as abandoned", func() bool {
		ctx, hangUp := context.WithTimeout(t.Context(), 50*time.Millisecond)
		defer hangUp()
		_, _ = s.await(ctx, store.Machine{ID: 1}, wire.Wait{ID: id})
		return must(s.admin.Waiting(t.Context()))(t)[0].Abandoned
	})
	s.ahead.Store(int64(time.Hour))
	s.wantError(s.admin.Answer(t.Context(), id, true, ""), "waits no longer")
	testkit.Eventually(s, "it expired", func() bool { return must(s.store.Approval(t.Context(), id))(t).State == journal.Expired })
}

func TestAMachineReadsOnlyItsOwnAnswers(t *testing.T) {
	s := newStage(t)
	call, other := s.enroll("one", "admin").hold("deploy", false), s.asMachine(s.enroll("two", "admin").client.Key)
	other("POST", wire.WithdrawPath, wire.Wait{ID: call.id})
	testkit.Must(s, s.admin.Answer(t.Context(), call.id, true, ""))
	if got := other("POST", wire.AwaitPath, wire.Wait{ID: call.id}); got != http.StatusNotFound {
		t.Errorf("status %d", got)
	}
}

// The proxy plays back the answer to an earlier, identical call. In the second case it even has the console's key for its replies.
func TestAReplayedAnswerIsRefused(t *testing.T) {
	s := newStage(t)
	var recorded atomic.Pointer[httptest.ResponseRecorder]
	var signsAnew atomic.Bool
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reply := recorded.Load()
		if reply == nil || r.URL.Path != wire.AwaitPath {
			reply = httptest.NewRecorder()
			s.ServeHTTP(reply, r)
		}
		if r.URL.Path == wire.AwaitPath {
			recorded.Store(reply)
		}
		maps.Copy(w.Header(), reply.Header())
		if signsAnew.Load() {
			_ = wire.SignReply(w.Header(), r, reply.Code, reply.Body.Bytes(), s.store.Key) // the machine would notice
		}
		_, _ = w.Write(reply.Body.Bytes())
	}))
	defer proxy.Close()
	link := must(s.admin.Link(t.Context(), "/api/machines", invitation{Name: "one", Owner: "admin"}))(t)
	m := s.enrollWith(strings.Replace(link, s.Address(), proxy.URL, 1), "")
	first := m.hold("deploy", false)
	testkit.Must(s, s.admin.Answer(t.Context(), first.id, true, ""))
	s.wantAnswer(first, approval.Answer{State: journal.Consumed, By: "admin"})

	if answer, _ := m.holdFor(time.Second, journal.Asked{Tool: "Bash", Command: "deploy"}, false).end(); answer.Approved() {
		t.Error("a replayed reply allowed the call")
	}
	signsAnew.Store(true)
	s.wantAnswer(m.hold("deploy", false),
		approval.Answer{State: journal.Refused, Reason: "the answer that came was refused, since it was given for another call"})
}

func TestAWaitOutlastsARestoreFromABackup(t *testing.T) {
	s := newStage(t)
	m, restored := s.enroll("one", "admin"), t.TempDir()
	m.run("before", 3)
	m.push()
	testkit.Must(s, s.store.Backup(t.Context(), filepath.Join(restored, store.DatabaseName)))
	m.run("after", 4)
	m.push()
	call := m.hold("deploy", false)
	s.restart(restored)
	testkit.Eventually(s, "the call was posted again", func() bool { return s.admin.Answer(t.Context(), call.id, true, "") == nil })
	s.wantAnswer(call, approval.Answer{State: journal.Consumed, By: "admin"})
	if sent := m.push(); sent.Entries != 4 || sent.Problems != nil {
		t.Errorf("the push after the restore: %+v", sent)
	}
}

func TestAnUnreachedConsoleIsUnavailable(t *testing.T) {
	testkit.Slow(t)
	s := newStage(t)
	m := s.enroll("one", "admin")
	s.stop()
	if _, err := m.hold("deploy", false).end(); !errors.Is(err, approval.ErrUnavailable) {
		t.Errorf("got %v", err)
	}
}

func TestTheExactCallIsKeptOnlyWhileItWaits(t *testing.T) {
	s := newStage(t)
	const secret = "correct-horse-battery"
	call := s.enroll("one", "admin").hold("deploy --password="+secret, false)
	var shown card
	testkit.Must(s, s.admin.Get(t.Context(), "/api/approvals/"+call.id, &shown))
	if got := shown.Call.Members[0].Value; got != "deploy --password="+secret {
		t.Errorf("the approver sees %q", got)
	}
	testkit.Must(s, s.admin.Answer(t.Context(), call.id, true, ""))
	s.wantAnswer(call, approval.Answer{State: journal.Consumed, By: "admin"})
	holdsSecret := func(file string) bool { return bytes.Contains(must(os.ReadFile(file))(t), []byte(secret)) }
	testkit.Eventually(s, "no file of the running console held the secret", func() bool {
		return !slices.ContainsFunc(must(filepath.Glob(filepath.Join(s.Data, store.DatabaseName+"*")))(t), holdsSecret)
	})
}

func TestTheWebhookAnnouncesAndCannotApprove(t *testing.T) {
	heard := make(chan string, 10)
	var attempts atomic.Int32
	chat := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if attempts.Add(1) == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		body, _ := io.ReadAll(r.Body) // a short one fails the comparison
		heard <- r.Header.Get("Content-Type") + " " + string(body)
		_, _ = io.WriteString(w, `{"allow": true}`)
	}))
	t.Cleanup(chat.Close)
	s := newStage(t, func(o *Options) { o.Webhook = chat.URL })
	s.stopped.Store(new(time.Now()))
	m := s.enroll("one", "admin")
	for range 2 { // the second would be the first again, if that were announced twice
		call := m.holdFor(time.Hour, journal.Asked{Command: "echo '<!channel>'"}, false)
		got := <-heard
		if !strings.HasPrefix(got, "application/json {\"text\":\"A call on `one` waits for approval (`NEEDS_EYES`), with ") ||
			!strings.HasSuffix(got, "s left: "+s.Address()+"/#approval="+call.id+`"}`) {
			t.Errorf("the chat got %s", got)
		}
	}
	if waiting := must(s.admin.Waiting(t.Context()))(t); len(waiting) != 2 {
		t.Errorf("%d calls wait, want both", len(waiting))
	}
}
