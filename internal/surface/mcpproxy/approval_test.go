package mcpproxy

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/metaharness/metaharness/internal/decide/approval"
	"github.com/metaharness/metaharness/internal/dev/testkit"
	"github.com/metaharness/metaharness/internal/store/journal"
	"github.com/metaharness/metaharness/internal/surface/mcpwire"
)

const (
	yes       = `{"action":"accept","content":{"approve":true}}`
	note      = `{"text":"hi","n":9007199254740993}`
	stateless = `,"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{"elicitation":{"form":{}}}}`
)

// Each forwards nothing, and leaves that receipt.
var noes = map[string]journal.State{
	`{"action":"decline"}`:                             journal.Declined,
	`{"action":"decline","content":{"approve":true}}`:  journal.Declined,
	`{"action":"accept","content":{"approve":false}}`:  journal.Declined,
	`{"action":"accept","content":{"Approve":true}}`:   journal.Declined,
	`{"action":"accept"}`:                              journal.Declined,
	`{"action":"cancel"}`:                              journal.Cancelled,
	`{"action":"accept","content":{"approve":"true"}}`: journal.Refused,
	`null`: journal.Refused,
}

func (r *rig) shakeHands(capabilities string) {
	r.t.Helper()
	r.passes(`{"id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":` + capabilities + `}}`)
	r.returns(`{"id":0,"result":{"protocolVersion":"2025-11-25"}}`)
}

// guarded guards the tool "write" for a client that has shaken hands and can ask.
func guarded(t *testing.T, with setup) *rig {
	t.Helper()
	with.approve = []string{"write"}
	r := newRig(t, with)
	r.shakeHands(`{"elicitation":{}}`)
	return r
}

// asked sends a call, and returns the dialog that it brings up.
func (r *rig) asked(id int, arguments string) seen {
	r.t.Helper()
	r.client.says("%s", callLine(id, "write", arguments))
	m := r.client.next()
	if m.Method != mcpwire.Elicit {
		r.t.Fatalf("no dialog: %+v", m)
	}
	return m
}

func (r *rig) answers(dialog seen, result string) {
	r.client.says(`{"jsonrpc":"2.0","id":%s,"result":%s}`, dialog.ID, result)
}

func (r *rig) withdrawn(dialog seen) {
	r.t.Helper()
	if m := r.client.next(); m.Method != mcpwire.Cancelled || string(m.Params.RequestID) != string(dialog.ID) {
		r.t.Fatalf("the dialog stays: %+v", m)
	}
}

func TestDialogApprovesOneRun(t *testing.T) {
	r := guarded(t, setup{})
	dialog := r.asked(1, note)
	if want := "Run \"write\" on \"db\"?\n" + note; dialog.Params.Message != want {
		t.Errorf("the dialog says %q", dialog.Params.Message)
	}
	r.nothingPassed()
	r.answers(dialog, yes)
	r.server.gets(callLine(1, "write", note))
	r.recorded("requested by elicitation/create, consumed")
	r.answers(dialog, yes)
	r.nothingPassed()
	r.asked(2, note)
	r.recorded("requested by elicitation/create, consumed, refused, requested by elicitation/create")
}

func TestDialogRefusals(t *testing.T) {
	for result, state := range noes {
		r := guarded(t, setup{})
		r.answers(r.asked(1, note), result)
		r.client.getsError("1", codeBlocked, "APPROVAL_"+strings.ToUpper(string(state)))
		r.hangUp()
		r.recorded("requested by elicitation/create, " + string(state))
	}
}

func TestAnswerThatSaysBoth(t *testing.T) {
	r := guarded(t, setup{})
	r.answers(r.asked(1, note), `{"action":"accept","content":{"approve":false,"approve":true}}`)
	r.client.getsError("1", codeBlocked, "APPROVAL_REFUSED")
	r.answers(r.asked(2, note), `{"action":"decline"},"result":`+yes)
	r.nothingPassed()
}

func TestDialogExpires(t *testing.T) {
	r := guarded(t, setup{timeout: time.Millisecond})
	dialog := r.asked(1, note)
	r.withdrawn(dialog)
	r.client.getsError("1", codeBlocked, "APPROVAL_EXPIRED")
	r.answers(dialog, yes)
	r.hangUp()
	r.recorded("requested by elicitation/create, expired, refused")
}

// After a suspend, the answer can come before the timer.
func TestAnswerPastTheDeadline(t *testing.T) {
	s := &session{questions: map[string]*question{"token": {deadline: time.Now().Add(-time.Second), call: &heldCall{wanted: t.Context()}, stop: func() {}}}}
	q, c := s.claim("token", "")
	if answer := q.answerIn(c, []byte(yes)); answer.State != journal.Expired {
		t.Errorf("%+v", answer)
	}
}

func TestCancellingAHeldCall(t *testing.T) {
	r := guarded(t, setup{})
	dialog := r.asked(1, note)
	r.client.says("%s", cancelLine(1))
	r.withdrawn(dialog)
	r.answers(dialog, yes)
	r.hangUp()
}

func TestAnswerRightBehindTheCancellation(t *testing.T) {
	r := guarded(t, setup{})
	for id := 1; id < 20; id++ {
		r.client.says("%s", callLine(id, "write", note))
		dialog := r.client.next()
		for dialog.Method == mcpwire.Cancelled {
			dialog = r.client.next()
		}
		r.client.says("%s\n"+`{"id":%s,"result":%s}`, cancelLine(id), dialog.ID, yes)
	}
	r.nothingPassed()
}

func TestHeldCallsDelayNothing(t *testing.T) {
	r := guarded(t, setup{})
	first, second := r.asked(1, `{"n":1}`), r.asked(2, `{"n":2}`)
	r.passes(callLine(3, "read", deleteAll))
	r.returns(`{"id":1,"method":"elicitation/create"}`)
	r.passes(`{"id":1,"result":` + yes + `}`) // the server's own dialog approves nothing of ours
	r.client.says("%s", callLine(1, "read", "{}"))
	r.client.getsError("1", codeBlocked, "MCP_AMBIGUOUS")
	r.client.says(`{"id":%s,"method":"ping"}`, first.ID)
	r.client.getsError(string(first.ID), codeBlocked, "MCP_AMBIGUOUS")
	r.answers(second, yes)
	r.server.gets(callLine(2, "write", `{"n":2}`))
	r.nothingPassed()
}

func TestAnotherSpellingIsGuardedToo(t *testing.T) {
	r := guarded(t, setup{})
	r.client.says("%s", callLine(1, "WRITE ", note))
	r.nothingPassed()
}

func TestBacklog(t *testing.T) {
	testkit.Slow(t)
	t.Parallel()
	r := guarded(t, setup{})
	for id := range maxHeld {
		r.asked(id+1, note)
	}
	r.client.says("%s", callLine(-1, "write", note))
	r.client.getsError("-1", codeBlocked, "APPROVAL_BACKLOG")
	r.nothingPassed()
}

func TestPolicyAsksThroughTheSameDialog(t *testing.T) {
	r := guarded(t, setup{enforce: true})
	r.client.says("%s", callLine(1, "write", deleteAll))
	r.client.getsError("1", codeBlocked, "SQL_UNBOUNDED_WRITE") // no approval lifts a block

	call := callLine(2, "query", `{"sql":"DELETE FROM WHERE"}`)
	r.client.says("%s", call)
	dialog := r.client.next()
	if !strings.Contains(dialog.Params.Message, `"db"? SQL_`) {
		t.Fatalf("%+v", dialog)
	}
	r.answers(dialog, yes)
	r.server.gets(call)
}

// toldToAsk sends a call without a handshake, and returns our requestState.
func (r *rig) toldToAsk(id int, more ...string) string {
	r.t.Helper()
	r.client.says("%s", callLine(id, "write", note, append(more, stateless)...))
	m := r.client.next()
	if string(m.ID) != fmt.Sprint(id) || m.Result.ResultType != inputRequired {
		r.t.Fatalf("no question: %+v", m)
	}
	return m.Result.RequestState
}

func (r *rig) retries(id int, tool, arguments, state, result string) {
	r.client.says("%s", callLine(id, tool, arguments, stateless, fmt.Sprintf(`,"requestState":%q,"inputResponses":{"metaharness_approval":%s}`, state, result)))
}

func TestRetryApprovesOneRun(t *testing.T) {
	r := newRig(t, setup{approve: []string{"write"}})
	state := r.toldToAsk(1)
	r.client.says(`{"id":%q,"result":%s}`, state, yes) // a requestState is no request's id
	r.retries(2, "write", note, state+"x", yes)
	r.client.getsError("2", codeBlocked, "APPROVAL_REFUSED")
	const reordered = `{"n":9007199254740993, "text":"h\u0069"}`
	r.retries(3, "write", reordered, state, yes)
	r.server.gets(callLine(3, "write", reordered, stateless))
	r.retries(4, "write", note, state, yes)
	r.client.getsError("4", codeBlocked, "APPROVAL_REFUSED")
	r.recorded("requested by input_required, refused, refused, consumed, refused")
	r.returns(doneLine(3))
	r.toldToAsk(5, `,"inputResponses":{"metaharness_approval":`+yes+`}`)
	r.hangUp()
}

func TestRetryRefusals(t *testing.T) {
	for result, want := range noes {
		r := newRig(t, setup{approve: []string{"write"}})
		r.retries(2, "write", note, r.toldToAsk(1), result)
		r.client.getsError("2", codeBlocked, "APPROVAL_"+strings.ToUpper(string(want)))
		r.hangUp()
		r.recorded("requested by input_required, " + string(want))
	}
}

func TestChangedRetrySpoilsTheApproval(t *testing.T) {
	r := newRig(t, setup{approve: []string{"write"}})
	for _, change := range [][2]string{{"other", note}, {"write", `{"text":"hi"}`}, {"write", `{"text":"hi","n":9007199254740992}`}} {
		state := r.toldToAsk(1)
		r.retries(2, change[0], change[1], state, yes)
		r.client.getsError("2", codeBlocked, "not those that were shown")
		r.retries(3, "write", note, state, yes)
		r.client.getsError("3", codeBlocked, "APPROVAL_REFUSED")
	}
	r.hangUp()
}

func TestRetryExpires(t *testing.T) {
	r := newRig(t, setup{approve: []string{"write"}, timeout: time.Nanosecond})
	r.retries(2, "write", note, r.toldToAsk(1), yes)
	r.client.getsError("2", codeBlocked, "APPROVAL_EXPIRED")
	r.hangUp()
}

func TestServerAsksForInputOfItsOwn(t *testing.T) {
	for _, state := range []string{`,"requestState":"theirs"`, ""} {
		r := newRig(t, setup{approve: []string{"write"}})
		theirs := state + `,"inputResponses":{"who":{"action":"accept"}}`
		r.retries(2, "write", note, r.toldToAsk(1), yes)
		r.server.gets(callLine(2, "write", note, stateless))
		for id := 2; id < 4; id++ {
			r.returns(fmt.Sprintf(`{"id":%d,"result":{"resultType":"input_required","inputRequests":{"who":{}}%s}}`, id, state))
			r.client.says("%s", callLine(9, "write", `{"text":"other"}`, stateless, theirs))
			r.client.next()
			r.passes(callLine(id+1, "write", note, stateless, theirs))
		}
		r.toldToAsk(5, theirs) // while it runs
		r.returns(doneLine(4))

		// A second run takes a second approval, and the server's round is put back.
		r.retries(7, "write", note, r.toldToAsk(6, theirs), yes)
		r.server.gets(callLine(7, "write", note, stateless, theirs))
	}
}

// atTheTerminal waits for the client to be told, and answers as `metaharness approve` does.
func (r *rig) atTheTerminal(arguments string, state journal.State) {
	r.t.Helper()
	told := r.client.next().Params
	waiting, err := approval.Waiting(r.state)
	if err != nil || len(waiting) != 1 || string(waiting[0].Asked.Input) != arguments || !strings.Contains(told.Data+told.Message, "metaharness approve "+waiting[0].ID) {
		r.t.Fatalf("%+v wait, and the client was told %+v; %v", waiting, told, err)
	}
	r.nothingPassed()
	if _, err := approval.Give(r.state, waiting[0].ID, approval.Answer{State: state}); err != nil {
		r.t.Fatal(err)
	}
}

func TestTerminalWhenTheCallDoesNotFit(t *testing.T) {
	t.Parallel()
	long := `{"text":"` + strings.Repeat("x", 20_000) + `"}`
	r := guarded(t, setup{})
	r.client.says("%s", callLine(1, "write", long))
	r.atTheTerminal(long, journal.Consumed)
	r.server.gets(callLine(1, "write", long))
	r.client.says("%s", callLine(2, "write", long))
	r.atTheTerminal(long, journal.Declined)
	r.client.getsError("2", codeBlocked, "APPROVAL_DECLINED")
	r.returns(doneLine(1))
	r.client.says("%s", callLine(3, "write", long))
	r.client.next()
	r.client.says("%s", cancelLine(3))
	r.hangUp()
	if waiting, _ := approval.Waiting(r.state); len(waiting) > 0 {
		t.Errorf("%d still wait", len(waiting))
	}
}

func TestTerminalWhenTheClientCannotAsk(t *testing.T) {
	t.Parallel()
	for _, capabilities := range []string{`{}`, `{"elicitation":{"url":{}}}`} {
		r := newRig(t, setup{approve: []string{"write"}})
		r.shakeHands(capabilities)
		r.client.says("%s", callLine(1, "write", note))
		r.atTheTerminal(note, journal.Consumed)
		r.server.gets(callLine(1, "write", note))
		r.recorded("requested by metaharness approve, consumed")
	}

	r := newRig(t, setup{approve: []string{"write"}})
	call := callLine(1, "write", note, `,"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","progressToken":1}`)
	r.client.says("%s", call)
	r.atTheTerminal(note, journal.Consumed)
	r.server.gets(call)

	r = guarded(t, setup{})
	r.client.says(`{"id":%s,"error":{"code":-32601}}`, r.asked(1, note).ID)
	r.atTheTerminal(note, journal.Consumed)
	r.server.gets(callLine(1, "write", note))
	r.recorded("requested by elicitation/create, requested by metaharness approve, consumed")
}
