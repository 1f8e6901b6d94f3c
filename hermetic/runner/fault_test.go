package runner_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/metaharness/metaharness/internal/dev/testkit"
	"github.com/metaharness/metaharness/internal/store/record"
	"github.com/metaharness/metaharness/protocol"
)

func TestLongLineArrivesWhole(t *testing.T) {
	testkit.Slow(t)
	t.Parallel()
	const megabytes = 70
	piece := strings.Repeat("0123456789", 100_000)
	head, tail, _ := strings.Cut(fakeText("|"), "|")
	o := play(t, fake(t, fmt.Sprintf("%s<%s\nrepeat %d\n<< %s\nend\n< %s%s", fakeOpening, head, megabytes, piece, tail, fakeEnding)))
	o.wantCompleted(t)
	want := strings.Repeat(piece, megabytes)
	if got := only[*protocol.Text](t, o).Text; got != want {
		t.Errorf("the text has %d bytes, and is not the %d that were written", len(got), len(want))
	}
	if !bytes.Contains(retained(t, o.RecordDir, record.Transcript), []byte(`"`+want+`"`)) {
		t.Error("the transcript lacks the line")
	}
}

func TestOutputStopsMidLine(t *testing.T) {
	t.Parallel()
	const fragment = `{"type":"result","subtype":"success","is_error":false,"resu`
	o := play(t, fake(t, fakeOpening+"<< "+fragment))
	o.want(t, protocol.ExitUnknown, protocol.Errored, "left no result")
	if got := only[*protocol.Opaque](t, o); got.Digest != fmt.Sprintf("%x", sha256.Sum256([]byte(fragment))) || got.SourceLine != 4 {
		t.Errorf("got %+v, want the fragment on line 4", got)
	}
	if !bytes.HasSuffix(retained(t, o.RecordDir, record.Transcript), []byte(fragment)) {
		t.Error("the transcript does not end in the fragment")
	}
	if len(payloads[*protocol.SessionEnded](o.events)) > 0 {
		t.Error("a session.ended was invented")
	}
}

func TestUnknownRecordAndRequest(t *testing.T) {
	t.Parallel()
	o := play(t, fake(t, fakeOpening+`< {"type":"novelty","subtype":"first"}
< {"type":"control_request","request_id":"u1","request":{"subtype":"second"}}
> {"type":"control_response","response":{"subtype":"error","request_id":"u1"}}
`+fileCall("t1", "Read", "a").allowed()+fakeEnding))
	o.wantCompleted(t)
	var got []string
	for _, opaque := range payloads[*protocol.Opaque](o.events) {
		got = append(got, *opaque.VendorType+"/"+*opaque.VendorSubtype)
	}
	if want := "novelty/first control_request/second"; strings.Join(got, " ") != want {
		t.Errorf("the opaque events are %q, want %s", got, want)
	}
}

func TestCallRunsWithoutAnAllow(t *testing.T) {
	t.Parallel()
	call := shellCall("t1")
	for detail, steps := range map[string]string{
		"ran with no decision":     call.announced() + call.ran(),
		"ran though it was denied": call.denied() + call.ran(),
	} {
		o := play(t, fake(t, fakeOpening+steps+fakeStopped))
		o.want(t, protocol.ExitGap, protocol.Errored, detail)
		if !o.warned("COVERAGE_GAP", "") {
			t.Errorf("no COVERAGE_GAP for a call that %s", detail)
		}
	}
}

func TestDisarmedGateIsRefusedBeforeThePrompt(t *testing.T) {
	t.Parallel()
	// Each script fails if another line is written to it.
	for detail, script := range map[string]string{
		"our ask rule":    fakeInitialize + strings.Replace(fakeSettings, `"permissions":{"ask":["*"]},"disableAllHooks":true`, "", 1),
		"PreToolUse hook": strings.Replace(fakeInitialize, `"hooks_applied":true,`, "", 1) + fakeSettings,
	} {
		o := play(t, fake(t, script+"eof"))
		o.want(t, protocol.ExitRefused, protocol.Errored, detail)
		if len(o.events) != 1 {
			t.Errorf("got %d events, want stream.closed alone", len(o.events))
		}
	}
}

func TestVendorHangsAfterItsResult(t *testing.T) {
	testkit.Slow(t)
	t.Parallel()
	o := play(t, fake(t, fakeOpening+fakeResult+"sleep 1h"))
	o.wantCompleted(t)
	if answer := only[*protocol.SessionEnded](t, o).FinalAnswer; answer == nil || *answer.Text != "Done." || o.Process.Kind != "signaled" {
		t.Errorf("got the answer %+v from a process that %s; want it kept, and the process killed", answer, o.Process.Kind)
	}
}

// Each case has the fault of its own exit code, and that of the next in order.
func TestFirstExitCodeThatApplies(t *testing.T) {
	t.Parallel()
	const apiError = `< {"type":"result","subtype":"success","is_error":true,"terminal_reason":"api_error","api_error_status":529}` + "\neof"
	gap := strings.NewReplacer(`"plugins":[]`, `"plugins":[{"name":"stray"}]`).Replace
	unknown := strings.NewReplacer(`"plugins":[],`, "").Replace
	for _, c := range []struct {
		name, script string
		code         int
		reason       protocol.CloseReason
		detail       string
	}{
		{"refused over a gap", strings.Replace(fakeInitialize, "default", "loud", 1) + fakeSettings + "eof", 2, protocol.Errored, "h1b"},
		{"a gap over unfinished", gap(fakeOpening) + apiError, 1, protocol.Errored, "529"},
		{"a gap over no result", gap(fakeOpening), 1, protocol.Errored, "no result"},
		{"a gap over finished", gap(fakeOpening) + fakeEnding, 1, protocol.Completed, "stray"},
		{"unfinished over unknown", unknown(fakeOpening) + apiError, 4, protocol.Errored, "529"},
		{"unknown over finished", unknown(fakeOpening) + fakeEnding, 3, protocol.Completed, "h1a"},
		{"a denial is no failure", fakeOpening + shellCall("t1").denied() + fakeEnding, 0, protocol.Completed, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			play(t, fake(t, c.script)).want(t, c.code, c.reason, c.detail)
		})
	}
}

func TestCredentialIsMaskedInEventsAndRecord(t *testing.T) {
	t.Parallel()
	o := play(t, fake(t, fakeOpening+fakeText("it is "+fakeKey)+fakeEnding))
	if got := only[*protocol.Text](t, o).Text; got != "it is [masked]" {
		t.Errorf("the text is %q", got)
	}
	for _, name := range []string{record.Events, record.Transcript, record.Plan} {
		if bytes.Contains(retained(t, o.RecordDir, name), []byte(fakeKey)) {
			t.Errorf("%s holds the key", name)
		}
	}
}

func TestARecordThatCannotBeSealedClaimsNoExitCode(t *testing.T) {
	t.Parallel()
	options := asking(t, fakeOpening+shellCall("held").denied()+fakeEnding)
	options.RetainDir = filepath.Join(tempDir(t), "record")
	run := start(t, options)
	o := watch(t, run, func(event protocol.Event) {
		if _, ok := heldCall(event); ok {
			testkit.Must(t, os.Mkdir(filepath.Join(options.RetainDir, record.ManifestName), 0o700))
			run.CloseInput()
		}
	})
	if o.ExitCode != protocol.ExitRefused {
		t.Errorf("exit %d, want 2", o.ExitCode)
	}
	lines, err := os.ReadFile(filepath.Join(options.RetainDir, record.Events))
	testkit.Must(t, err)
	if kept := parseEvents(t, lines); len(kept) != len(o.events)-1 {
		t.Errorf("the record has %d of %d events, want all but stream.closed", len(kept), len(o.events))
	}
}
