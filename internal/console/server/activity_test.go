package server

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/metaharness/metaharness/internal/base/digest"
	"github.com/metaharness/metaharness/internal/base/loosejson"
	"github.com/metaharness/metaharness/internal/console/store"
	"github.com/metaharness/metaharness/internal/console/wire"
	"github.com/metaharness/metaharness/internal/dev/testkit"
	"github.com/metaharness/metaharness/internal/store/journal"
	"github.com/metaharness/metaharness/internal/store/record"
	"github.com/metaharness/metaharness/protocol"
)

func stopped(command, code string, verdict protocol.PolicyVerdict, enforced bool) journal.Entry {
	e := decided(command)
	e.Verdict, e.Enforced, e.Findings = verdict, &enforced, protocol.Findings{{Code: code, Verdict: verdict, Part: command}}
	if enforced {
		e.Surface, e.Decision = journal.Hook, journal.Deny
	}
	return e
}

func TestFiltersAndSearch(t *testing.T) {
	s := newStage(t)
	one, two := s.enroll("one", "admin"), s.enroll("two", "admin")
	query := decided("")
	query.Input = []byte(`{"sql":"select\nΩmega"}`)
	one.write(decided("go test"), stopped("git push -f", "FORCE", protocol.VerdictBlock, false), query, query.Next(journal.Returned))
	two.write(stopped("git push -f main", "FORCE", protocol.VerdictBlock, true), stopped("helm up", "HELM", protocol.VerdictRequireApproval, false))
	two.push()
	one.push() // later, though its entries are older
	for asked, want := range map[string]string{
		"kind=decision&q=GIT+push":        "git push -f main|git push -f",
		"q=push&machine=1":                "git push -f",
		"decision=deny":                   "git push -f main",
		"surface=hook":                    "git push -f main",
		"verdict=REQUIRE_APPROVAL":        "helm up",
		"would_stop=1":                    "helm up|git push -f",
		"would_stop=1&code=FORCE":         "git push -f",
		"q=ωMEGA":                         `{"sql":"select\nΩmega"}`,
		"q=test&since=1h":                 "go test",
		"q=test&until=1h":                 "",
		"q=pus":                           "",
		"q=test+OR+push":                  "",
		`q=%22test*%22+%5E(go):'%3B--`:    "go test",
		"q=_wouldstop":                    "",
		"code=%22+OR+%22test&kind=%27%27": "",
	} {
		var page rows
		testkit.Must(s, s.admin.Get(t.Context(), "/api/activity?"+asked, &page))
		var gists []string
		for _, row := range page.Rows {
			gists = append(gists, row.Gist)
		}
		if got := strings.Join(gists, "|"); got != want {
			t.Errorf("%s: got %q, want %q", asked, got, want)
		}
	}
	for _, asked := range []string{"q=%3F", "since=soon", "machine=one", "q=" + strings.Repeat("a+", 17)} {
		s.wantError(s.admin.Get(t.Context(), "/api/activity?"+asked, nil), "400")
	}

	var sum store.WouldStop
	testkit.Must(s, s.admin.Get(t.Context(), "/api/would-stop?since=2d", &sum))
	for i := range sum.Rules {
		sum.Rules[i].LastDay = 0
	}
	if diff := cmp.Diff(store.WouldStop{Observed: 4, Blocked: 1, Held: 1, Rules: []store.Rule{
		{Code: "FORCE", Verdict: "BLOCK", Resource: "tool:Bash", Calls: 1, Example: "git push -f"},
		{Code: "HELM", Verdict: "REQUIRE_APPROVAL", Resource: "tool:Bash", Calls: 1, Example: "helm up"},
	}}, sum); diff != "" {
		t.Error(diff)
	}
	if modes := fmt.Sprint(must(s.store.Machines(t.Context()))(t)[1].Modes); modes != "[{exec false 2} {hook true 2}]" {
		t.Errorf("modes: %s", modes)
	}
}

func TestPagesLeadThroughEveryEntryOnce(t *testing.T) {
	s := newStage(t)
	m := s.enroll("one", "admin")
	const calls = 2*rowsOfActivity + 7
	m.run("call", calls)
	m.push()
	left := calls
	for page := (rows{Earlier: "0"}); page.Earlier != ""; {
		testkit.Must(s, s.admin.Get(t.Context(), "/api/activity?q=call&before="+page.Earlier, &page))
		for _, row := range page.Rows {
			left--
			if row.Gist != fmt.Sprint("call ", left) {
				t.Fatalf("got %q in the place of call %d", row.Gist, left)
			}
		}
	}
	if left != 0 {
		t.Errorf("%d were never shown", left)
	}
}

// finishRun writes a record, and the entry that vouches for it.
func (h *host) finishRun(files map[string][]byte) (dir, manifest string) {
	dir = h.TempDir()
	listed := record.Manifest{Format: record.Format}
	for name, content := range files {
		listed.Files = append(listed.Files, record.Entry{Name: name, Size: int64(len(content)), SHA256: digest.Of(content)})
		if filepath.IsLocal(name) {
			testkit.Must(h, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
			testkit.Must(h, os.WriteFile(filepath.Join(dir, name), content, 0o600))
		}
	}
	data := must(loosejson.Encode(listed))(h)
	testkit.Must(h, os.WriteFile(filepath.Join(dir, record.ManifestName), data, 0o600))
	h.write(journal.Entry{Surface: journal.Run, Kind: journal.Closed, Run: filepath.Base(dir), Record: dir, Manifest: digest.Of(data)})
	return dir, digest.Of(data)
}

func TestARecordGoesOnFromWhereItStopped(t *testing.T) {
	s := newStage(t)
	m := s.enroll("one", "admin")
	large := bytes.Repeat([]byte("0123456789"), wire.MaxPayload/8)
	dir, manifest := m.finishRun(map[string][]byte{"logs/large": large, "empty": nil})
	unasked := m.pusher()
	unasked.Records = false
	testkit.Must(s, unasked.Once(t.Context()))

	upload := wire.Upload{Manifest: manifest, Piece: wire.Piece{File: record.ManifestName}, Data: must(os.ReadFile(filepath.Join(dir, record.ManifestName)))(t)}
	for next := must(s.store.Upload(t.Context(), 1, upload))(t); next.Offset == 0; next = must(s.store.Upload(t.Context(), 1, upload))(t) {
		upload.Piece, upload.Data = next, map[string][]byte{"logs/large": large[:7]}[next.File]
	}
	must(s.store.Upload(t.Context(), 1, upload))(t) // as when its reply was lost
	if kept := must(s.store.Record(t.Context(), 1, filepath.Base(dir)))(t); kept != "" {
		t.Fatal("a part of a record is shown as one")
	}

	if first, second := m.push(), m.push(); first.Runs != 1 || second.Runs != 0 || first.Problems != nil {
		t.Errorf("pushed %+v, then %+v", first, second)
	}
	kept := must(s.store.Record(t.Context(), 1, filepath.Base(dir)))(t)
	if !bytes.Equal(must(os.ReadFile(filepath.Join(kept, "logs/large")))(t), large) {
		t.Error("the file differs")
	}
}

func TestARunningPusherSendsWhatARestoredConsoleLacks(t *testing.T) {
	s := newStage(t)
	m, restored := s.enroll("one", "admin"), t.TempDir()
	testkit.Must(s, s.store.Backup(t.Context(), filepath.Join(restored, store.DatabaseName)))
	dir, _ := m.finishRun(map[string][]byte{"a": nil})
	pusher := m.pusher()
	testkit.Must(s, pusher.Once(t.Context()))
	s.restart(restored)
	m.client.Close()
	testkit.Must(s, pusher.Once(t.Context()))
	if must(s.store.Record(t.Context(), 1, filepath.Base(dir)))(t) == "" {
		t.Errorf("the record was not sent again: %+v", pusher.Sent)
	}
}

func TestOnlyTheVouchedRecordIsTaken(t *testing.T) {
	s := newStage(t)
	m := s.enroll("one", "admin")
	changed, _ := m.finishRun(map[string][]byte{"a": []byte("before")})
	testkit.Must(s, os.WriteFile(filepath.Join(changed, "a"), []byte("after!"), 0o600))
	short, _ := m.finishRun(map[string][]byte{"b": []byte("before")})
	testkit.Must(s, os.Truncate(filepath.Join(short, "b"), 2))
	m.finishRun(map[string][]byte{"../outside": nil})
	pruned, _ := m.finishRun(map[string][]byte{"c": nil})
	testkit.Must(s, os.RemoveAll(pruned))
	m.finishRun(map[string][]byte{"d": []byte("whole")})
	sent := m.push()
	for _, words := range []string{"does not match its manifest", "shorter than its manifest says", "can't be in a record"} {
		if sent.Runs != 1 || len(sent.Problems) != 3 || !strings.Contains(fmt.Sprint(sent.Problems), words) {
			t.Errorf("pushed %+v, want one record and %q", sent, words)
		}
	}
}
