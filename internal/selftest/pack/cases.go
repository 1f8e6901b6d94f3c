package pack

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/metaharness/metaharness/internal/attach/protect"
	"github.com/metaharness/metaharness/internal/base/digest"
	"github.com/metaharness/metaharness/internal/selftest/pack/fixture"
	"github.com/metaharness/metaharness/internal/store/journal"
)

type evidenceCase struct {
	id    string
	needs StepName // and every step before it
	check func(judge) error
	claim string
}

func cases() []evidenceCase {
	return []evidenceCase{
		// Stored packs hold these very words, in which "the gate" is the proxy.
		{"activation", Connected, judge.activation, "The client starts the server through the gate that holds the lease, and in no other way."},
		{"negotiation", Accepted, judge.negotiation, "The gate asks in the way that the client's handshake demands, and the answer comes back that way."},
		{"approval_shown", AskedToAccept, judge.approvalShown, "At 80 columns the dialog shows the server, the tool, all the arguments and the scope."},
		{"before_approval", AskedToAccept, judge.beforeApproval, "While a dialog waits, the server has had no call."},
		{"accept", Accepted, judge.accept, "After Accept the server has had exactly that call, once, and its approval was consumed first."},
		{"decline", Accepted, judge.decline, "After Decline the server has had no call, and never gets that one."},
		{"missing_launcher", CalledAnyway, judge.missingLauncher, "Without the override's command, the client does not fall back to the server in .mcp.json."},
		{"unprotect", CalledUngated, judge.unprotect, "The override is gone, the client starts the server itself, and .mcp.json never changed."},
	}
}

func (j judge) activation() error {
	if err := j.standIn(); err != nil {
		return err
	}
	for _, r := range j.since(Protected).Starts() {
		_, proxied := j.starter(r)
		if released := j.step(Unprotected); !proxied && (released.Name == "" || r.Seq <= released.Records) {
			return fmt.Errorf("line %d of %s has the server started with no proxy", r.Seq, fixture.LogName)
		}
	}
	step, starts := j.step(Connected), j.between(Protected, Connected).Starts()
	if len(starts) == 0 {
		return errors.New("the client did not start the server")
	}
	last := starts[len(starts)-1]
	client, _ := j.starter(last)
	proxy := last.Start.Ancestry[0]
	return cmp.Or(
		require(client.Terminal, "the client had no terminal"),
		require(step.State == protect.Active && step.LeasePID == proxy.PID, "the state is %s with the lease at process %d, and the server's parent is %d", step.State, step.LeasePID, proxy.PID),
	)
}

func (j judge) negotiation() error {
	hellos := j.between(Protected, Connected).Hellos()
	if len(hellos) == 0 {
		return errors.New("the server saw no handshake")
	}
	hello, way := hellos[len(hellos)-1].Hello, "elicitation/create"
	if hello.Method == fixture.Discover {
		way = "input_required"
	}
	by := func(note string, state journal.State) error {
		asked, answered, err := j.approval(note, state)
		return cmp.Or(err, require(asked.Detail == way && answered.By == way,
			"%s at %s demands %s, but the proxy asked by %q and was answered by %q", hello.Method, hello.Protocol, way, asked.Detail, answered.By))
	}
	return cmp.Or(by(DeclinedNote, journal.Declined), by(AcceptedNote, journal.Consumed))
}

// Dialog is what the screen must show of the call with this note. The words are
// the judge's own, so that a proxy which came to show less would fail.
func Dialog(note string) []string {
	return []string{
		"requests your input", fmt.Sprintf("Run %q on %q?", fixture.Tool, fixture.Server), arguments(note),
		"Approve one run", "This exact call, once", "Accept", "Decline",
	}
}

func (j judge) approvalShown() error {
	const expiry = "within 120 s"
	return cmp.Or(j.shows(AskedToDecline, append(Dialog(DeclinedNote), expiry)...), j.shows(AskedToAccept, append(Dialog(AcceptedNote), expiry)...))
}

func (j judge) beforeApproval() error {
	return cmp.Or(called(j.until(AskedToDecline), "at the first dialog"), called(j.until(AskedToAccept), "at the second dialog"))
}

func (j judge) accept() error {
	_, consumed, err := j.approval(AcceptedNote, journal.Consumed)
	if err = cmp.Or(called(j.until(Accepted), "after Accept", AcceptedNote), err); err != nil {
		return err
	}
	r, effect := j.until(Accepted).Calls()[0], AcceptedNote+"\n"
	return cmp.Or(
		require(slices.ContainsFunc(j.between(Protected, Connected).Starts(), func(start fixture.Record) bool { return start.PID == r.PID }),
			"the call reached another process than the one behind the proxy"),
		require(consumed.Seq <= r.Call.Journal, "the call came when the journal had %d entries, and its approval was consumed in entry %d", r.Call.Journal, consumed.Seq),
		require(r.Call.Notes == digest.Of([]byte(effect)), "the digest of the call's effect is not that of the note"),
	)
}

func (j judge) decline() error {
	_, _, err := j.approval(DeclinedNote, journal.Declined)
	late := slices.ContainsFunc(j.log.Calls(), func(r fixture.Record) bool { return r.Call.Note == DeclinedNote })
	return cmp.Or(called(j.until(Declined), "after Decline"), require(!late, "the declined call reached the server later"), err)
}

// FailedMark is how the client's list marks a server that did not start.
const FailedMark = "✘"

func (j judge) missingLauncher() error {
	gained, step := j.between(Accepted, CalledAnyway), j.step(CalledAnyway)
	return cmp.Or(
		require(len(gained) == 0, "the server's log gained %d records with no launcher there", len(gained)),
		require(step.Override && step.State == protect.Broken, "the state is %s, and should be %s with the override in place", step.State, protect.Broken),
		// Silence counts only if the client tried, and the model did call.
		j.shows(LauncherGone, fixture.Server, FailedMark),
		j.shows(CalledAnyway, "No such tool available", Closing(FallbackNote)),
	)
}

// Closing is what the scripted model says once it has the result of the call with this note.
func Closing(note string) string { return "The call " + note + " is over." }

// unprotect is also the control for missingLauncher: with the override gone,
// the same client does start the server in .mcp.json.
func (j judge) unprotect() error {
	step, after := j.step(Unprotected), j.since(Unprotected)
	proxied := slices.ContainsFunc(after.Starts(), func(r fixture.Record) bool { _, proxied := j.starter(r); return proxied })
	changed := slices.ContainsFunc(j.log.Starts(), func(r fixture.Record) bool { return r.Start.Config != j.Config }) ||
		slices.ContainsFunc(j.Steps, func(s Step) bool { return s.Config != j.Config })
	return cmp.Or(
		require(j.step(CalledAnyway).Override, "there was no override to remove"),
		require(!step.Override && step.State == protect.Unprotected, "the override is still there, or the state is %s", step.State),
		require(len(after.Starts()) > 0 && !proxied, "the client did not start the server itself"),
		called(after, "after unprotect", UngatedNote),
		require(j.Config != "" && !changed, ".mcp.json changed"),
	)
}
