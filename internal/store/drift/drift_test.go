package drift

import (
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/metaharness/metaharness/protocol"
)

func moved() *Translation {
	return NewTranslation(map[string]string{"/tmp/run-1": "/tmp/run-22", "/tmp/run-1/work": "/kept/work", "/app": "/srv"})
}

func TestNoiseIsNoOutcome(t *testing.T) {
	for _, c := range [][2]string{
		{"ok  \tpkg\t0.012s", "ok  \tpkg\t1.5s"},
		{"--- PASS: TestA (0.00s)\n--- PASS: TestB (0.10s)", "--- PASS: TestB (0.12s)\n--- PASS: TestA (0.01s)"},
		{"==== 3 passed in 0.52s ====", "==== 3 passed in 10.61s ===="},
		{"Time:        1.234 s\n ✓ adds (3 ms)", "Time:        0.9 s\n ✓ adds (12 ms)"},
		{"real\t0m0.004s", "real\t1m2.110s"},
		{"on February 3, 2026", "on Sept 14, 2027"},
		{"# duration_ms 41.5", "# duration_ms 7"},
		{"Wed Dec 30 01:21:02 UTC 2026", "Fri Jan  1 11:00:59 CET 2027"},
		{"-rw-r--r-- 1 me me 4 Dec 30 01:21 a.txt", "-rw-r--r-- 1 me me 4 Jan  2  2027 a.txt"},
		{"Date: Wed, 30 Dec 2026 01:21:02 GMT", "Date: Fri, 1 Jan 2027 11:00:59 GMT"},
		{
			"total 20\ndrwx------ 6 me me 4096 Dec 30 01:21 ..\ndrwxr-xr-x 7 me me 4096 Dec 30 01:21 .git\n-rw-r--r-- 1 me me    4 Dec 30 01:21 a",
			"total 8\ndrwxr-xr-x 12 me me 80 Dec 30 01:21 ..\ndrwxr-xr-x  5 me me 60 Dec 30 01:21 .git\n-rw-r--r--  1 me me  4 Dec 30 01:21 a",
		},
		{"2026-12-30T01:21:02.760Z started, pid 411", "2027-01-02T00:00:00Z started, pid 9"},
		{"Run ID: wf_01775108-fc1\nin w-wf_01775108-fc1.js", "Run ID: wf_dd0f7a84-2b1\nin w-wf_dd0f7a84-2b1.js"},
		{"[main 3cac477] one", "[main 1903524] one"},
		{"<Thing at 0x7f3a2c001e50> in /tmp/tmp.AbCdEfGhIj", "<Thing at 0x7f0000aa1e50> in /tmp/tmp.ZyXwVuTsRq"},
		{"listening on 127.0.0.1:41233", "listening on 127.0.0.1:50001"},
		{"Chunk ID: 07468c\nWall time: 0.0002 seconds\nOriginal token count: 33", "Chunk ID: 2e2dea\nWall time: 0.1 seconds\nOriginal token count: 34"},
	} {
		if how, noisy := moved().Compare(c[0], c[1]); how != "" || !noisy {
			t.Errorf("%q against %q: %s", c[1], c[0], how)
		}
	}
}

func TestAChangedOutcomeIsQuoted(t *testing.T) {
	long := strings.Repeat("x", 300)
	for _, c := range [][3]string{
		{"3 passed in 0.52s", "2 passed in 0.52s", `has "2 passed in 0.52s" where the tape has "3 passed in 0.52s"`},
		{"test_one passed", "test_one failed", `has "test_one failed"`},
		{"version 1.20.3", "version 1.20.4", "1.20.4"},
		{"total 12345678", "total 87654321", "87654321"},
		{"user ID: 5", "user ID: 6", "ID: 6"},
		{"a.go:12:3: wrong", "a.go:13:3: wrong", "a.go:13"},
		{"Decoded 12 records", "Decoded 0 records", "Decoded 0"},
		{"timeouts=0", "timeouts=3", "timeouts=3"},
		{"status: success", "status: err_404", "err_404"},
		{"aarch64", "riscv64", "riscv64"},
		{"fixture_1 ran", "fixture_2 ran", "fixture_2"},
		{strings.Repeat("1a", 32) + " f", strings.Repeat("b2", 32) + " f", "b2b2"},
		{"-rw-r--r-- 1 me me 4 Dec 30 01:21 a.txt", "-rw-r--r-- 1 me me 5 Dec 30 01:21 a.txt", "me 5"},
		{"drwxr-xr-x 2 me me 60 Dec 30 01:21 src", "drwx------ 2 me me 60 Dec 30 01:21 src", "drwx------"},
		{"a\nb", "a", `lacks the line "b"`},
		{"a", "a\na", `has the new line "a"`},
		{long + " one", long + " two\x1b", `xx two\x1b" where`},
	} {
		if how, _ := moved().Compare(c[0], c[1]); !strings.Contains(how, c[2]) {
			t.Errorf("%q against %q: %q", c[1], c[0], how)
		}
	}
}

func TestTheOrderOfAPatchsLinesIsAnOutcome(t *testing.T) {
	watcher := NewWatcher(&Course{}, moved(), nil)
	if found := watcher.SeePatch([]byte("+lock\n+write\n"), []byte("+write\n+lock\n")); found == nil || !strings.Contains(found.Detail, `has "+write" where`) {
		t.Errorf("found %+v", found)
	}
	if found := watcher.SeePatch([]byte("+built 2026-12-30\n"), []byte("+built 2027-01-02\n")); found != nil || watcher.Noise != 1 {
		t.Errorf("found %+v, with the noise at %d", found, watcher.Noise)
	}
}

func TestPathsAndIDsAreTranslated(t *testing.T) {
	translation := moved()
	translation.Learn("running with session ID 4433\n[main 3cac477] one\ncount 100", "running with session ID 977\n[main 9e0b1d2] one\ncount 200")
	translation.Learn("with ID: bqqqqqqqq. See /tmp/run-1/tasks/bqqqqqqqq.output", "with ID: bzzzzzzzz. See /tmp/run-22/tasks/bzzzzzzzz.output")
	for taped, want := range map[string]string{
		`cd /tmp/run-1/work/a; cc -I/tmp/run-1/work /tmp/run-10`: `cd /kept/work/a; cc -I/kept/work /tmp/run-10`,
		`/tmp/run-1/x/-tmp-run-1-work/bqqqqqqqq.output`:          `/tmp/run-22/x/-kept-work/bzzzzzzzz.output`,
		`{"cmd":"ls\n/app src/app ./app /apple my-app"}`:         `{"cmd":"ls\n/srv src/app ./app /apple my-app"}`,
		`{"session_id":4433,"chars":"","yield_time_ms":4433}`:    `{"session_id":977,"chars":"","yield_time_ms":4433}`,
		`git show\n3cac477 3cac4770 | head -100`:                 `git show\n9e0b1d2 3cac4770 | head -100`,
	} {
		if got := translation.Apply(taped); got != want {
			t.Errorf("%s became %s", taped, got)
		}
	}
}

// A step is a shell call: its id, its command, its decision, and its output.
type step [4]string

func eventsOf(steps ...step) (events []protocol.Event) {
	for _, s := range steps {
		failed := strings.HasPrefix(s[3], "error")
		for _, payload := range []protocol.EventPayload{
			&protocol.ToolRequested{CallID: s[0], Name: "Bash", Input: []byte(`{"command":"` + s[1] + `"}`)},
			&protocol.ToolDecided{CallID: s[0], Decision: protocol.Decision{Kind: protocol.DecisionKind(s[2])}, DecidedBy: protocol.ByPolicy, By: "RULE"},
			&protocol.ToolResult{CallID: s[0], IsError: &failed, Content: []byte(strconv.Quote(s[3]))},
		} {
			events = append(events, protocol.Event{Payload: payload})
		}
	}
	return events
}

func TestAWatcherTellsEachDivergenceOnce(t *testing.T) {
	late := func(code string) protocol.Event {
		return protocol.Event{Payload: &protocol.Warning{Code: "LATE_EXIT", Message: "the command of the call e went on after its result, and exited with " + code}}
	}
	course := &Course{}
	for _, event := range append(eventsOf(
		step{"a", "push", "allow", "pushed"}, step{"b", "rm", "deny", "one reason"}, step{"c", "test", "allow", "ok"},
		step{"x1", "sleep 1s", "allow", "one"}, step{"x2", "sleep 2s", "allow", "two"}, step{"e", "serve", "allow", "up in 2s"}, step{"d", "last", "allow", ""},
	), late("0")) {
		course.Add(event)
	}
	watcher := NewWatcher(course, moved(), func(id string) bool { return len(id) == 1 })
	var got []string
	for _, event := range append(eventsOf(
		step{"a", "push", "deny", "error: no"}, step{"b", "rm", "deny", "another reason"}, step{"c", "test", "allow", "error"},
		step{"y2", "sleep 2s", "allow", "two"}, step{"y1", "sleep 1s", "allow", "one"}, step{"y3", "more", "allow", ""}, step{"e", "serve", "allow", "up in 3s"},
	), late("1")) {
		if found := watcher.See(event); found != nil {
			got = append(got, string(found.Kind)+": "+found.Detail)
		}
	}
	want := []string{
		"decision: call 1 (Bash push, a) was allowed, and is now denied by policy (RULE)",
		`outcome: call 3 (Bash test, c) has another outcome: it succeeded, and now fails; its output has "error" where the tape has "ok"`,
		"calls: a call (Bash more, y3) is not on the tape",
		`outcome: call 6 (Bash serve, e) left work running, whose end has "exited with 1" where the tape has "exited with 0"`,
		"call 7 (Bash last, d) was never made; the rerun lacks 1 of the tape's 7 calls",
	}
	if diff := cmp.Diff(want, append(got, watcher.Unmade().Detail)); diff != "" || watcher.Noise != 1 {
		t.Errorf("noise %d\n%s", watcher.Noise, diff)
	}
}

func TestOnlyACallThatIsOpenAtTheForkMayEndOtherwise(t *testing.T) {
	course := &Course{}
	for _, event := range eventsOf(step{"open", "delegate", "allow", "taped words"}, step{"ended", "test", "allow", "ok"}) {
		course.Add(event)
	}
	watcher := NewWatcher(course, moved(), func(string) bool { return true })
	var diverged []string
	for _, event := range eventsOf(step{"open", "delegate", "allow", "live words"}, step{"ended", "test", "allow", "error"}) {
		if found := watcher.See(event); found != nil {
			diverged = append(diverged, found.CallID)
		}
		watcher.Fork(func(id string) bool { return id == "ended" })
	}
	if diff := cmp.Diff([]string{"ended"}, diverged); diff != "" {
		t.Error(diff)
	}
}
